"""The arguments and options that commands share."""

import functools
import inspect
import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

DataFlags = dict[str, Any]


def argument(name: str, help: str) -> Any:
    return typer.Argument(metavar=name, help=help, show_default=False)


def option(metavar: str, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, **more)


def output(metavar: str, help: str) -> Any:
    return option(metavar, help, "-o", "--output")


Data = Annotated[str, argument("DATA", "CSV, TSV, ARFF, LIBSVM text, xlsx or npz.")]
Model = Annotated[Path, argument("MODEL", "A kernsil model or a LIBSVM model.")]
Fixed = Annotated[Path, argument("FIXED", "A fixed-point model, from 'kernsil quantize'.")]
Range = Annotated[Path | None, option("FILE", "A LIBSVM model's svm-scale ranges.", "--range")]
Json = Annotated[bool, option("", "Print one JSON object.", "--json")]
ChipName = Annotated[str, option("NAME|FILE", "A preset (see 'kernsil chips') or a TOML file.")]
ChipKeys = Annotated[list[str] | None, option("KEY=VALUE", "Change a chip key; repeatable.", "--set")]
Dies = Annotated[int, option("N", "How many dies to fabricate.")]
Seed = Annotated[int, option("S", "The seed of all that is random.")]
Metric = Annotated[str | None, option("NAME", "accuracy, auc or r2; by default the task's own.")]
Jobs = Annotated[int | None, option("N", "Processes to run; by default one for each core.")]
Scheduler = Annotated[str | None, option("ADDRESS", "Run on this Dask scheduler.")]

_LAYOUT = {
    "label": (str, "NAME|INDEX", "The label's column (from 0), or 'none'; by default the last."),
    "ignore": (list[str], "NAME|INDEX", "A column to leave out; repeatable."),
    "one_hot": (list[str], "NAME|INDEX", "A column of categories; repeatable."),
    "header": (bool, "", "Whether the first row names the columns."),
    "delimiter": (str, "CHAR", "What separates cells: a character, 'tab' or 'space'."),
    "decimal": (str, ".|,", "The decimal mark; the other may then group thousands."),
    "skip_rows": (int, "N", "Rows to pass over at the top."),
    "first_index": (int, "0|1", "Where the indices of LIBSVM text start."),
    "features": (int, "N", "How many features a LIBSVM file has, counting unused ones."),
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that describe a data file. It receives those in use as `layout`."""

    @functools.wraps(command)
    def gathering(**values: Any) -> None:
        given = {name: values.pop(name) for name in _LAYOUT}
        command(**values, layout={name: value for name, value in given.items() if value not in (None, [])})

    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "layout"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, option(metavar, help, rich_help_panel="Reading data")],
        )
        for name, (kind, metavar, help) in _LAYOUT.items()
    ]
    gathering.__signature__ = inspect.Signature(own + added)  # pyright: ignore[reportAttributeAccessIssue]
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return gathering


def settings(pairs: Iterable[str] | None, flag: str = "--set") -> dict[str, str]:
    """Repeated KEY=VALUE options, by key."""
    found = {}
    for pair in pairs or ():
        key, equals, text = map(str.strip, pair.partition("="))
        if not (key and equals and text):
            raise ValueError(f"{flag} takes KEY=VALUE, not {pair!r}")
        if key in found:
            raise ValueError(f"{flag} gives {key} twice")
        found[key] = text
    return found


def value(text: str) -> Any:
    """A number, a truth value or a [list]; anything else is a word."""
    try:
        return tomllib.loads(f"value = {text.lower() if text in ('True', 'False') else text}")["value"]
    except tomllib.TOMLDecodeError:
        try:
            return float(text)  # TOML has no .5
        except ValueError:
            return text


def values(text: str) -> list[Any]:
    """Comma-separated alternatives. Commas within brackets belong to a list."""
    return [value(part.strip()) for part in re.split(r",(?![^\[]*\])", text)]


def check_output(target: Path, *sources: str | Path | None) -> None:
    """Refuse, before any work is done, a target that is a folder or one of the inputs."""
    if target.is_dir():
        raise ValueError(f"{target}: is a folder, and -o needs a file's name")
    for source in filter(None, sources):
        if target.resolve() in (Path(source).resolve(), Path(str(source).rpartition(":")[0]).resolve()):
            raise ValueError(f"{target}: is an input, and would be overwritten")
