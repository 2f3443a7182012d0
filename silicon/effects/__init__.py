"""The array's non-idealities, one to a file."""
