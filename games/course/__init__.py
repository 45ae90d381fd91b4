"""The course and its levels."""
