"""The study of openings."""
