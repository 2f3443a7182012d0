"""Puts a circuit in a GPU's memory, and runs batches of vectors through `array.cu`."""

import struct
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ...circuit import Circuit, Tile
from ...mapping.recombination import Recombination
from ...numerics.draws import line_keys

_BATCH_BYTES = 2**28
_BLOCK_VECTORS, _BLOCK_ROWS, _CHUNK_CELLS = 128, 16, 128
BLOCKS = 3


@cache
def cupy() -> Any:
    """CuPy, if it is installed and has a GPU that will do."""
    try:
        cp = import_module("cupy")
        capability = int(cp.cuda.Device().compute_capability)
    except ImportError as error:
        raise ValueError("the CUDA engine needs CuPy: pip install 'kernsil[cuda]'") from error
    except RuntimeError as error:
        raise ValueError(f"the CUDA engine finds no NVIDIA GPU: {error}") from error
    if capability < 80:
        raise ValueError(f"the CUDA engine needs compute capability 8.0, and this GPU has {capability / 10}")
    return cp


class CudaEngine:
    """A circuit, ready to run, with the methods of `ReferenceEngine`."""

    def __init__(self, circuit: Circuit, recombination: Recombination | None = None) -> None:
        cp, placement, schedule = cupy(), circuit.placement, circuit.placement.schedule
        self.circuit, self.placement, self.recombination = circuit, placement, recombination
        tiles, pair = [circuit.tile(tile) for tile in range(placement.tiles)], 1 + placement.xor
        widths, rows = np.array([pair * len(tile.stored) for tile in tiles]), len(placement.weights)
        self.words, padded_rows = _padded(widths[0], _CHUNK_CELLS) // 32, _padded(rows, _BLOCK_ROWS)
        steps = np.array([tile.deviation_step for tile in tiles], np.float32)
        stored, deviation = map(
            cp.stack, zip(*(self._cells(t, padded_rows, bool(steps.any())) for t in tiles), strict=True)
        )

        lines = np.stack([tile.gain for tile in tiles]), np.stack([tile.offset for tile in tiles])
        if (lines[0] == 1).all() and not lines[1].any():
            lines = None, None
        adcs = np.stack([tile.adcs.parameters for tile in tiles])
        ranges = (value[:, : placement.weight_bits] for value in circuit.adc_scale())
        digital = recombination or Recombination(np.zeros((1, 1)), schedule.shifts, np.zeros(0), 0, 0)
        arrays = [steps, *lines, adcs, line_keys(np.arange(placement.lines)), *ranges]
        arrays += [
            np.asarray(a, np.int64)
            for a in (digital.steps, digital.shifts, digital.offsets, schedule.plane_of_cycle, widths)
        ]
        self.matrix = [stored, deviation, *map(_on_gpu, arrays)]
        self.job = _fields(
            *self.matrix,
            *(rows, padded_rows, placement.tiles, self.words, placement.weight_bits),
            *(placement.rows, placement.stack, pair, schedule.planes),
            *(schedule.conversions, schedule.integrate, schedule.resample, placement.top, adcs.shape[1]),
            *(*digital.steps.shape[:2], digital.fraction_bits),
        ) + struct.pack("dd", circuit.noise, circuit.decay)
        self.slice, self.kernel = _kernels(tiles[0].adcs.law, bool(steps.any()), bool(circuit.decay), BLOCKS)

    def products(self, applied: np.ndarray, first: int, stream: int, count: bool) -> tuple[np.ndarray, int]:
        products = import_module("cupyx").empty_pinned((len(applied), len(self.placement.weights)), np.int64)
        clipped = cupy().zeros(1, np.uint64) if count else None
        self._fill(products, applied, first, stream, clipped)
        return products, 0 if clipped is None else int(clipped[0])

    def codes(self, applied: np.ndarray, first: int, stream: int) -> np.ndarray:
        codes = np.empty((len(applied), *self.placement.code_shape), np.uint16)
        self._fill(codes, applied, first, stream, None)
        return codes

    def _fill(self, result: np.ndarray, applied: np.ndarray, first: int, stream: int, clipped: Any) -> None:
        cp, placement, schedule = cupy(), self.placement, self.placement.schedule
        gain = self.recombination.input_gain if self.recombination else 0
        for batch in self._batches(len(applied), result[:1].nbytes):
            vectors, out = (
                _on_gpu(applied[batch]).astype(np.uint32),
                cp.empty(result[batch].shape, result.dtype),
            )
            n, inputs = (
                len(vectors),
                cp.empty((placement.tiles, schedule.planes, len(vectors), self.words), np.uint32),
            )
            sizes = np.array(
                [n, placement.width, placement.columns, 1 + placement.xor, schedule.planes], np.int32
            )
            self.slice(
                (-(-n // 8), self.words, placement.tiles),
                (32, 8),
                (vectors, inputs, *sizes, np.bool_(schedule.unary)),
            )

            drive = self.circuit.drive(applied[batch], first + batch.start, stream)
            needed = (
                [self.circuit.noise] * 2
                + [self.circuit.decay] * 2
                + [not drive.is_neutral] * 2
                + [placement.reference_row]
            )
            cycles = [_on_gpu(value if used else None) for value, used in zip(drive, needed, strict=True)]
            terms = vectors.sum(axis=1, dtype=np.int64) * gain if gain else None
            outputs = (out, None) if result.ndim == 2 else (None, out)
            job = self.job + _fields(inputs, *cycles, terms, *outputs, clipped, n)
            grid = -(-len(placement.weights) // _BLOCK_ROWS), -(-n // _BLOCK_VECTORS)
            self.kernel(grid, (32, 4), (np.frombuffer(job, f"V{len(job)}"),))
            out.get(out=result[batch])

    def _batches(self, vectors: int, output_bytes: int) -> Iterator[slice]:
        placement = self.placement
        each_cycle = 4 * self.words + 12 * placement.stack * placement.reference_row + 100
        each = (
            output_bytes
            + 8 * placement.width
            + placement.tiles * placement.schedule.array_cycles * each_cycle
        )
        size = max(_BATCH_BYTES // each, 1)
        return (slice(start, start + size) for start in range(0, vectors, size))

    def _cells(self, tile: Tile, padded_rows: int, deviates: bool) -> tuple[Any, Any]:
        """A tile's bits, and the errors of those that are ones, in the order in which warps read them."""
        cp, planes = cupy(), self.placement.weight_bits

        def by_plane(ones: Any, zeros: Any) -> Any:
            """Of the cells that conduct under an input of one, or of zero: (planes, rows, cells)."""
            cells = cp.stack([ones, zeros], axis=1).reshape(-1, ones.shape[1]) if self.placement.xor else ones
            cells = cells.reshape(len(cells), -1, planes).T
            result = cp.zeros((planes, padded_rows, 32 * self.words), cells.dtype)
            result[:, : cells.shape[1], : cells.shape[2]] = cells
            return result

        ones = _on_gpu(tile.stored)
        stored = cp.packbits(by_plane(ones, 1 - ones).ravel(), bitorder="little")
        if not deviates:
            return stored, cp.empty(0, np.int8)
        errors = _on_gpu(tile.deviation) if tile.deviation_step else cp.zeros(ones.shape, np.int16)
        errors = by_plane(errors * ones, errors * (1 - ones))
        parts = cp.stack([errors & 127, errors >> 7]).astype(np.int8)
        # Axes: low or high, 8 rows, row, 4 words, word, byte of the word, step, bit of the step.
        parts = parts.reshape(2, -1, 8, self.words // 4, 4, 4, 4, 2)
        return stored, parts.transpose(1, 3, 6, 2, 4, 0, 7, 5).ravel()


@cache
def _kernels(law: int, deviates: bool, decays: bool, blocks: int) -> tuple[Any, Any]:
    options = (
        "--fmad=false",
        f"-DLAW={law:d}",
        f"-DDEVIATES={deviates:d}",
        f"-DDECAYS={decays:d}",
        f"-DBLOCKS={blocks}",
    )
    module = cupy().RawModule(code=Path(__file__).with_name("array.cu").read_text("utf-8"), options=options)
    return module.get_function("slice"), module.get_function("multiply_and_convert")


def _on_gpu(values: np.ndarray | None) -> Any:
    return None if values is None else cupy().asarray(values, order="C")


def _fields(*values: Any) -> bytes:
    """Fields of a `Job`: whole numbers, and the addresses of arrays on the GPU, with 0 for None."""
    numbers = (
        value if isinstance(value, int) else 0 if value is None else value.data.ptr for value in values
    )
    return struct.pack(f"{len(values)}q", *numbers)


def _padded(count: int, multiple: int) -> int:
    return int(-(-count // multiple) * multiple)
