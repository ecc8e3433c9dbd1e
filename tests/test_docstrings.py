"""`help()` answers: all that the two packages export has a docstring, which names each of its parameters."""

import dataclasses
import inspect
import re
import typing
from functools import cached_property

import pytest

import solitaire_agents
import solitaire_env
import solitaire_env.render

PACKAGES = (solitaire_env, solitaire_env.render, solitaire_agents)
EXPORTS = {f"{package.__name__}.{name}": (package, name) for package in PACKAGES for name in package.__all__}


def names(text, word):
    return re.search(rf"\b{word}\b", text) is not None


def is_ours(cls):
    return cls.__module__.startswith(("solitaire_env", "solitaire_agents", __name__))


def written_docstring(value):
    """The docstring, unless it is one that Python made up from a class's fields, or a base class's."""
    if not inspect.isclass(value):
        return inspect.getdoc(value) or ""
    own = vars(value).get("__doc__") or ""
    if not own or own.startswith(f"{value.__name__}("):
        return ""
    return f"{own} {value.__init__.__doc__}"


def cited_docstrings(text):
    """A docstring may leave the options that it passes on to another export, if it names that one in backticks."""
    cited = [getattr(*home) for home in EXPORTS.values() if re.search(rf"`(\w+\.)?{home[1]}[`(]", text)]
    return " ".join(map(written_docstring, cited))


def unnamed_parameters(function, text):
    missing = []
    for parameter in inspect.signature(function).parameters.values():
        annotation = parameter.annotation
        if isinstance(annotation, str) and annotation.startswith("Unpack["):
            annotation = eval(annotation, inspect.unwrap(function).__globals__)
        if typing.get_origin(annotation) is typing.Unpack:
            (options,) = typing.get_args(annotation)
            missing += [key for key in options.__annotations__ if not names(text + cited_docstrings(text), key)]
        elif parameter.name.strip("_") not in ("self", "cls", "") and not names(text, parameter.name):
            missing.append(parameter.name)
    return missing


def faults(label, value):
    """What `help(value)` leaves unsaid."""
    text = written_docstring(value)
    if not text:
        yield f"{label} has no docstring"
    elif typing.is_typeddict(value) or (inspect.isclass(value) and issubclass(value, tuple)):
        yield from (f"{label} does not name {key}" for key in value.__annotations__ if not names(text, key))
    elif typing.Protocol in getattr(value, "__bases__", ()):
        pass  # Nobody calls it.
    elif inspect.isfunction(function := value.__init__ if inspect.isclass(value) else value):
        yield from (f"{label} does not name {name}" for name in unnamed_parameters(function, text))
    if inspect.isclass(value):
        for name in sorted({name for cls in value.__mro__ if is_ours(cls) for name in vars(cls) if name[0] != "_"}):
            member = getattr(value, name, None)
            if isinstance(member, property | cached_property) or inspect.isfunction(member) or inspect.ismethod(member):
                yield from faults(f"{label}.{name}", getattr(member, "__func__", member))


@pytest.mark.parametrize("label", EXPORTS)
def test_an_export_explains_itself_and_its_members(label):
    assert list(faults(label, getattr(*EXPORTS[label]))) == []


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_help_on_a_package_lists_its_exports(package):
    assert set(package.__all__) <= set(dir(package))


def test_each_kind_of_gap_is_found():
    class Options(typing.TypedDict):
        colour: str
        size: int

    @dataclasses.dataclass
    class Thin:
        width: int

        @property
        def area(self):
            return 0

        @classmethod
        def make(cls, count, seed, **options: typing.Unpack[Options]):
            """Make `count` of them, in one `colour`."""

    assert list(faults("Thin", Thin)) == [
        "Thin has no docstring",
        "Thin.area has no docstring",
        "Thin.make does not name seed",
        "Thin.make does not name size",
    ]
