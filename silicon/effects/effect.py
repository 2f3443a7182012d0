"""What an effect is."""

from typing import TypeVar

from ..spec.chip import Chip, parts_of
from ..spec.parts import NotCovered, Part
from .places import Cells, Cycles, Lines
from .statistics import Margin, Moments

Place = TypeVar("Place", Cells, Lines, Cycles, Margin, Moments)
_HOOKS = ("on_cells", "on_lines", "on_cycles")


class Effect(Part):
    """A source of error in the array. `class Gradient(Effect, name="gradient")` adds one.

    Give it `Key`s, of which the first is its strength and zero by default, and one or more of the three
    methods `on_cells`, `on_lines` and `on_cycles`. It acts on each chip that sets one of its keys, which is
    `self.chip`, and stands in the error budget under its name. Charges are in units of one cell's charge.
    """

    chip: Chip

    def on_cells(self, cells: Cells) -> None:
        """Change what the `cells` of a die store and give."""

    def on_lines(self, lines: Lines) -> None:
        """Change the gains and offsets of a die's row `lines`."""

    def on_cycles(self, cycles: Cycles) -> None:
        """Change what happens on the lines in a batch's `cycles`."""

    def margin(self, line: Margin) -> None:
        """Say how far a `line`'s charge can move. Without this, a calibrated ADC range is refused."""
        raise ValueError(
            f'adc.range = "calibrated" must leave room for {self.name!r}, which has no margin method: '
            "give it one, or set the range"
        )

    def moments(self, line: Moments) -> None:
        """Add to the mean and variance of a `line`'s charge. Without this, the analytic model refuses."""
        raise NotCovered.of(f"{self.name!r}, which has no moments")

    @classmethod
    def check_definition(cls) -> None:
        if not cls.keys or next(iter(cls.keys.values())).default:
            raise ValueError(f"{cls.name!r} needs a first Key that is zero by default, where it is off")
        if all(getattr(cls, hook) is getattr(Effect, hook) for hook in _HOOKS):
            raise ValueError(f"{cls.name!r} would do nothing: give it on_cells, on_lines or on_cycles")
        if unknown := [word for word in dir(cls) if word.startswith("on_") and word not in _HOOKS]:
            raise ValueError(f"{cls.name!r} has {unknown[0]}, but only {', '.join(_HOOKS)} are ever called")


def apply(effects: list[Effect], method: str, place: Place) -> Place:
    """`place`, once this `method` of each effect has changed it."""
    for effect in effects:
        if (result := getattr(effect, method)(place)) is not None and result is not place:
            raise ValueError(f"{method} of {effect.name!r} must change its argument, not return a value")
    return place


def moments_of(chip: Chip) -> Moments:
    return apply(effects_of(chip), "moments", Moments())


def effects_of(chip: Chip) -> list[Effect]:
    """The effects that are on."""
    return [
        part for part in parts_of(chip).values() if not part.is_adc and (part.switches() or not part.keys)
    ]
