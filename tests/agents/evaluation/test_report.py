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
from solitaire_agents import Report, benchmark_verdicts, compare, evaluate, solve_deals, table

NASTY = "_<b>$x^$</b> & co"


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
    assert {game.winnable for game in report.games} == {None, True}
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
    with pytest.warns(UserWarning, match="step limit"):
        report = evaluate(
            lambda game: game.legal_actions()[0],
            INDEFATIGABLE,
            range(1, 4),
            max_episode_steps=25_000,
            out=tmp_path / "r.csv",
        )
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
    with pytest.warns(UserWarning, match="step limit"):
        report = evaluate("greedy", INDEFATIGABLE, [1, 2], max_episode_steps=18)
    assert [(len(game.moves), game.truncated) for game in report.games] == [(18, False), (18, True)]
    old = [
        {k: v for k, v in row.items() if k not in ("truncated", "head_start")} | {"format": 1} for row in report.rows()
    ]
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


def test_of_winnable_shows_its_count_and_is_not_judged_by_the_agents_own_wins():
    winnable = next(verdict.deal for verdict in benchmark_verdicts(LANES).verdicts if verdict.status == "winnable")
    assert evaluate("greedy", LANES, [winnable]).summary()["of winnable"] == "0.0% (0.0 to 79.3) of 1"
    report = evaluate("random", LANES, range(20_001, 20_011), head_start=9)
    assert (0 < report.wins < 10, report.summary()["of winnable"]) == (True, "unknown")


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
    assert [cell.text for cell in ElementTree.fromstring(greedy._repr_html_()).iter("td")] == [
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
    with pytest.warns(UserWarning, match="no verdicts are shipped"):
        assert len(evaluate("random", LANES, [20_001]).plot(solver=True).axes[1].lines) == 1
