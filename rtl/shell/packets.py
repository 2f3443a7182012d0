"""What the streams carry: input beats from codes, and the packets that a right design answers with."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from amaranth.hdl import Shape

from ...algorithms.readouts import Forward, check_no_lengths, sequence_starts
from ...silicon.fixed.machine import FixedMachine
from ..blocks.memory import pack
from ..blocks.pipeline import ceil_div, index_shape, power_of_two
from ..blocks.readouts import ReadoutPlan


@dataclass(frozen=True)
class Field:
    """`count` values of a packet, from beat `first_beat` on."""

    name: str
    first_beat: int
    count: int
    bits: int
    signed: bool


@dataclass(frozen=True)
class Streams:
    """A vector is `n_features` beats of one code. Its packet has `fields`, with `field_bits` for each value.

    With `sequences`, tuser on a vector's first beat starts a sequence. A beat is {tuser, tlast, tdata}.
    """

    n_features: int
    code_bits: int
    fields: list[Field]
    field_bits: int
    values_per_beat: int = 1
    sequences: bool = False

    @classmethod
    def of_scores(cls, fixed: FixedMachine, score: Shape | None, readout: ReadoutPlan | None) -> Self:
        """Packets of the scores, if they have a shape, and then the results of any read-out."""
        fields = [] if score is None else [Field("scores", 0, fixed.n_scores, score.width, True)]
        if readout is not None:
            beat, classes = sum(field.count for field in fields), readout.n_classes
            if readout.probability_bits is not None:
                fields.append(Field("probabilities", beat, classes, readout.probability_bits + 1, False))
            fields.append(Field("class", beat + readout.beats - 1, 1, index_shape(classes).width, False))
        bits = _bus_bits(max(field.bits + (not field.signed) for field in fields), 32)
        return cls(fixed.n_features, fixed.bits, fields, bits, sequences=isinstance(fixed.readout, Forward))

    @classmethod
    def of_kernel_values(cls, fixed: FixedMachine, value: Shape, values_per_beat: int) -> Self:
        field = Field("kernel_values", 0, fixed.n_support, value.width, value.signed)
        return cls(fixed.n_features, fixed.bits, [field], _bus_bits(value.width, 16), values_per_beat)

    @property
    def input_bits(self) -> int:
        return _bus_bits(self.code_bits, 8)

    @property
    def output_bits(self) -> int:
        return self.field_bits * self.values_per_beat

    @property
    def packet_beats(self) -> int:
        return ceil_div(sum(field.count for field in self.fields), self.values_per_beat)

    def carries(self, name: str) -> bool:
        return any(field.name == name for field in self.fields)

    def input_beats(self, codes: np.ndarray, lengths: Any = None) -> list[int]:
        beats = codes.astype(np.int64)
        beats[:, -1] |= 1 << self.input_bits
        if self.sequences:
            beats[sequence_starts(len(codes), lengths), 0] |= 2 << self.input_bits
        else:
            check_no_lengths(lengths)
        return beats.ravel().tolist()

    def golden(self, fixed: FixedMachine, codes: np.ndarray, lengths: Any = None) -> list[int]:
        """The output beats for these codes, from `fixed` alone."""
        if not self.carries("kernel_values"):
            return self.score_beats(fixed, fixed.scores_of_codes(codes), lengths)
        values = np.vstack([fixed.values_of(fixed.reduce(codes[rows])) for rows in fixed.blocks(len(codes))])
        return self._beats(np.pad(values, ((0, 0), (0, -fixed.n_support % self.values_per_beat)), "edge"))

    def score_beats(self, fixed: FixedMachine, scores: np.ndarray, lengths: Any = None) -> list[int]:
        """The output beats that follow from these scores."""
        answers = {
            "scores": lambda: scores,
            "probabilities": lambda: fixed.probabilities_of(scores, lengths),
            "class": lambda: fixed.decisions_of(scores, lengths)[:, None],
        }
        return self._beats(np.hstack([answers[field.name]() for field in self.fields]))

    def _beats(self, values: np.ndarray) -> list[int]:
        beats, step = pack(values.reshape(-1, self.values_per_beat), self.field_bits), self.packet_beats
        beats[step - 1 :: step] = [beat | 1 << self.output_bits for beat in beats[step - 1 :: step]]
        return beats


def _bus_bits(bits: int, at_least: int) -> int:
    """The width of a field on a bus: a power of two, as DMA engines and C types want it."""
    return max(power_of_two(bits), at_least)
