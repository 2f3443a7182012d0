"""The analog state of a matrix on a die: its static errors, and what each cycle's inputs do to its lines.

Plane i of matrix row r lies on row line r · weight_bits + i. A tile is `array.columns` columns of all lines.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numba import njit
from scipy.special import ndtri

from ..adcs.converters import Converters
from ..numerics.draws import Kind, derive, halves, normals
from ..spec.schedule import Schedule

if TYPE_CHECKING:
    from ..spec.chip import Chip


@dataclass(frozen=True, eq=False)
class AdcRanges:
    """The charges of the lowest and highest code, each of shape (weight_bits, conversions)."""

    lo: np.ndarray
    hi: np.ndarray


class Tile(NamedTuple):
    """A tile's static state. Each array's last axis is the row line."""

    stored: np.ndarray
    """Each cell's bit, after stuck cells: (columns, lines) in uint8."""
    deviation: np.ndarray
    """What each cell gives beyond one charge, in int16 steps of `Circuit.unit`. Empty if that is zero."""
    gain: np.ndarray
    offset: np.ndarray
    adcs: Converters


class Drive(NamedTuple):
    """What the lines of a tile share in a cycle. Each array has shape (tiles, vectors, array cycles)."""

    key_low: np.ndarray
    key_high: np.ndarray
    phase: np.ndarray
    """How far through its period the refresh is, less one half."""
    refreshed: np.ndarray
    """How many columns the refresh has reached in this period."""
    common: np.ndarray
    """Feedthrough and leakage."""
    squeeze: np.ndarray
    """The gain that compression leaves."""
    reference: np.ndarray
    """The reference row's charge, with one more axis for the arrays down a tile; empty without one."""


@dataclass(frozen=True, eq=False)
class Circuit:
    """Unsigned `weights` (rows, width) in the arrays of a die that `key` names."""

    chip: "Chip"
    key: np.ndarray
    weights: np.ndarray
    weight_bits: int
    schedule: Schedule
    ranges: AdcRanges

    @property
    def lines(self) -> int:
        return len(self.weights) * self.weight_bits

    @property
    def tiles(self) -> int:
        return -(-self.weights.shape[1] // self.chip.array.columns)

    @property
    def stack(self) -> int:
        """How many arrays one tile's lines take."""
        return -(-self.lines // self.chip.array.rows)

    @property
    def unit(self) -> float:
        """The step of `Tile.deviation`: so fine that it does not show, yet 64 cells add up within int16."""
        return (self.chip.mismatch.cell_sigma + self.chip.decay / 2) / 250

    def columns(self, tile: int) -> slice:
        return slice(tile * self.chip.array.columns, (tile + 1) * self.chip.array.columns)

    def adc_scale(self) -> tuple[np.ndarray, np.ndarray]:
        """The range's low end and 1 / step in float32, for each conversion and line.

        The reciprocal is rounded up, so that a charge half way between two codes always takes the upper one.
        """
        lo, exact = self.ranges.lo.T, (2**self.chip.adc.bits - 1) / (self.ranges.hi - self.ranges.lo).T
        scale = exact.astype(np.float32)
        scale = np.where(scale < exact, np.nextafter(scale, np.float32(np.inf)), scale)
        return np.tile(lo.astype(np.float32), len(self.weights)), np.tile(scale, len(self.weights))

    def tile(self, tile: int) -> Tile:
        chip, key = self.chip, derive(self.key, tile)
        stored, deviation = self._cells(key, np.ascontiguousarray(self.weights[:, self.columns(tile)].T))
        places = tile * self.stack * chip.array.rows + np.arange(self.lines)
        (gain,), (offset,) = self._gains_and_offsets(key, self.lines)
        if chip.measured.row_gains:
            gain = np.array(chip.measured.row_gains, np.float32)[places % len(chip.measured.row_gains)]
        if chip.measured.row_offsets:
            offset = np.array(chip.measured.row_offsets, np.float32)[places % len(chip.measured.row_offsets)]
        return Tile(stored, deviation, gain, offset, Converters.draw(chip, key, places))

    def drive(self, planes: np.ndarray, first: int, stream: int) -> Drive:
        """The conditions under input `planes` (vectors, planes, width), whose first vector is `first`."""
        chip, schedule = self.chip, self.schedule
        vectors = np.arange(len(planes), dtype=np.uint64)[:, None] + np.uint64(first)
        tiles = np.arange(self.tiles)[:, None, None]
        keys = derive(self.key, tiles, Kind.READ, stream, vectors, np.arange(schedule.array_cycles))

        if (chip.leakage or chip.decay) and (first + len(planes)) * schedule.cycles > 2**53:
            raise ValueError(f"first = {first} is too far along the stream to time its refresh: 2^53 cycles")
        period = chip.retention.refresh_us * chip.array.clock_mhz
        phase = (vectors * float(schedule.cycles) + schedule.clock_of_cycle) % period / period
        refreshed = (phase * chip.array.columns).astype(np.int32) + 1
        active, ages = np.zeros(keys.shape), np.zeros(keys.shape)
        if chip.line.feedthrough or chip.line.compression or chip.leakage:
            driven = np.ones_like(planes) if chip.array.cell == "xor" else planes  # one cell of each pair
            _add_up_ages(driven, schedule.plane_of_cycle, phase, refreshed, chip.array.columns, active, ages)
        common = (chip.line.feedthrough * active + chip.leakage * ages).astype(np.float32)
        squeeze = (1 / (1 + chip.line.compression * active)).astype(np.float32)

        reference = np.zeros((*keys.shape, 0), np.float32)
        if chip.array.reference_row:
            gain, offset = self._gains_and_offsets(derive(self.key, tiles, Kind.REFERENCE), self.stack)
            reference = (common * squeeze)[..., None] * gain + offset
            if chip.read_sigma:
                reference += chip.read_sigma * normals(derive(keys, Kind.REFERENCE), self.stack)
        phase = np.tile((phase - 0.5).astype(np.float32), (self.tiles, 1, 1))
        return Drive(*halves(keys), phase, np.tile(refreshed, (self.tiles, 1, 1)), common, squeeze, reference)

    def _gains_and_offsets(self, key: np.ndarray, lines: int) -> tuple[np.ndarray, np.ndarray]:
        gain, offset = (normals(derive(key, kind), lines) for kind in (Kind.GAIN, Kind.OFFSET))
        return 1 + self.chip.mismatch.row_gain_sigma * gain, self.chip.mismatch.row_offset_sigma * offset

    def _cells(self, key: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chip, mismatch, columns = self.chip, self.chip.mismatch, np.arange(len(weights))

        def draws(kind: Kind) -> np.ndarray:
            return normals(derive(key, kind, columns), self.lines)

        planes = [(weights >> plane & 1).astype(np.uint8) for plane in range(self.weight_bits)]
        stored = np.stack(planes, axis=-1).reshape(len(weights), self.lines)
        if mismatch.stuck_at_zero or mismatch.stuck_at_one:
            luck = draws(Kind.STUCK)
            stored &= luck >= np.float32(ndtri(mismatch.stuck_at_zero))
            stored |= luck > np.float32(-ndtri(mismatch.stuck_at_one))
        if not self.unit:
            return stored, np.empty((0, self.lines), np.int16)
        z = draws(Kind.CELL)
        if chip.array.cell == "xor":  # of a pair, only the cell that holds the one ever gives charge
            z = np.where(stored, z, draws(Kind.COMPLEMENT))
        # A later column is always that much younger, which is the static part of decay.
        youth = chip.decay * (columns[:, None] / chip.array.columns - 0.5)
        z *= mismatch.cell_sigma / self.unit
        z += (youth / self.unit).astype(np.float32)
        return stored, np.rint(z, out=z).astype(np.int16)


@njit(cache=True, nogil=True)
def _add_up_ages(
    planes: np.ndarray,
    plane_of_cycle: np.ndarray,
    phase: np.ndarray,
    refreshed: np.ndarray,
    columns: int,
    active: np.ndarray,
    ages: np.ndarray,
) -> None:
    """Count active cells, and sum their ages in periods: phase − c / columns, plus 1 if not yet reached."""
    for tile, vector, cycle in np.ndindex(active.shape):
        inputs = planes[vector, plane_of_cycle[cycle], tile * columns : (tile + 1) * columns]
        reached = refreshed[vector, cycle]
        count = places = waiting = np.int32(0)
        for c in range(len(inputs)):
            count = np.int32(count + inputs[c])
            places = np.int32(places + inputs[c] * np.int32(c))
            waiting = np.int32(waiting + (inputs[c] & (np.int32(c) >= reached)))
        active[tile, vector, cycle] = count
        ages[tile, vector, cycle] = count * phase[vector, cycle] - places / columns + waiting
