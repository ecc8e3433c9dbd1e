"""A report: its figures, its files, and how it shows itself."""

import csv
import json
import pickle
import shutil
import tracemalloc
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from helpers import DATA, INDEFATIGABLE, LANES
from solitaire_agents import Report, compare, evaluate, solve_deals, table

NASTY = "_<b>$x^$</b> & co"


def as_stored_by(release, row):
    later_columns = ["fair", "no_repeat", "temperature", "simulations"]
    if release == 1:
        later_columns += ["truncated", "head_start"]
    return {column: cell for column, cell in row.items() if column not in later_columns} | {"format": release}


def test_a_report_holds_games_that_replay_to_their_results():
    report = evaluate("greedy", INDEFATIGABLE, range(290, 310))
    ends = [report.replay(game.deal) for game in report.games]
    assert [(end.won, end.cards) for end in ends] == [(game.won, game.cards) for game in report.games]
    assert (report.win_rate, report.mean_cards) == (sum(e.won for e in ends) / 20, sum(e.cards for e in ends) / 20)
    assert [game.deal for game in report.games if not game.winnable] == [292, 307]
    assert report.to_dataframe()["cards"].tolist() == [end.cards for end in ends]


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_a_saved_report_comes_back_whole(tmp_path, suffix):
    report = evaluate("random", INDEFATIGABLE, [10**20 - 1, 2], redeals=None, name='=1+1, "é"')
    report.save(tmp_path / f"report.{suffix}")
    assert Report.load(tmp_path / f"report.{suffix}") == report


def test_a_name_is_no_formula_in_a_csv(tmp_path):
    evaluate("random", LANES, games=1, name="=cmd()", out=tmp_path / "games.csv")
    with (tmp_path / "games.csv").open() as file:
        assert next(csv.DictReader(file))["agent"] == "'=cmd()"


@pytest.mark.parametrize("index", [True, False])
def test_a_dataframes_csv_loads_whole(tmp_path, index):
    report = evaluate("greedy", LANES, [*range(1, 9), 10**20 - 1], rules="pysol", name="'tis mine")
    assert {game.winnable for game in report.games} >= {None, True}
    report.to_dataframe().to_csv(tmp_path / "frame.csv", index=index)
    assert Report.load(tmp_path / "frame.csv") == report


def test_a_file_that_another_program_wrote_again_gives_the_same_report(tmp_path):
    report, path = evaluate("greedy", INDEFATIGABLE, [1, 2]), tmp_path / "games.jsonl"
    report.save(path)
    lines = path.read_text().replace('"redeal"', '" Redeal"').splitlines(keepends=True)
    path.write_text("".join(json.dumps(json.loads(line, parse_int=float)) + "\n" for line in lines))
    assert Report.load(path) == report
    for second, cause in ((lines[0], "deal 1 comes twice"), (lines[1].replace("greedy", "me"), "agent is 'me'")):
        path.write_text(lines[0] + second)
        with pytest.raises(ValueError, match=f"line 2: {cause}"):
            Report.load(path)


def test_a_game_longer_than_the_csv_modules_limit_comes_back(tmp_path):
    limit = csv.field_size_limit()
    options = {"max_episode_steps": 25_000, "no_repeat": False, "out": tmp_path / "r.csv"}
    report = evaluate(lambda game: game.legal_actions()[0], INDEFATIGABLE, range(1, 4), **options)
    assert max(len(" ".join(game.moves)) for game in report.games) > limit
    assert (Report.load(tmp_path / "r.csv"), csv.field_size_limit()) == (report, limit)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"cards": 999}, "cards cannot be 999"),
        ({"cards": 17}, "its moves bring 16 home"),
        ({"won": True}, "is not won"),
        ({"moves": ["t1-t1"]}, "t1-t1 is illegal"),
        ({"illegal": -1}, "do not fit"),
        ({"max_steps": 3}, "do not fit"),
        ({"truncated": True}, "truncated cannot be"),
        ({"rules": "easy"}, "rules must be"),
        ({"head_start": 40}, "head_start must be"),
        ({"deals": "lucky"}, "deals must be"),
    ],
)
def test_an_edited_row_is_refused_with_its_line(tmp_path, edit, cause):
    path = tmp_path / "games.jsonl"
    evaluate("greedy", INDEFATIGABLE, [1, 2], out=path)
    first, second = path.read_text().splitlines()
    path.write_text(f"{first}\n{json.dumps(json.loads(second) | edit)}\n")
    for read in (Report.load, lambda out: evaluate("greedy", INDEFATIGABLE, [1, 2], out=out)):
        with pytest.raises(ValueError, match=f"line 2: .*{cause}"):
            read(path)


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_format_1_opens_and_resumes_as_the_same_games(tmp_path, suffix, capsys):
    path = shutil.copy(DATA / "format-1" / f"report.{suffix}", tmp_path)
    assert Report.load(path) == evaluate("greedy", INDEFATIGABLE, [1, 2])
    longer = evaluate("greedy", INDEFATIGABLE, [1, 2, 3], out=path)
    assert "took 2 of 3 rows" in capsys.readouterr().err
    assert Report.load(path) == longer == evaluate("greedy", INDEFATIGABLE, [1, 2, 3])


def test_truncated_is_worked_out_for_old_files_and_pickles(tmp_path):
    # Deal 1 is lost on its 18th move, and deal 2 goes on.
    report = evaluate("greedy", INDEFATIGABLE, [1, 2], max_episode_steps=18)
    assert [(len(game.moves), game.truncated) for game in report.games] == [(18, False), (18, True)]
    old = [as_stored_by(1, row) for row in report.rows()]
    (tmp_path / "old.json").write_text(json.dumps({"format": 1, "rows": old}, indent=2))
    assert Report.load(tmp_path / "old.json") == report
    stripped = pickle.loads(pickle.dumps(report))
    del stripped.settings["head_start"], vars(stripped.games[1])["truncated"]
    assert pickle.loads(pickle.dumps(stripped)) == report


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_loading_takes_little_more_memory_than_the_report(tmp_path, suffix):
    one = evaluate("greedy", LANES, [1])
    Report(one.settings, [replace(one.games[0], deal=deal) for deal in range(1, 501)]).save(tmp_path / f"r.{suffix}")
    Report.load(tmp_path / f"r.{suffix}")
    tracemalloc.start()
    Report.load(tmp_path / f"r.{suffix}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 500 * 8 * len(one.games[0].moves)  # Twice the pointers to the moves.


def test_a_table_tells_agents_and_rules_apart():
    reports = [evaluate("random", LANES, [1], seed=seed) for seed in (0, 1, 1)]
    names = [line.split("  ")[0] for line in table(reports).splitlines()[1:]]
    assert names == ["random (seed 0)", "random (2)", "random (3)"]
    assert "head start 3" in table([reports[0], evaluate("random", LANES, [1], head_start=3)])
    assert pickle.loads(pickle.dumps(table(reports))) == table(reports)


def test_everything_shows_as_a_table_in_which_names_stay_text():
    reports = [evaluate("random", LANES, games=3, seed=seed, name=NASTY) for seed in range(2)]
    greedy = evaluate("greedy", LANES, games=3)
    for shown in (reports[0], table([greedy, reports[0]]), compare(reports[0], greedy), compare(reports, greedy)):
        page = ElementTree.fromstring(shown._repr_html_())
        assert (page.tag, page.find(".//b"), NASTY in "".join(page.itertext())) == ("table", None, True)
    assert [cell.text.strip() for cell in ElementTree.fromstring(greedy._repr_html_()).iter("td")] == [
        *greedy.summary().values()
    ]


def test_a_plot_has_each_agent_and_the_solver_on_the_same_deals():
    first, second = (
        evaluate(name, INDEFATIGABLE, range(290, 300), name=label)
        for name, label in [("greedy", NASTY), ("random", None)]
    )
    figure = first.plot(second)
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == [NASTY, "random", "solver"]
    assert [line.get_ydata()[-1] for line in figure.axes[1].lines] == [first.win_rate, second.win_rate, 0.9]
    assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="differ in game"):
        first.plot(evaluate("random", LANES, [1]))
    with pytest.raises(ValueError, match="the survey is of"):
        first.plot(solver=solve_deals(INDEFATIGABLE, [1], redeals=0))
    unsolved = evaluate("random", LANES, [20_001])
    assert len(unsolved.plot().axes[1].lines) == 1
    with pytest.raises(ValueError, match="no verdicts are shipped"):
        unsolved.plot(solver=True)


def test_of_winnable_is_an_upper_bound_while_deals_are_undecided():
    report = evaluate("greedy", INDEFATIGABLE, range(290, 300))
    assert (report.wins, report.winnable, report.undecided) == (4, 9, 0)
    assert report.summary()["of winnable"] == "44.4% (13.7 to 78.8)"
    games = [replace(game, winnable=None) if game.deal == 292 else game for game in report.games]
    assert Report(report.settings, games).summary()["of winnable"] == "at most 44.4% (4 of 9)"


@pytest.mark.parametrize(
    ("agent", "version", "fair", "no_repeat", "label"),
    [
        ("greedy", "seed 0", True, True, "greedy"),
        ("mlp/seed0", "weights 0123456789ab", True, True, "mlp/seed0"),
        ("search", "seed 0, value look-ahead 366916063e1e", True, True, "search"),
        ("search", "seed 3, 20 rollouts", True, True, "search"),
        ("mine", "seed 0, no_repeat, fair", True, True, "mine"),
        ("mine", "seed 0, fair", True, False, "mine (loops allowed)"),
        ("mine", "seed 0, no_repeat", None, True, "mine (stock may have been seen)"),
        ("mine", "fairly good", None, None, "mine (stock may have been seen)"),
    ],
)
def test_an_older_report_says_how_it_was_played(tmp_path, agent, version, fair, no_repeat, label):
    (row,) = evaluate("greedy", LANES, [1]).rows()
    row = as_stored_by(2, row | {"agent": agent, "version": version})
    (tmp_path / "old.jsonl").write_text(json.dumps(row) + "\n")
    report = Report.load(tmp_path / "old.jsonl")
    assert (report.fair, report.settings["no_repeat"], report.summary()["agent"]) == (fair, no_repeat, label)
    assert report.settings["version"] == version

    report.save(tmp_path / "new.csv")
    assert Report.load(tmp_path / "new.csv") == report
    stripped = pickle.loads(pickle.dumps(report))
    for column in ("fair", "no_repeat", "temperature", "simulations"):
        del stripped.settings[column]
    assert pickle.loads(pickle.dumps(stripped)) == report


def test_a_seeds_file_resumes_under_its_longer_name(tmp_path, capsys):
    evaluate("greedy", LANES, [1], name="seed0", out=tmp_path / "games.csv")
    evaluate("greedy", LANES, [1, 2], name="mlp/seed0", out=tmp_path / "games.csv")
    assert "took 1 of 2 rows" in capsys.readouterr().err
    assert Report.load(tmp_path / "games.csv").agent == "mlp/seed0"


@pytest.mark.parametrize("name", ["007", "1e3", "nan", "1,000"])
def test_a_name_that_looks_like_a_number_stays_as_it_is(name):
    shown = table([evaluate("greedy", LANES, [1], name=name)])
    for text in (shown, shown.to_markdown(), shown.to_latex(), shown.to_html()):
        assert name in text
