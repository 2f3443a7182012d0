"""The public interface as plain data: every exported name, method and command, with its parameters."""

import importlib
import inspect

import typer

from kernsil.cli.app import app

PACKAGES = ["algorithms", "algorithms.kernels", "algorithms.maps", "silicon", "rtl", "sim", "sim.plots"]
PLAIN = (str, int, float, tuple, type(None))


def parameters(function):
    """Each one as text: "x", "x=3", "*x=3" if it goes by keyword only, and "..." for all others."""

    def text(parameter):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            return "..."
        shown = repr(parameter.default) if isinstance(parameter.default, PLAIN) else "an object"
        default = "" if parameter.default is parameter.empty else f"={shown}"
        return "*" * (parameter.kind is parameter.KEYWORD_ONLY) + parameter.name + default

    return [text(parameter) for parameter in inspect.signature(function).parameters.values()]


def members(cls):
    """The public methods and properties that kernsil gives a class."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("kernsil.")]
    names = {name for base in ours for name in vars(base) if not name.startswith(("_", "model_", "set_"))}
    return {name: inspect.getattr_static(cls, name) for name in sorted(names)}


def exported():
    for package in PACKAGES:
        module = importlib.import_module(f"kernsil.{package}")
        yield from ((f"{package}.{name}", getattr(module, name)) for name in module.__all__)


def interface():
    found = {}
    for name, value in exported():
        is_warning = inspect.isclass(value) and issubclass(value, Warning)
        found[name] = parameters(value) if callable(value) and not is_warning else []
        for member, kind in members(value).items() if inspect.isclass(value) else ():
            is_method = inspect.isfunction(kind) or isinstance(kind, classmethod | staticmethod)
            found[f"{name}.{member}"] = parameters(getattr(value, member)) if is_method else []
    for name, command in typer.main.get_command(app).commands.items():
        flags = [flag for each in command.params for flag in each.opts + each.secondary_opts]
        found[f"kernsil {name}"] = sorted(f"*{flag}" for flag in flags if flag.startswith("-"))
    return found
