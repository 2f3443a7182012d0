"""Parts that plug into a chip, effects and ADCs, and the keys that they bring with them."""

import re
import sys
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

import cloudpickle
from pydantic import Field, TypeAdapter, ValidationError

from .keys import FIXED_KEYS, OPEN_SECTIONS
from .section import STRICT, Section, explained, plain

Conditions = Iterator[tuple[str, bool, str]]

QUANTISATION, ADC_MISMATCH = "ADC quantisation", "ADC mismatch"

PARTS: "dict[str, type[Part]]" = {}
"""Every effect and ADC by its name, in the order of definition, which is the order in which effects act."""


class NotCovered(ValueError):
    """The analytic error model has nothing to say about this design."""

    @classmethod
    def of(cls, what: str) -> "NotCovered":
        return cls(f"the analytic error model does not cover {what}: simulate the dies instead")


class Key:
    """A chip key that an effect or an ADC owns. Read on the part, it gives the chip's value.

    Args:
        name: "section.name", in one of the sections mismatch, line, retention, noise, adc and measured.
        default: The value of a chip that leaves the key out.
        unit: Its unit in chip files and on plots.
        meaning: Its comment in chip files.
        kind: Its type, if that is not the default's. Write 0.0 for a real number, and 0 for a whole one.
        **limits: The range that it must be in: any of `ge`, `gt`, `le` and `lt`.
    """

    def __init__(
        self, name: str, default: Any, unit: str = "", meaning: str = "", *, kind: Any = None, **limits: Any
    ) -> None:
        self.name, self.unit, self.meaning = name, unit, meaning
        self.section, _, self.field = name.partition(".")
        if unknown := set(limits) - {"ge", "gt", "le", "lt"}:
            raise ValueError(f"the limits of a key are ge, gt, le and lt, not {min(unknown)}")
        if not isinstance(default := plain(default), int | float | str | tuple):
            raise ValueError(f"a chip file holds numbers, text and lists, so {name} cannot be {default!r}")
        allowed: Any = Annotated[kind or type(default), Field(**limits)]
        self._validator = TypeAdapter(allowed, config=STRICT)
        self.default = self.checked(default)

    def __get__(self, part: "Part | None", owner: type) -> Any:
        return self if part is None else self.on(part.chip)

    def on(self, chip: Any) -> Any:
        """Its value on `chip`."""
        return getattr(getattr(chip, self.section), self.field, self.default)

    def checked(self, value: Any) -> Any:
        """`value` as a chip holds it, if it is of the key's type and within its limits."""
        try:
            return self._validator.validate_python(plain(value))
        except ValidationError as error:
            raise explained(error, self.name) from None


class Part:
    """What effects and ADCs share. A part has no state of its own: it is a view of one chip's keys."""

    name: ClassVar[str]
    keys: ClassVar[dict[str, Key]]
    is_adc: ClassVar[bool] = False

    def __init__(self, chip: Any) -> None:
        self.chip = chip

    def __init_subclass__(cls, name: str | None = None) -> None:
        """A class with a name is registered. It replaces the user's earlier one, as in a notebook."""
        members = {word: value for base in reversed(cls.__mro__) for word, value in vars(base).items()}
        keys = {word: value for word, value in members.items() if isinstance(value, Key)}
        cls.keys = {key.name: key for key in keys.values()}
        kind = next(base for base in cls.__mro__ if Part in base.__bases__)  # Effect or Adc
        own = {word: key for word, key in keys.items() if key is not getattr(kind, word, None)}
        if parent := next((base for base in cls.__mro__[1:] if "name" in vars(base)), None):
            raise ValueError(
                f"{cls.__name__} would inherit the keys and statistics of {parent.name!r}, which is a part "
                "of its own: put what they share in a base class without a name"
            )
        if name is None:
            if own:
                raise ValueError(f'a part needs a name: class {cls.__name__}(..., name="...")')
            return
        if name in (QUANTISATION, ADC_MISMATCH) or (name in PARTS and PARTS[name].is_built_in()):
            raise ValueError(f"{name!r} is the name of one of kernsil's own parts: choose another")
        cls.name = name
        taken = {*FIXED_KEYS, *(text for part in PARTS.values() if part.name != name for text in part.keys)}
        for word, key in own.items():
            if key.section not in OPEN_SECTIONS or not re.fullmatch(r"[a-z]\w*", key.field, re.ASCII):
                raise ValueError(f'a key is "section.name", in {", ".join(OPEN_SECTIONS)}, not {key.name!r}')
            if key.name in taken or hasattr(Section, key.field):
                raise ValueError(f"{name!r} cannot have the key {key.name}, which is taken")
            if hasattr(kind, word):
                raise ValueError(
                    f"{name!r} cannot call its key {word}, which would hide {kind.__name__}.{word}"
                )
        cls.check_definition()
        PARTS[name] = cls

    @classmethod
    def check_definition(cls) -> None:
        """Refuse a class that a simulation would pass over in silence."""

    @classmethod
    def is_built_in(cls) -> bool:
        """Whether it is one of kernsil's own."""
        return cls.__module__.startswith(f"{__name__.partition('.')[0]}.silicon.")

    def switches(self) -> dict[str, Any]:
        """The changes that switch the part's errors off: the default of each key that the chip sets."""
        return {name: key.default for name, key in self.keys.items() if key.on(self.chip) != key.default}

    def conditions(self) -> Conditions:
        """Yield (key, whether it can apply on this chip, what it needs) for keys that depend on others."""
        yield from ()


class OwnParts(tuple[type[Part], ...]):
    """The users' classes that a chip refers to. They travel with it, so other processes need no file."""

    def __reduce__(self) -> tuple[Any, ...]:
        modules = {sys.modules[part.__module__] for part in self if part.__module__ in sys.modules}
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return _unpickled, (cloudpickle.dumps(tuple(self)),)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def _unpickled(classes: bytes) -> OwnParts:
    return OwnParts(cloudpickle.loads(classes))
