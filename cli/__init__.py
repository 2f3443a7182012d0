"""The `kernsil` command: parse, call, print.

Commands import the library when they run, so that `--help` need not wait for NumPy.
"""

from .app import main

__all__ = ["main"]
