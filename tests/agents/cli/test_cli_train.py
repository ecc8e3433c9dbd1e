"""`solitaire train`."""

import pytest


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train", "name a game"),
        ("train klondike", "unknown game 'klondike'"),
        ("train shady-lanes --redeals 1", "has no redeal"),
        ("train shady-lanes --device cuda:99", "cannot be used"),
        ("train shady-lanes --overwrite", "goes with --out"),
        ("train shady-lanes --workers 2", "goes with --seeds"),
        ("train --resume here --out there", "its own folder"),
        ("train --resume nowhere", "no run in nowhere"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_status(refused, line, cause):
    assert cause in refused(line)
