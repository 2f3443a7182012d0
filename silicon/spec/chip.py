"""A chip design: a validated, frozen set of keys, and a TOML file on disk."""

import difflib
import math
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError, model_validator
from scipy.constants import Boltzmann

from ...algorithms.files import StrPath, atomic
from . import chip_file, keys
from .cost_keys import CostKeys
from .schedule import Schedule
from .section import Section

if TYPE_CHECKING:
    from ..device.die import Die

PRESETS = Path(__file__).parent / "presets"
MAX_FLASH_BITS = 10

_ADC_ERRORS = {
    "adc.comparator_sigma": "flash",
    "adc.capacitor_sigma": "sar",
    "adc.integrator_leak": "delta_sigma",
    "adc.residue_gain_sigma": "delta_sigma",
}
_SOURCES = {
    "cell mismatch": ["mismatch.cell_sigma"],
    "row gain": ["mismatch.row_gain_sigma", "measured.row_gains"],
    "row offset": ["mismatch.row_offset_sigma", "measured.row_offsets"],
    "stuck cells": ["mismatch.stuck_at_zero", "mismatch.stuck_at_one"],
    "feedthrough": ["line.feedthrough"],
    "compression": ["line.compression"],
    "leakage": ["retention.leakage_per_ms"],
    "decay": ["retention.decay_per_ms"],
    "read noise": ["noise.read_sigma"],
    "kT/C noise": ["noise.line_capacitance_ff", "noise.temperature_k", "noise.cell_charge_fc"],
    "ADC mismatch": [*_ADC_ERRORS, "measured.adc_thresholds"],
}


class Chip(Section):
    """A design of the charge-mode array. `load` one, `replace` its keys, and `fabricate` dies of it."""

    about: keys.AboutKeys = keys.AboutKeys()
    array: keys.ArrayKeys = keys.ArrayKeys()
    input: keys.InputKeys = keys.InputKeys()
    mismatch: keys.MismatchKeys = keys.MismatchKeys()
    line: keys.LineKeys = keys.LineKeys()
    retention: keys.RetentionKeys = keys.RetentionKeys()
    noise: keys.NoiseKeys = keys.NoiseKeys()
    adc: keys.AdcKeys = keys.AdcKeys()
    trim: keys.TrimKeys = keys.TrimKeys()
    measured: keys.MeasuredKeys = keys.MeasuredKeys()
    cost: CostKeys = CostKeys()

    @classmethod
    def presets(cls) -> dict[str, str]:
        """The name and description of each design that comes with kernsil."""
        return {name: cls.load(name).about.description for name in _preset_names()}

    @classmethod
    def load(cls, source: StrPath) -> Self:
        """The preset of this name, or the design in this TOML file. Keys left out take their defaults."""
        path = PRESETS / f"{source}.toml" if source in _preset_names() else Path(source)
        if not path.exists():
            raise ValueError(f"{source}: no such chip file, and the presets are {', '.join(_preset_names())}")
        try:
            tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            return cls._of({"about.name": path.stem} | chip_file.settings_in(tables))
        except ValueError as error:
            raise ValueError(f"{source}: {error}") from None

    def save(self, path: StrPath) -> None:
        """Write `to_toml()`, atomically."""
        with atomic(path) as scratch:
            scratch.write_text(self.to_toml(), encoding="utf-8")

    def to_toml(self) -> str:
        """Every key with its unit, its meaning, and whether its value is published, fitted or assumed."""
        return chip_file.toml_text(self)

    @property
    def name(self) -> str:
        return self.about.name

    def settings(self) -> dict[str, Any]:
        """Every key, such as "adc.bits", with its value."""
        return {f"{name}.{key}": value for name, section in self for key, value in section}

    def __getitem__(self, key: str) -> Any:
        _check_known(key)
        name, field = key.split(".")
        return getattr(getattr(self, name), field)

    def replace(self, changes: Mapping[str, Any]) -> Self:
        """A copy with these keys changed. A changed value is no longer marked published or fitted."""
        changed = {key for key, value in changes.items() if self[key] != _plain(value)}
        marks = {
            mark: [key for key in self[mark] if key not in changed]
            for mark in ("about.published", "about.fitted")
        }
        return self._of(self.settings() | marks | dict(changes))

    def fabricate(self, seed: int = 0, index: int = 0) -> "Die":
        """Die number `index` of lot `seed`."""
        from ..device.die import Die

        return Die(self, seed, index)

    def schedule(self, input_bits: int) -> Schedule:
        """The planes, cycles and conversions that one vector of such inputs takes."""
        return Schedule.of(self.input, self.adc, input_bits)

    @property
    def read_sigma(self) -> float:
        """All noise on a row line in one cycle, in cells: the direct part, and √(kTC) of charge."""
        noise = self.noise
        thermal_coulombs = math.sqrt(Boltzmann * noise.temperature_k * noise.line_capacitance_ff * 1e-15)
        return math.hypot(noise.read_sigma, thermal_coulombs / (noise.cell_charge_fc * 1e-15))

    @property
    def leakage(self) -> float:
        """The charge that a cell gains in a whole refresh period."""
        return self.retention.leakage_per_ms * self.retention.refresh_us / 1000

    @property
    def decay(self) -> float:
        """The charge that a stored one loses in a whole refresh period."""
        return self.retention.decay_per_ms * self.retention.refresh_us / 1000

    def error_sources(self) -> dict[str, dict[str, Any]]:
        """Each source of error that is on, with the changes that switch it off.

        Without "ADC quantisation" the ADC is transparent, which takes "ADC mismatch" away too.
        """
        sources = {
            name: {key: _DEFAULTS[key] for key in group if self._sets(key)}
            for name, group in _SOURCES.items()
        }
        # Whole charges fall on codes, and there is a row's charge of room on either side.
        room = 2 ** max(self.array.columns - 1, 255).bit_length()
        room = min(room, keys.MAX_CHARGE // 4)
        sources["ADC quantisation"] = sources["ADC mismatch"] | {
            "adc.type": "ideal",
            "adc.bits": 16,
            "adc.range": (-room, 3 * room - room / 2**14),
            "adc.margin_sigmas": _DEFAULTS["adc.margin_sigmas"],
        }
        return {name: changes for name, changes in sources.items() if changes}

    def __repr__(self) -> str:
        shown = {key: value for key, value in self.settings().items() if self._sets(key)}
        parts = [f"{k}={_brief(v)}" for k, v in shown.items() if not k.startswith(("about.", "cost."))]
        return f"Chip({', '.join([repr(self.name), *parts])})"

    __str__ = __repr__

    @classmethod
    def _of(cls, settings: Mapping[str, Any]) -> Self:
        tables: dict[str, dict[str, Any]] = {}
        for key, value in settings.items():
            _check_known(key)
            name, field = key.split(".")
            tables.setdefault(name, {})[field] = _plain(value)
        try:
            return cls.model_validate(tables)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
            if key := ".".join(map(str, problem["loc"][:2])):
                cause = f"{key} = {_brief(problem['input'])}: {cause.replace('tuple', 'list')}"
            raise ValueError(cause) from None

    def _sets(self, key: str) -> bool:
        return self[key] != _DEFAULTS[key]

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key in self.about.published + self.about.fitted:
            _check_known(key)
        for key, applies, need in self._conditions():
            if self._sets(key) and not applies:
                raise ValueError(f"{key} = {_brief(self[key])} cannot apply: it needs {need}")
        return self

    def _conditions(self) -> Iterator[tuple[str, bool, str]]:
        """Keys that mean something only beside others: (key, whether it does here, what it needs)."""
        adc, rows, measured = self.adc, self.array.rows, self.measured
        for key, kind in _ADC_ERRORS.items():
            yield key, adc.type == kind, f'adc.type = "{kind}", not "{adc.type}"'
            yield "measured.adc_thresholds", not self._sets(key), f"{key} = 0"
        yield "adc.type", adc.type != "flash" or adc.bits <= MAX_FLASH_BITS, f"adc.bits ≤ {MAX_FLASH_BITS}"
        yield "cost.adc_clock_mhz", adc.type != "delta_sigma", 'an adc.type other than "delta_sigma"'
        yield "adc.margin_sigmas", adc.range == "calibrated", 'adc.range = "calibrated"'
        yield "input.modulation_bits", self.array.cell == "xor", 'array.cell = "xor"'
        yield "input.modulation_bits", self.input.coding == "binary", 'input.coding = "binary"'
        for key in ("noise.temperature_k", "noise.cell_charge_fc"):
            yield key, self.noise.line_capacitance_ff > 0, "noise.line_capacitance_ff above 0"
        stuck = self.mismatch.stuck_at_zero + self.mismatch.stuck_at_one
        yield "mismatch.stuck_at_one", stuck <= 1, "mismatch.stuck_at_zero to leave that share of cells"
        for key, charge in ("retention.leakage_per_ms", self.leakage), ("retention.decay_per_ms", self.decay):
            yield key, charge <= 1, "a retention.refresh_us in which at most one cell's charge moves"
        yield "trim.patterns", self.trim.patterns >= 8, "8 patterns or more"
        yield "trim.patterns", adc.bits >= 3, "adc.bits ≥ 3"
        for key, drawn in ("row_gains", "row_gain_sigma"), ("row_offsets", "row_offset_sigma"):
            key, drawn = f"measured.{key}", f"mismatch.{drawn}"
            yield key, not self._sets(drawn), f"{drawn} = 0"
            yield key, len(self[key]) % rows == 0, f"a value for each of array.rows = {rows}"
        key, count, top = "measured.adc_thresholds", len(measured.adc_thresholds), 2**adc.bits - 1
        yield key, adc.type != "delta_sigma", 'an adc.type other than "delta_sigma"'
        yield key, count == 1 or count % rows == 0, f"one list, or one for each of array.rows = {rows}"
        whole = all(len(thresholds) == top for thresholds in measured.adc_thresholds)
        yield key, whole, f"{top} thresholds in each list, for adc.bits = {adc.bits}"


_DEFAULTS = Chip.model_construct().settings()


def _preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def _check_known(key: str) -> None:
    if key not in _DEFAULTS:
        near = [name for name in _DEFAULTS if name.endswith(f".{key}")]
        near = near or difflib.get_close_matches(str(key), list(_DEFAULTS), 1)
        raise ValueError(f"unknown chip key {key!r}" + (f": did you mean {near[0]!r}?" if near else ""))


def _plain(value: Any) -> Any:
    """NumPy's values as Python's, and sequences as tuples."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value


def _brief(value: Any) -> str:
    if isinstance(value, tuple) and (len(value) > 4 or any(isinstance(item, tuple) for item in value)):
        return f"[{len(value)} entries]"
    return repr(list(value) if isinstance(value, tuple) else value)
