"""Options that make a core fit. Each is tried before it is named: size is not monotonic in the lanes."""

from collections.abc import Iterator, Mapping
from math import log
from pathlib import Path
from typing import Any

from ...rtl.cores import describe
from ...rtl.shell.options import MAX_LANES
from ...rtl.targets.devices import Target
from ...rtl.targets.usage import Estimate
from ...silicon.fixed.machine import FixedMachine

_LADDER = sorted({n << shift for n in (1, 3) for shift in range(13) if n << shift <= MAX_LANES})
_MOST_GROWTH = 3
"""More lanes can fill block RAMs better, but not by so many times more."""


def changes_that_fit(
    model: FixedMachine | Path, manifest: Mapping[str, Any], chip: Target
) -> dict[str, Any] | None:
    """The smallest change found to the options of `manifest` with which the core fits `chip`."""
    fixed = FixedMachine.load(model) if isinstance(model, Path) else model
    for changes in _candidates(fixed, manifest, chip):
        try:
            if Estimate.of(describe(fixed, **manifest["options"] | changes), chip).fits:
                return {key: value for key, value in changes.items() if value != manifest["options"].get(key)}
        except ValueError:
            continue  # this model cannot be built in that way
    return None


def _candidates(fixed: FixedMachine, manifest: Mapping[str, Any], chip: Target) -> Iterator[dict[str, Any]]:
    found, options = Estimate.of(manifest, chip), manifest["options"]
    lanes, free = manifest["plan"]["lanes"], {"lanes": None, "throughput": None}
    support_bits = sum(reduction.support.size * reduction.support_bits for reduction in fixed.reductions)
    block_bits = max(depth * width for depth, width in chip.family.ram_shapes)
    if options.get("architecture") == "unrolled":
        yield from (free | {"architecture": name} for name in ("batched", "folded"))
    elif manifest.get("external_memory") or min(support_bits, found.memory_bits) <= chip.brams * block_bits:
        excess = max(found.luts / chip.luts, found.dsps / max(chip.dsps, 1))
        most = lanes * _MOST_GROWTH if excess <= 1 else 1.5 * lanes / excess
        ladder = [n for n in _LADDER if n != lanes and n <= max(most, 1)]
        yield from (free | {"lanes": n} for n in sorted(ladder, key=lambda n: abs(log(n / max(lanes, 1)))))
    yield free | {"architecture": "batched", "memory": "external", "target": chip.name}
