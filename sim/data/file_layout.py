"""What a user can say about a data file that the file does not."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from ...algorithms.interchange.text import MAX_FEATURES


@dataclass(frozen=True, kw_only=True)
class FileLayout:
    """How to read a data file. A column is its name, or its index from 0 (from −1 for the last).

    What is left at None is worked out from the file, which is refused if it is ambiguous.
    """

    label: str | int | None = None
    ignore: Sequence[str | int] = ()
    one_hot: Sequence[str | int] = ()
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    first_index: int | None = None
    features: int | None = None

    def __post_init__(self) -> None:
        for name in ("ignore", "one_hot"):
            columns = getattr(self, name)
            object.__setattr__(self, name, (columns,) if isinstance(columns, str | int) else tuple(columns))
        named = {"tab": "\t", "\\t": "\t", "space": " "}
        object.__setattr__(self, "delimiter", named.get(self.delimiter or "", self.delimiter))
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ValueError(f"--delimiter is one character, 'tab' or 'space', not {self.delimiter!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal is '.' or ',', not {self.decimal!r}")
        if self.first_index not in (None, 0, 1):
            raise ValueError(f"--first-index is 0 or 1, not {self.first_index!r}")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise ValueError("--skip-rows cannot be negative")
        if self.features is not None and not 1 <= self.features <= MAX_FEATURES:
            raise ValueError(f"--features is from 1 to {MAX_FEATURES:,}, not {self.features:,}")

    def only(self, kind: str, *applicable: str) -> None:
        """Refuse a setting that means nothing for this `kind` of file."""
        for field in fields(self):
            if field.name not in applicable and getattr(self, field.name) != field.default:
                raise ValueError(f"--{field.name.replace('_', '-')} does not apply to {kind}")
