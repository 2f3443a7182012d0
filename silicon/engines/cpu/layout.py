"""A circuit, laid out for the tuned kernel: its row lines in blocks of 64 lanes."""

from typing import NamedTuple

import numpy as np

from ...adcs.converters import Law
from ...numerics.draws import line_keys
from ...numerics.lanes import LANES
from ..circuit import Circuit
from .counting import STRIDE


class Layout(NamedTuple):
    """Arrays are indexed [block, tile, ..., lane], or [block, ..., lane] where tiles do not differ."""

    line: np.ndarray
    """The row line in each lane, or −1."""
    array: np.ndarray
    """For each block, which array down the tile it is in."""
    line_keys: np.ndarray
    widths: np.ndarray
    """Each tile's columns, with their padding."""
    stored: np.ndarray
    deviation: np.ndarray
    gain: np.ndarray
    offset: np.ndarray
    lo: np.ndarray
    scale: np.ndarray
    adc: np.ndarray


class Constants(NamedTuple):
    """A circuit's scalars. A zero, or False, skips a stage."""

    xor: bool
    error_free: bool
    """Whether whole counts go straight to an ideal ADC."""
    unit: float
    decay: float
    analog: bool
    """Whether a line has a gain, an offset or a common charge."""
    read_sigma: float
    law: int
    top: int
    reach: float
    """How far a threshold can lie from its nominal place, in LSB."""
    window: int
    """A power of two above the number of thresholds that are within reach of any one input."""
    retained: float
    integrate: int
    resample: int


def lay_out(circuit: Circuit) -> tuple[Layout, Constants]:
    chip, schedule = circuit.chip, circuit.schedule
    # Lanes share one reference row, so with one, a block must not straddle two arrays.
    run = min(chip.array.rows, circuit.lines) if chip.array.reference_row else circuit.lines
    place = np.arange(-(-run // LANES) * LANES)
    line = np.arange(0, circuit.lines, run)[:, None] + place
    line = np.where((place < run) & (line < circuit.lines), line, -1).reshape(-1, LANES)
    line = line[line[:, 0] >= 0]

    def blocks(values: np.ndarray) -> np.ndarray:
        """(..., lines) as (blocks, ..., lanes). Spare lanes repeat the last line."""
        return np.moveaxis(values.take(line, axis=-1), -2, 0)

    widths = np.array([circuit.weights[:1, circuit.columns(t)].shape[1] for t in range(circuit.tiles)])
    shape, padded = (len(line), circuit.tiles), -(-widths // STRIDE) * STRIDE
    stored = np.ones((*shape, padded[0], LANES), np.uint8)  # a one under an idle input counts in neither cell
    deviation = np.zeros((*shape, padded[0] if circuit.unit else 0, LANES), np.int16)
    gain, offset = np.empty((2, *shape, LANES), np.float32)
    adcs = []
    for t, width in enumerate(widths):
        tile = circuit.tile(t)
        stored[:, t, :width], deviation[:, t, :width] = blocks(tile.stored), blocks(tile.deviation)
        gain[:, t], offset[:, t] = blocks(tile.gain), blocks(tile.offset)
        adcs.append(tile.adcs)

    adc, reach, window = np.stack([blocks(each.parameters) for each in adcs], axis=1), 0.0, 0
    if adcs[0].law == Law.THRESHOLDS:
        top = adc.shape[2]
        reach = float(np.abs(adc - (np.arange(top, dtype=np.float32)[:, None] + 0.5)).max()) + 0.01
        window = 2 ** min(int(2 * reach) + 1, top).bit_length()
        if window > top:
            reach = np.inf  # the search then starts from the lowest threshold

    lo, scale = (np.ascontiguousarray(blocks(value)) for value in circuit.adc_scale())
    analog = bool((gain != 1).any() or offset.any() or chip.line.feedthrough or chip.line.compression)
    analog |= chip.leakage > 0
    errors = circuit.unit or analog or chip.read_sigma or chip.array.reference_row
    layout = Layout(
        line,
        line[:, 0] // chip.array.rows,
        line_keys(line),
        padded,
        stored,
        deviation,
        gain,
        offset,
        lo,
        scale,
        np.ascontiguousarray(adc),
    )
    return layout, Constants(
        xor=chip.array.cell == "xor",
        error_free=not errors and adcs[0].law == Law.ROUND,
        unit=circuit.unit,
        decay=chip.decay,
        analog=analog,
        read_sigma=chip.read_sigma,
        law=int(adcs[0].law),
        top=2**chip.adc.bits - 1,
        reach=reach,
        window=window,
        retained=float(adcs[0].retained),
        integrate=schedule.integrate,
        resample=schedule.resample,
    )
