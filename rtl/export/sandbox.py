"""Yosys and nextpnr run as WebAssembly, whose runtime needs a cache folder and much address space."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil


@contextmanager
def tool_environment() -> Iterator[dict[str, str]]:
    """The environment for such a tool. If the user's cache cannot be written, a scratch folder serves."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")).absolute()
    if os.access(next(filter(os.path.exists, (cache, *cache.parents))), os.W_OK):
        yield dict(os.environ)
        return
    with tempfile.TemporaryDirectory() as scratch:
        yield os.environ | {"XDG_CACHE_HOME": scratch}


def failure_of(output: str) -> str:
    """Why such a tool failed, from what it printed."""
    lines = output.strip().splitlines() or ["it printed nothing"]
    cause = next((line for line in lines if "ERROR" in line), lines[-1]).strip()
    if "ERROR" in cause:  # the tool's own, so it has started
        return cause
    if sys.platform != "linux" or (most := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) < 0:
        return cause
    return (
        f"{cause}. 'ulimit -v' allows {most / 2**30:.1f} GiB of address space, and WebAssembly reserves "
        "over 4 GiB that it never uses: raise that limit"
    )
