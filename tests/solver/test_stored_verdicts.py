"""`optimal` in files and pickles. Before it existed, every proof came with the most cards."""

import pickle
import shutil

import pytest

from helpers import DATA, INDEFATIGABLE, LANES
from solitaire_agents import solve_deals
from solitaire_env import Solution


@pytest.mark.parametrize("release", ["format-1", "format-2", "release-3"])
def test_verdicts_that_a_release_stored_as_unwinnable_are_optimal(release, tmp_path):
    path = shutil.copy(DATA / release / "verdicts.csv", tmp_path)
    from_file = solve_deals(INDEFATIGABLE, range(291, 294), max_nodes=100_000, out=path, progress=False)
    from_pickle = pickle.loads((DATA / release / "pickles" / "survey.pickle").read_bytes())
    for survey in (from_file, from_pickle):
        assert all(verdict.optimal for verdict in survey.verdicts)
    assert from_file.count("unwinnable") == 1


@pytest.mark.parametrize(("status", "optimal"), [("unwinnable", True), ("unknown", False)])
def test_a_solution_that_was_pickled_without_optimal_gets_it(status, optimal):
    stored = Solution.__new__(Solution)
    vars(stored).update(status=status, moves=["draw"], cards=7, nodes=9)
    assert pickle.loads(pickle.dumps(stored)) == Solution(status, ["draw"], 7, 9, optimal)


def test_a_loss_that_the_bound_proved_is_not_optimal_in_a_file_or_a_pickle(tmp_path):
    solved, resumed = (
        solve_deals(LANES, [1], max_nodes=3000, out=tmp_path / "verdicts.csv", progress=False) for _ in range(2)
    )
    for survey in (solved, resumed, pickle.loads(pickle.dumps(solved))):
        [verdict] = survey.verdicts
        assert (verdict.status, verdict.optimal) == ("unwinnable", False)
