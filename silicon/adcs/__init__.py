"""The converters at the end of the row lines, one to a file."""
