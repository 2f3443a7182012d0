"""Users' files: tables, LIBSVM text, arrays and models."""

from .dataset import Dataset
from .layout import Layout
from .read import read_data, read_model

__all__ = ["Dataset", "Layout", "read_data", "read_model"]
