"""The converters at the end of the row lines, one to a file."""

from . import ideal, flash, sar, delta_sigma  # noqa: F401, I001 (chip files list them in this order)
