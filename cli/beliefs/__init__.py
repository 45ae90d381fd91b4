"""Commands for beliefs."""
