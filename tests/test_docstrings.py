"""The API reference is made from docstrings, so each public name has one that mentions its arguments."""

import importlib
import inspect
import re

import pytest
from interface import PACKAGES, members


def exported(is_wanted):
    for package in PACKAGES:
        module = importlib.import_module(f"kernsil.{package}")
        for name in module.__all__:
            value = getattr(module, name)
            if is_wanted(value):
                yield pytest.param(value, id=f"{package}.{name}")


def unmentioned(function, text):
    return [name for name in inspect.signature(function).parameters if not re.search(rf"\b{name}\b", text)]


def written(cls):
    """The class's own docstring, unless `dataclass` made it up from the signature."""
    text = vars(cls).get("__doc__") or ""
    return "" if text.startswith(f"{cls.__name__}(") else text


@pytest.mark.parametrize("function", list(exported(inspect.isfunction)))
def test_a_function_mentions_each_argument(function):
    assert function.__doc__
    assert not unmentioned(function, function.__doc__)


@pytest.mark.parametrize("cls", list(exported(inspect.isclass)))
def test_a_class_or_its_base_mentions_each_argument(cls):
    assert written(cls)
    if not issubclass(cls, Warning):
        ours = [base for base in cls.__mro__ if base.__module__.startswith("kernsil.")]
        assert not unmentioned(cls, " ".join(map(written, ours)))


@pytest.mark.parametrize("cls", list(exported(inspect.isclass)))
def test_each_method_has_a_docstring(cls):
    methods = [name for name in members(cls) if inspect.isroutine(getattr(cls, name))]
    assert not [name for name in methods if not inspect.getdoc(getattr(cls, name))]
