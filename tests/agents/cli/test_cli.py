"""What all commands share: help, arguments and errors."""

import argparse
import socket

import pytest

from helpers import python
from solitaire_agents.cli import arguments


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "COMMAND"),
        ("shuffle", "invalid choice"),
        ("train shady-lanes --steps many", "not a whole number"),
        ("evaluate shady-lanes --deals 9-1", "not a list of deals"),
        ("evaluate shady-lanes --head-start 5-9", "only `train` takes"),
        ("solve indefatigable --deal #ms32000", "another shuffle"),
        ("solve indefatigable --deals ms1-40000", "another shuffle"),
        ("solve indefatigable --deals 1,000", "not a list of deals"),
        ("solve indefatigable --deals 1-2 --workers 0", "workers must be"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_status(refused, line, cause):
    assert cause in refused(line)


@pytest.mark.parametrize("name", ["", "train", "evaluate", "benchmark", "solve", "play", "watch"])
def test_help_has_an_example(solitaire, name):
    status, out, _ = solitaire(f"{name} --help")
    assert status == 0
    assert f"solitaire {name}" in out.partition("example")[2]


def test_counts_and_deals_are_read_as_typed():
    assert {arguments.count(text) for text in ("1500000", "1_500_000", "1,500,000", "1.5e6", "1.5M", "1500k")} == {
        1_500_000
    }
    assert (arguments.deals("1-3"), arguments.deals("9, 1..2")) == (range(1, 4), [9, 1, 2])


def test_deals_are_read_as_pysolfc_shows_them():
    assert {arguments.deal(text) for text in ("617", "#617", "#ms617", " MS617", "#00000000000000000617")} == {617}
    assert arguments.deals("#ms617, #00000000000123456789,#3-#4,00000000000000000009") == [617, 123456789, 3, 4, 9]
    assert (arguments.head_starts("5-9"), arguments.head_starts("7")) == ((5, 9), 7)


@pytest.mark.parametrize(
    "line",
    [
        "evaluate {} --agent random --games 1",
        "solve {} --deals 1-2",
        "solve {} --deal #ms1",
        "play {} --deal 1",
        "watch {} --deal 1 --agent greedy",
    ],
)
def test_every_command_takes_a_head_start(solitaire, line):
    status, out, _ = solitaire(line.format("indefatigable --head-start 9"))
    assert (status, "head start 9" in out) == (0, True), out


def test_without_the_extras_solve_and_play_work_and_the_rest_names_the_extra(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        out = python(
            f"""
import io, sys
sys.modules.update(dict.fromkeys(["torch", "stable_baselines3", "sb3_contrib", "ray"]))
sys.stdin, sys.stderr = io.StringIO("hint"), sys.stdout
from solitaire_agents.cli import main
lines = ["solve indefatigable --deals 1-3", "play indefatigable --deal 1", "train indefatigable",
         "solve indefatigable --deals 1-3 --ray 127.0.0.1:{unused.getsockname()[1]}"]
print([main(line.split()) for line in lines])
""",
            cwd=tmp_path,
        )
    assert out.endswith("[0, 0, 1, 1]\n")
    assert 'pip install ".[agents]"' in out
    assert 'pip install ".[ray]"' in out


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--fair=False --no_repeat false --quiet=0", (False, False, False)),
        ("--no-fair=false --allow-repeats=no --quiet True", (True, True, True)),
    ],
)
def test_a_switch_takes_a_value_as_sweep_tools_write_it(line, expected):
    parser = arguments.Parser()
    parser.add_argument("--fair", action=argparse.BooleanOptionalAction)
    parser.add_argument("--no-repeat", action="store_true", default=None)
    parser.add_argument("--allow-repeats", dest="no_repeat", action="store_false", default=None)
    parser.add_argument("--quiet", action="store_true")
    args = parser.parse_args(line.split())
    assert (args.fair, args.no_repeat, args.quiet) == expected


@pytest.mark.parametrize("text", ["1.5", "1.2345k", "1k0", "k", "1,00", "1e-3", ""])
def test_a_count_must_be_whole(text):
    with pytest.raises(argparse.ArgumentTypeError, match="not a whole number"):
        arguments.count(text)
