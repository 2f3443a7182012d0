"""The physical effects in an array. They act in this order, on which seeded results depend."""

from . import cell_mismatch, row_gain, row_offset, stuck_cells, feedthrough, compression, retention, noise  # noqa: F401, I001
