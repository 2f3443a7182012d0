"""What an effect is."""

from ..spec.chip import Chip, parts_of
from ..spec.parts import NotCovered, Part
from .places import Cells, Cycles, Lines
from .statistics import Margin, Moments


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
        if all(getattr(cls, hook) is getattr(Effect, hook) for hook in ("on_cells", "on_lines", "on_cycles")):
            raise ValueError(f"{cls.name!r} would do nothing: give it on_cells, on_lines or on_cycles")


def moments_of(chip: Chip) -> Moments:
    line = Moments()
    for effect in effects_of(chip):
        effect.moments(line)
    return line


def effects_of(chip: Chip) -> list[Effect]:
    """The effects that are on."""
    return [
        part for part in parts_of(chip).values() if not part.is_adc and (part.switches() or not part.keys)
    ]
