"""The array in plain NumPy: the specification, which `tuned` must equal in every code.

Analog values are float32, and the order of operations here is part of the specification.
"""

import numpy as np

from ..numerics.draws import line_keys, normal
from .circuit import Circuit, Drive, Tile


def convert(circuit: Circuit, applied: np.ndarray, first: int, stream: int) -> tuple[np.ndarray, int]:
    """Every ADC code (vectors, rows, tiles, weight_bits, conversions), and how many of them clipped."""
    inputs = _adc_inputs(circuit, applied, first, stream)
    codes, clipped = zip(*(tile.adcs.convert(x, circuit.schedule) for tile, x in inputs), strict=True)
    return _by_row(circuit, np.stack(codes)), int(np.sum(clipped))


def bitstreams(circuit: Circuit, applied: np.ndarray, first: int, stream: int) -> np.ndarray:
    """The delta-sigma modulators' bits: as the codes, with one more axis for the cycles."""
    inputs = _adc_inputs(circuit, applied, first, stream)
    return _by_row(circuit, np.stack([tile.adcs.modulate(x, circuit.schedule)[0] for tile, x in inputs]))


def charges(circuit: Circuit, tile: Tile, inputs: np.ndarray, drive: Drive) -> np.ndarray:
    """What reaches a tile's ADCs (vectors, cycles, lines) under input bits (vectors, cycles, columns)."""
    chip, w, x = circuit.chip, tile.stored.astype(np.float32), inputs.astype(np.float32)
    each = Drive(*(value[..., None] for value in drive))  # one value for all lines

    def line_sum(driven: np.ndarray | int, charge: np.ndarray | int) -> np.ndarray:
        """Σ driven · charge over the cells that conduct. It is exact, as all are integers."""
        total = (x * driven) @ (w * charge)
        return total + ((1 - x) * driven) @ ((1 - w) * charge) if chip.array.cell == "xor" else total

    q = count = line_sum(1, 1)
    if circuit.unit:
        q = q + line_sum(1, tile.deviation) * circuit.unit
    if chip.decay:
        waiting = line_sum(np.arange(len(w)) >= each.refreshed, 1)
        q = q - (count * each.phase + waiting) * chip.decay
    q = (q + each.common) * each.squeeze * tile.gain + tile.offset
    lines = np.arange(circuit.lines)
    if chip.read_sigma:
        q = q + normal(each.key_low, each.key_high, line_keys(lines)) * chip.read_sigma
    if chip.array.reference_row:
        q = q - drive.reference[..., lines // chip.array.rows]
    return q


def _adc_inputs(
    circuit: Circuit, applied: np.ndarray, first: int, stream: int
) -> list[tuple[Tile, np.ndarray]]:
    """Each tile, with its charges in LSB: (vectors, conversions, integrate, lines)."""
    schedule = circuit.schedule
    planes = schedule.slice(applied)
    drive = circuit.drive(planes, first, stream)
    lo, scale = circuit.adc_scale()
    result = []
    for t in range(circuit.tiles):
        tile, inputs = circuit.tile(t), planes[:, schedule.plane_of_cycle, circuit.columns(t)]
        q = charges(circuit, tile, inputs, Drive(*(value[t] for value in drive)))
        q = q.reshape(len(applied), schedule.conversions, schedule.integrate, circuit.lines)
        result.append((tile, (q - lo[:, None]) * scale[:, None]))
    return result


def _by_row(circuit: Circuit, values: np.ndarray) -> np.ndarray:
    """(tiles, vectors, conversions, lines, ...) as (vectors, rows, tiles, weight_bits, conversions, ...)."""
    values = values.reshape(*values.shape[:3], len(circuit.weights), circuit.weight_bits, *values.shape[4:])
    return np.moveaxis(values, (0, 2), (2, 4))
