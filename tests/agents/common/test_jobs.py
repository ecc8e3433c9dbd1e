"""Runs over many deals: workers, result files and resume."""

import operator
import os
import subprocess
import sys
import traceback

import pytest

from helpers import INDEFATIGABLE, LANES, ROOT, blocks, lines_in
from solitaire_agents import Report, evaluate, solve_deals
from solitaire_agents.common.parallel import run_job
from solitaire_agents.common.rows import read_rows, set_aside
from solitaire_agents.evaluation.intervals import share_interval
from solitaire_agents.evaluation.survey import COLUMNS, SolveJob

each_kind = pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl", "rows.json"])


@pytest.fixture
def solved(monkeypatch):
    """The deals that this process hands to the solver."""
    deals, run = [], SolveJob.run
    monkeypatch.setattr(SolveJob, "run", lambda job, chunk: deals.extend(chunk) or run(job, chunk))
    return deals


def test_the_interval_is_widened_by_the_unknowns():
    survey = solve_deals(INDEFATIGABLE, range(1, 101), redeals=0, max_nodes=330)
    won, unknown = survey.count("winnable"), survey.count("unknown")
    assert min(won, unknown, survey.count("unwinnable")) > 0
    assert survey.interval == (share_interval(won, 100)[0], share_interval(won + unknown, 100)[1])


def test_workers_write_the_same_file_as_one_process(tmp_path):
    for workers in (1, 2):
        solve_deals(INDEFATIGABLE, range(1, 1601), out=tmp_path / f"{workers}.csv", workers=workers)
    assert (tmp_path / "1.csv").read_bytes() == (tmp_path / "2.csv").read_bytes()
    assert lines_in(tmp_path / "2.csv") == 1601


@each_kind
def test_a_second_run_solves_only_what_is_missing_and_keeps_the_rest(tmp_path, name, solved):
    solve_deals(INDEFATIGABLE, [7, 3, 99], out=tmp_path / name)
    survey = solve_deals(INDEFATIGABLE, range(2, 8), out=tmp_path / name)
    assert solved == [7, 3, 99, 2, 4, 5, 6]
    assert [verdict.deal for verdict in survey.verdicts] == [2, 3, 4, 5, 6, 7]
    assert [row["deal"] for row in read_rows(tmp_path / name, COLUMNS)] == [2, 3, 4, 5, 6, 7, 99]
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
@pytest.mark.parametrize("lost_bytes", [1, 2, 3, 30, 200, "all but two"])
def test_a_row_cut_short_is_made_again(tmp_path, name, lost_bytes):
    path = tmp_path / name
    solve_deals(INDEFATIGABLE, range(1, 4), out=path)
    whole = path.read_bytes()
    kept = whole.rindex(b"\n", 0, -1) + 3 if lost_bytes == "all but two" else -lost_bytes
    path.write_bytes(whole[:kept])
    solve_deals(INDEFATIGABLE, range(1, 4), out=path)
    assert path.read_bytes() == whole


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_a_spreadsheet_saved_resumes(tmp_path, encoding, solved):
    path = tmp_path / "rows.csv"
    solve_deals(INDEFATIGABLE, range(1, 4), out=path)
    whole = path.read_text()
    path.write_bytes(
        (whole.replace(",", ";").replace("false", "FALSE").replace("\n", "\r\n") + ";;;\r\n").encode(encoding)
    )
    solve_deals(INDEFATIGABLE, range(1, 4), out=path)
    assert (path.read_text(), solved) == (whole, [1, 2, 3])


@each_kind
def test_a_file_of_other_results_is_refused_and_left_alone(tmp_path, name):
    path = tmp_path / name
    solve_deals(INDEFATIGABLE, [1], out=path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="rules='standard', not 'rows'"):
        solve_deals(INDEFATIGABLE, [2], rules="rows", out=path)
    with pytest.raises(ValueError, match="column"):
        evaluate("random", INDEFATIGABLE, [2], out=path)
    assert path.read_bytes() == before
    path.write_text("my notes")
    with pytest.raises(ValueError, match=name):
        solve_deals(INDEFATIGABLE, [2], out=path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["my notes"]


def test_a_column_that_a_user_added_is_read_past_but_never_lost(tmp_path):
    path = tmp_path / "games.csv"
    report = evaluate("random", LANES, games=1, out=path)
    path.write_text(path.read_text().replace("\n", ",remarks\n"))
    assert Report.load(path) == report
    assert evaluate("random", LANES, games=2, out=path) == Report.load(path)
    assert path.read_text().count("remarks") == 2


def test_an_evaluation_is_not_resumed_with_another_seed(tmp_path):
    first = evaluate("random", LANES, games=1, out=tmp_path / "games.csv")
    second = evaluate("random", LANES, games=2, seed=1, out=tmp_path / "games.csv")
    assert second == evaluate("random", LANES, games=2, seed=1)
    assert Report.load(tmp_path / "games.bak-1.csv") == first


@each_kind
def test_a_file_that_a_run_is_writing_is_refused_to_others(tmp_path, name):
    path, other = tmp_path / name, evaluate("random", LANES, [9])

    def intruder(game):
        for write in (other.save, lambda out: solve_deals(INDEFATIGABLE, [1], out=out)):
            with pytest.raises(ValueError, match="in use by another run"):
                write(path)
        return "draw"

    assert evaluate(intruder, LANES, [1, 2], out=path, max_episode_steps=1) == Report.load(path)
    assert [each.name for each in tmp_path.iterdir()] == [name]


def test_a_solver_row_that_cannot_be_true_is_refused(tmp_path):
    path = tmp_path / "rows.csv"
    solve_deals(INDEFATIGABLE, [292], out=path)
    path.write_text(path.read_text().replace("unwinnable", "winnable"))
    with pytest.raises(ValueError, match=r"line 2: .*is not won"):
        solve_deals(INDEFATIGABLE, [292], out=path)


class Squares:
    label = "squaring"
    chunk_size = 1

    def __init__(self, dies_at=None, stops_at=None):
        self.columns = {"deal": int, "square": int, "version": str}
        self.settings = {"version": "1"}
        self.dies_at, self.stops_at, self.ran = dies_at, stops_at, []

    def run(self, deals):
        if self.dies_at in deals:
            os._exit(1)
        if self.stops_at in deals:
            raise KeyboardInterrupt
        self.ran += deals
        return [{"deal": deal, "square": deal**2} for deal in deals]


def squares(job, out, workers=1, ray=None, **options):
    keep = operator.itemgetter("square")
    return run_job(job, range(1, 7), keep, out=out, workers=workers, ray=ray, progress=False, **options)


def test_a_dead_worker_raises_and_the_same_call_resumes(tmp_path):
    job = Squares(dies_at=5)
    with pytest.raises(RuntimeError, match="a worker process died"):
        squares(job, tmp_path / "rows.csv", workers=2)
    kept = {row["deal"] for row in read_rows(tmp_path / "rows.csv", job.columns)}
    assert len(kept) >= 3
    job = Squares()
    assert squares(job, tmp_path / "rows.csv") == [1, 4, 9, 16, 25, 36]
    assert set(job.ran) == set(range(1, 7)) - kept


@each_kind
def test_rows_that_may_not_be_reused_are_set_aside_and_never_lost(tmp_path, name, capsys):
    path = tmp_path / name
    for _ in range(3):
        job = Squares()
        squares(job, path, reusable=lambda row: False)
        assert job.ran == [1, 2, 3, 4, 5, 6]
    backups = [path.with_stem(f"rows.bak-{number}") for number in (1, 2)]
    assert [backup.read_bytes() for backup in backups] == [path.read_bytes()] * 2
    assert f"renamed to {backups[1]}" in capsys.readouterr().err
    squares(job, path, reusable=lambda row: row["version"] == "1")
    assert len(job.ran) == 6


def test_an_unfinished_json_job_is_set_aside_with_its_journal(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        squares(Squares(stops_at=4), tmp_path / "rows.json")
    squares(Squares(), tmp_path / "rows.json", reusable=lambda row: False)
    job = Squares()
    squares(job, tmp_path / "rows.bak-1.json")
    assert job.ran == [4, 5, 6]


def test_a_folder_is_set_aside_under_its_whole_name(tmp_path):
    (tmp_path / "lr0.1").mkdir()
    assert set_aside(tmp_path / "lr0.1") == tmp_path / "lr0.1.bak-1"
    assert [path.name for path in tmp_path.iterdir()] == ["lr0.1.bak-1"]


def test_workers_and_a_cluster_are_not_taken_together():
    with pytest.raises(ValueError, match="give one of them"):
        squares(Squares(), None, workers=2, ray="127.0.0.1:1")


NOTEBOOK = """
import sys
from solitaire_agents import evaluate

WHICH = -1

def last_move(game):
    return game.legal_moves()[WHICH]

one, two = (evaluate(last_move, "ShadyLanes-v0", games=4, max_episode_steps=9, workers=count) for count in (1, 2))
sys.exit(one != two)
"""


@pytest.mark.manual
def test_workers_run_a_function_from_code_that_has_no_file():
    subprocess.run([sys.executable, "-"], input=NOTEBOOK, text=True, check=True)


NOTEBOOK_GAME = """
import sys
from solitaire_agents import evaluate
from solitaire_env import register_game

register_game("FourLanes-v0", "__main__")
one, two = (evaluate(lambda game: game.legal_moves()[0], "four-lanes", games=2, workers=count) for count in (1, 2))
sys.exit(one != two)
"""


@pytest.mark.manual
def test_workers_play_a_game_from_a_script_that_has_no_main_guard(tmp_path):
    game = blocks(ROOT / "docs" / "adding-a-game.md", "python")[0]
    (tmp_path / "script.py").write_text(game + NOTEBOOK_GAME, encoding="utf-8")
    subprocess.run([sys.executable, tmp_path / "script.py"], check=True)


def test_a_worker_gets_a_local_function_and_sends_back_its_error_and_traceback():
    def broken(game):
        raise LookupError("no idea")

    with pytest.raises(LookupError, match="no idea") as caught:
        evaluate(broken, LANES, games=2, workers=2)
    assert "in broken" in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(("deals", "cause"), [([1, 2, 1], "deal 1 is listed twice"), (range(1, 10**19), "at most")])
def test_bad_deals_are_refused(deals, cause):
    with pytest.raises(ValueError, match=cause):
        solve_deals(INDEFATIGABLE, deals)
