"""Every name, call and flag of each release still works. data/README.md describes the files."""

import importlib
import inspect
import json
import pkgutil
from inspect import Parameter

import pytest

from helpers import DATA
from solitaire_agents.cli import build_parser

each_release = pytest.mark.parametrize("release", ["format-1", "format-2"])
LITERALS, NO_LITERAL = (bool, int, float, str), (Parameter.empty, ...)
#: A value that a flag accepted, where "1" is not one.
VALUES = {
    "--rules": "pysol",
    "--algorithm": "td",
    "--deal-order": "listed",
    "--observation": "cards",
    "--reward": "cards",
    "--illegal": "raise",
    "--policy": "cards",
}


def stored(release, name):
    return json.loads((DATA / release / f"{name}.json").read_text())


@each_release
@pytest.mark.parametrize("needs_ray", [False, pytest.param(True, marks=pytest.mark.ray)])
def test_every_name_is_still_at_its_import_path(release, needs_ray):
    missing = []
    for module, names in stored(release, "names").items():
        if module.endswith(("cluster", "rllib", "rllib_example")) == needs_ray:
            found = importlib.import_module(module)
            missing += [f"{module}.{name}" for name in names.split() if not hasattr(found, name)]
    assert not missing, "add their new homes to the table of moves, in _moved.py"


def signature_of(text):
    """The signature in a text such as `(a, b=1)`. A default that is no plain literal is written as `...`."""
    variables = {}
    exec(f"def function{text}: pass", variables)
    return inspect.signature(variables["function"])


def differences(old, new, same_defaults=True):
    """Yield the ways in which a call that fitted the signature `old` fails or changes its meaning under `new`."""
    in_order = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
    kinds = {each.kind for each in new.parameters.values()}
    places = [each.name for each in new.parameters.values() if each.kind in in_order]
    for place, was in enumerate(old.parameters.values()):
        if was.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            if was.kind not in kinds:
                yield f"{was} is gone"
            continue
        now = new.parameters.get(was.name)
        if was.kind in in_order and places[place : place + 1] != [was.name]:
            if place < len(places) or Parameter.VAR_POSITIONAL not in kinds:
                yield f"{was.name} is not positional argument {place + 1}"
        elif now is None and Parameter.VAR_KEYWORD not in kinds:
            yield f"{was.name} is gone"
        # A new default of None or a sentinel leaves the choice to the function.
        elif same_defaults and now and type(now.default) in LITERALS and was.default not in (*NO_LITERAL, now.default):
            yield f"the default of {was.name} is {now.default!r}, not {was.default!r}"
    for now in new.parameters.values():
        was = old.parameters.get(now.name)
        is_required = now.default is Parameter.empty and now.kind in (*in_order, Parameter.KEYWORD_ONLY)
        if is_required and (was is None or was.default is not Parameter.empty):
            yield f"{now.name} is required"


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("(a, b=1, d=0, *, c=2, e=3)", []),
        ("(a, b=None, **keywords)", []),
        ("(a, *, b=1, c=2)", ["b is not positional argument 2"]),
        ("(a, d=0, b=1, c=2)", ["b is not positional argument 2"]),
        ("(a, b=1)", ["c is gone"]),
        ("(a, b=5, *, c=2)", ["the default of b is 5, not 1"]),
        ("(a, b, *, c=2, d)", ["b is required", "d is required"]),
    ],
)
def test_the_comparison_of_signatures_finds_each_kind_of_break(new, expected):
    assert list(differences(signature_of("(a, b=1, *, c=2)"), signature_of(new))) == expected


@each_release
def test_every_call_still_fits_its_signature(release):
    breaks = []
    for name, text in stored(release, "signatures").items():
        # A property has no signature, and only has to be found.
        found = pkgutil.resolve_name(name)
        if text is not None:
            # The defaults of training are hyperparameters, which a release may tune.
            found = differences(signature_of(text), inspect.signature(found), same_defaults="Settings" not in name)
            breaks += [f"{name}: {difference}" for difference in found]
    assert not breaks


@each_release
def test_every_flag_still_parses(release):
    parser = build_parser()
    for command, flags in stored(release, "flags").items():
        switches = [flag for flag in flags["switches"].split() if flag not in ("-h", "--help")]
        lines = [["shady-lanes", flag, VALUES.get(flag, "1")] for flag in flags["options"].split()]
        # A switch may also stand before the game, and must not take it as its value.
        lines += [line for flag in switches for line in (["shady-lanes", flag], [flag, "shady-lanes"])]
        for line in lines:
            assert parser.parse_args([command, *line]).game == "shady-lanes", line
    assert parser.parse_args(["evaluate", "shady-lanes", "--agents", "ppo", "greedy"]).game == "shady-lanes"
    assert parser.parse_args(["train", "shady-lanes", "--resume", "--out", "folder"]).out == "folder"
