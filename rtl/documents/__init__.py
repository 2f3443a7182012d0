"""What goes with a core for its users: a C header and a data sheet."""

from .header import c_header
from .sheet import data_sheet

__all__ = ["c_header", "data_sheet"]
