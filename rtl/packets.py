"""What the streams carry: input beats from codes, and the packets that a right core answers with."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..algorithms.readouts import check_no_lengths, sequence_starts
from ..silicon.fixed.machine import FixedMachine
from .design import Design
from .memory import pack
from .pipeline import ceil_div


@dataclass(frozen=True)
class Field:
    """`count` values of a packet, from beat `first_beat` on."""

    name: str
    first_beat: int
    count: int
    bits: int
    signed: bool


def fields(design: Design) -> list[Field]:
    fixed, readout = design.fixed, design.readout
    if design.scores is None:
        return [
            Field(
                "kernel_values", 0, fixed.n_support, design.stages.output.width, design.stages.output.signed
            )
        ]
    found = [Field("scores", 0, fixed.n_scores, design.score.width, True)] * (
        design.options.output == "scores"
    )
    if readout is not None:
        beat = sum(field.count for field in found)
        if readout.probability_bits is not None:
            found.append(Field("probabilities", beat, readout.n_classes, readout.probability_bits + 1, False))
        found.append(
            Field("class", beat + readout.beats - 1, 1, max(readout.n_classes - 1, 1).bit_length(), False)
        )
    return found


def packet_beats(design: Design) -> int:
    return ceil_div(sum(field.count for field in fields(design)), design.values_per_beat)


def input_beats(design: Design, codes: np.ndarray, lengths: Any = None) -> np.ndarray:
    """Each beat as {tuser, tlast, tdata}: shape (vectors, features)."""
    beats = codes.astype(np.int64)
    beats[:, -1] |= 1 << design.input_bits
    if design.sequences:
        beats[sequence_starts(len(codes), lengths), 0] |= 2 << design.input_bits
    else:
        check_no_lengths(lengths)
    return beats


def golden(design: Design, fixed: FixedMachine, codes: np.ndarray, lengths: Any = None) -> np.ndarray:
    """The values of each vector's packet, from `fixed` alone: shape (vectors, values)."""
    if design.scores is None:
        values = np.vstack([fixed.values_of(fixed.reduce(codes[rows])) for rows in fixed.blocks(len(codes))])
        return np.pad(values, ((0, 0), (0, -fixed.n_support % design.values_per_beat)), mode="edge")
    scores = fixed.scores_of_codes(codes)
    answers = {
        "scores": lambda: scores,
        "probabilities": lambda: fixed.probabilities_of(scores, lengths),
        "class": lambda: fixed.decisions_of(scores, lengths)[:, None],
    }
    return np.hstack([answers[field.name]() for field in fields(design)])


def output_beats(design: Design, values: np.ndarray) -> list[int]:
    """The packets of these values, each beat as {tuser, tlast, tdata}."""
    beats, per_packet = pack(values.reshape(-1, design.values_per_beat), design.field_bits), values.shape[1]
    step, last = per_packet // design.values_per_beat, 1 << design.field_bits * design.values_per_beat
    beats[step - 1 :: step] = [beat | last for beat in beats[step - 1 :: step]]
    return beats
