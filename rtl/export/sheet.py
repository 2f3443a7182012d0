"""The one-page data sheet of a core, in HTML."""

from collections.abc import Mapping
from typing import Any

from ...silicon.fixed.machine import FixedMachine
from ..targets.devices import TARGETS
from ..targets.usage import Estimate
from .render import render

_SHOWN_TARGETS = ("ice40-up5k", "ecp5-25k", "ecp5-85k", "xc7a35t")


def data_sheet(manifest: Mapping[str, Any], fixed: FixedMachine) -> str:
    own = manifest["options"].get("target")
    sizes = [
        (TARGETS[name], Estimate.of(manifest, TARGETS[name])) for name in ([own] if own else _SHOWN_TARGETS)
    ]
    return render("sheet.html", **manifest, fixed=fixed, kernel=repr(fixed.source.kernel), sizes=sizes)
