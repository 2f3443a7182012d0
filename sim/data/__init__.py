"""Users' files: tables, LIBSVM text, arrays and models."""

from .dataset import Dataset
from .file_layout import FileLayout
from .read import read_data, read_model

__all__ = ["Dataset", "FileLayout", "read_data", "read_model"]
