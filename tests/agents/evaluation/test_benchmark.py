"""`benchmark`, `Scores`, their files and their tables."""

import json
import pickle
import re
import shutil
import subprocess
from dataclasses import replace
from statistics import fmean
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import stats

from helpers import DATA, INDEFATIGABLE, LANES
from solitaire_agents import Report, Scores, benchmark, compare, evaluate, load_agent, reference_curves, table
from solitaire_agents.common.run_info import read_run
from solitaire_agents.evaluation.benchmark_tasks import BENCHMARK_TASKS as TASKS
from solitaire_agents.evaluation.benchmark_tasks import score_margin
from solitaire_agents.evaluation.reference import reference_results
from solitaire_agents.evaluation.scores import result_of, search_scores

EASY = "ShadyLanesEasy-v0"


@pytest.fixture(scope="module")
def scores():
    seeds = [load_agent("random", LANES, seed) for seed in (0, 1)]
    return benchmark(dict.fromkeys(TASKS, "greedy") | {EASY: seeds}, games=6)


@pytest.fixture
def saved(scores, tmp_path):
    scores.save(tmp_path / "mine.json")
    return tmp_path / "mine.json"


def test_the_score_is_the_mean_over_tasks_between_random_and_search(scores):
    assert [len(scores.reports[task]) for task in TASKS] == [2, 1, 1, 1, 1, 1]
    cards = evaluate("greedy", LANES, games=6).mean_cards
    assert scores.task_scores[LANES] == pytest.approx((cards - TASKS[LANES].random) / (23.7 - TASKS[LANES].random))
    wins = fmean(report.win_rate for report in scores.reports[EASY])
    assert scores.task_scores[EASY] == pytest.approx((wins - 0.191) / (TASKS[EASY].search - 0.191))
    assert scores.score == pytest.approx(fmean(scores.task_scores.values()))
    assert scores.interval[0] < scores.score < scores.interval[1]


def test_the_anchors_are_the_reference_rows():
    rows = {row.name: row for row in reference_results()}
    assert rows["random"].results == {task: [pytest.approx(TASKS[task].random)] for task in TASKS}
    assert rows["random"].score == pytest.approx(0)
    # Version 1 froze the cards of `search` at one decimal, and its games give three.
    assert (TASKS["ShadyLanes-v0"].search, rows["search"].results["ShadyLanes-v0"]) == (23.7, [23.675])
    for task in TASKS.keys() - {"ShadyLanes-v0"}:
        assert rows["search"].results[task] == [pytest.approx(TASKS[task].search)]
    assert f"{rows['search'].score:.3f}" == "1.000"


def test_random_still_has_the_results_that_score_zero():
    assert benchmark({EASY: "random"}).task_scores == {EASY: pytest.approx(0)}


def test_the_interval_covers_the_luck_of_the_seeds_and_of_the_deals():
    generator = np.random.default_rng(0)
    deals = generator.normal(size=(1, 50))
    low, high = stats.ttest_1samp(deals[0], 0).confidence_interval()
    assert score_margin({"a": deals, "b": deals}) == pytest.approx((high - low) / 2)

    def covers():
        seeds, deals = generator.normal(0, 0.2, (3, 1)), generator.normal(size=(1, 40))
        scores = {task: seeds + deals + generator.normal(size=(3, 40)) for task in "abc"}
        return abs(np.mean(list(scores.values()))) < score_margin(scores)

    assert 0.94 < fmean(covers() for _ in range(400)) < 1


def test_an_agent_cannot_read_the_deals_number():
    seen = set()

    def peek(game):
        seen.add(game.deal)
        return load_agent("greedy", LANES).act(game)

    benchmark({EASY: peek}, games=2)
    assert seen == {None}


def test_the_benchmark_resumes_from_its_folder(tmp_path, capsys):
    benchmark({EASY: "greedy"}, games=2, out=tmp_path / "games")
    assert benchmark({EASY: "greedy"}, games=4, out=tmp_path / "games") == benchmark({EASY: "greedy"}, games=4)
    assert "took 2 of 4 rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("agents", "options", "cause"),
    [
        ({}, {}, "empty"),
        ({EASY: []}, {}, "at least one agent"),
        ({EASY: "greedy", "shady-lanes-easy": "random"}, {}, "given once"),
        ({"Klondike-v0": "greedy"}, {}, "unknown game"),
        ("no-such-agent", {}, "there is no agent"),
        (["greedy", "random"], {}, "not seeds of one method"),
        ("greedy", {"track": "billion"}, "track must be"),
        ("greedy", {"games": 1001}, "games must be from 2 to 1,000"),
    ],
)
def test_bad_arguments_are_refused(agents, options, cause):
    with pytest.raises(ValueError, match=cause):
        benchmark(agents, **options)


def test_saved_scores_load_equal_and_carry_both_versions(scores, saved):
    assert Scores.load(saved) == scores
    stored = json.loads(saved.read_text())
    assert (stored["format"], stored["benchmark"], stored["score"]) == (2, 1, scores.score)
    saved.write_text(json.dumps(stored, indent=2, sort_keys=True), encoding="utf-16")
    assert Scores.load(saved) == scores


def third(stored):
    return stored["tasks"][LANES][0]["games"][2]


def drop_a_game(stored):
    report = stored["tasks"][LANES][0]
    del report["games"][2]
    report["mean_cards"] = fmean(game["cards"] for game in report["games"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda stored: third(stored).update(cards=60), "ShadyLanes-v0, report 1: deal 3: cards cannot be 60"),
        (lambda stored: third(stored).update(won=True), "deal 3: won cannot be True"),
        (lambda stored: third(stored).update(moves=""), "deal 3: cards cannot be"),
        (lambda stored: third(stored).update(moves="w-f " * third(stored)["cards"]), "deal 3: w-f is illegal"),
        (lambda stored: third(stored).update(moves=7), "deal 3: .*7"),
        (lambda stored: third(stored).pop("moves"), "deal 3: it has no 'moves'"),
        (lambda stored: stored.update(tasks=[]), "mine.json: "),
        (lambda stored: stored["tasks"][EASY][1].update(games=[]), "report 2: "),
        (lambda stored: stored["tasks"][EASY][1].update(win_rate=1.0), "report 2: win_rate cannot be 1.0"),
        (lambda stored: stored["tasks"][EASY][1].update(fair=False), "not of fair play"),
        (drop_a_game, "must hold deals 1 to 6"),
        (lambda stored: stored.update(score=0.9), "score cannot be 0.9"),
        (lambda stored: stored.update(interval=[0.8, 0.9]), "interval cannot be"),
        (lambda stored: stored["tasks"].pop(EASY), "score cannot be"),
        (lambda stored: stored.update(benchmark=2), "benchmark version 2"),
        (lambda stored: stored.update(format=3), "newer than this release"),
        (lambda stored: stored.pop("name"), "name must be a string"),
        (dict.clear, "not a file of scores"),
    ],
)
def test_a_file_whose_figures_its_moves_do_not_give_is_refused(saved, change, cause):
    stored = json.loads(saved.read_text())
    change(stored)
    saved.write_text(json.dumps(stored))
    with pytest.raises(ValueError, match=cause):
        Scores.load(saved)


@pytest.mark.parametrize("task", TASKS)
def test_each_reference_result_of_the_million_track_has_its_curve(task):
    ends = {(row["method"], row["seed"]): row["steps"] for row in reference_curves(task)}
    million = [row for row in reference_results() if row.track == "million"]
    assert ends == {(row.name, seed): 1_000_000 for row in million for seed in range(len(row.results.get(task, ())))}
    assert ends


def test_an_agent_for_one_game_leaves_the_other_out_and_has_no_score(capsys):
    scores = benchmark("value", games=2)
    assert "Indefatigable-v0 is left out, so there is no score" in capsys.readouterr().err
    assert (scores.name, len(scores.reports), scores.score, scores.interval) == ("value", 5, None, None)
    with pytest.raises(ValueError, match="no value weights"):
        benchmark({INDEFATIGABLE: "value"})


def test_scores_take_no_report_that_saw_the_stock():
    report = evaluate(lambda game: game.legal_moves()[0], EASY, games=2, fair=False)
    with pytest.raises(ValueError, match="not of fair play"):
        Scores("mine", "open", {EASY: [report]})


def copy_run(folder, seed=0, settings=None, **record):
    """Make a finished run in `folder` from a stored one, with changes to its record."""
    shutil.copytree(DATA / "release-3" / "finished-run", folder)
    stored = read_run(folder)
    stored["options"]["head_start"] = 8
    stored["settings"] |= {"seed": seed} | (settings or {})
    (folder / "run.json").write_text(json.dumps(stored | {"format": 3, "moves": 1000, "prior_moves": 0} | record))
    return folder


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"moves": 1_000_000}, None),
        ({"moves": 1_000_001}, "has 1,000,001 moves"),
        ({"moves": 600_000, "prior_moves": 600_000}, "has 1,200,000 moves"),
        ({"moves": None}, "did not count all its moves"),
        ({"prior_moves": None}, "whose moves of training are not known"),
    ],
)
def test_the_track_follows_from_the_runs_record(tmp_path, record, reason):
    run = {EASY: copy_run(tmp_path / "run", **record)}
    scores = benchmark(run, games=2)
    assert (scores.track, scores.claimed) == ("open" if reason else "million", False)
    if reason:
        with pytest.warns(UserWarning, match=reason):
            assert benchmark(run, games=2, track="million").track == "open"


@pytest.mark.parametrize("agent", ["ppo", "value"])
def test_a_shipped_network_is_not_of_the_million_track(agent):
    with pytest.warns(UserWarning, match='the track is "open"'):
        assert benchmark({EASY: agent}, track="million", games=2).track == "open"


def test_a_run_that_searches_is_not_of_the_million_track(tmp_path):
    scores = benchmark({EASY: copy_run(tmp_path / "run")}, games=2, simulations=2)
    assert scores.track == "open"
    assert "2 simulations" in repr(scores)


def test_the_track_of_an_agent_with_no_record_is_shown_as_claimed(tmp_path):
    assert benchmark({EASY: "greedy"}, games=2).track == "open"
    benchmark({EASY: "greedy"}, games=2, track="million").save(tmp_path / "mine.json")
    scores = Scores.load(tmp_path / "mine.json")
    assert (scores.track, scores.claimed) == ("million", True)
    assert "greedy (million as claimed, 1 seed" in scores.to_markdown()


@pytest.mark.parametrize("as_list", [False, True], ids=["folder", "list"])
@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"finished": False, "steps_done": 4}, "[Ff]inish"), ({"settings": {"learning_rate": 0.5}}, "learning_rate")],
)
def test_unfinished_or_unlike_seeds_are_refused(tmp_path, as_list, changes, cause):
    runs = [copy_run(tmp_path / "seed0"), copy_run(tmp_path / "seed1", seed=1, **changes)]
    with pytest.raises(ValueError, match=cause):
        benchmark({EASY: runs if as_list else tmp_path}, games=2)


def test_a_copied_seed_counts_once(tmp_path):
    runs = [copy_run(tmp_path / name) for name in ("seed0", "seed0_old", "seed1")]
    for seeds in (tmp_path, runs, ["greedy", "greedy"]):
        assert len(benchmark({EASY: seeds}, games=2).reports[EASY]) == 1


def test_a_name_that_is_both_shipped_and_a_folder_of_seeds_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_run(tmp_path / "ppo" / "seed0")
    for agents in ("ppo", {EASY: "ppo"}):
        with pytest.raises(ValueError, match=r"\./ppo"):
            benchmark(agents, games=2)
    assert benchmark({EASY: "./ppo"}, games=2).name == "ppo/seed0"


def test_scores_of_format_1_open_as_fair_and_their_track_as_claimed(tmp_path):
    stored = json.loads((DATA / "release-3" / "scores.json").read_text()) | {"track": "million"}
    seeds = stored["tasks"][EASY]
    seeds[0].update(agent="network")
    stored["tasks"][INDEFATIGABLE][0].update(agent="network")
    seeds.append(seeds[0])
    (tmp_path / "old.json").write_text(json.dumps(stored))
    scores = Scores.load(tmp_path / "old.json")
    assert scores.task_scores == pytest.approx(stored["task_scores"])
    assert [(report.agent, report.fair) for report in scores.reports[EASY]] == [("network", True)]
    assert "mine (million as claimed, 1 seed, deals 1 to 3)" in scores.to_markdown()
    scores.save(tmp_path / "new.json")
    assert Scores.load(tmp_path / "new.json") == scores

    del vars(scores)["claimed"], scores.reports[EASY][0].settings["fair"]
    assert pickle.loads(pickle.dumps(scores)) == Scores.load(tmp_path / "old.json")


def test_each_task_has_an_interval_over_its_deals_and_seeds(scores):
    row = result_of(scores)
    (lanes,) = scores.reports[LANES]
    (indefatigable,) = scores.reports[INDEFATIGABLE]
    assert row.task_interval(LANES) == pytest.approx(lanes.cards_interval)
    assert row.task_interval(INDEFATIGABLE) == pytest.approx(indefatigable.win_interval)
    for cell in (lanes.summary()["mean cards"], indefatigable.summary()["won"]):
        assert cell in scores.to_markdown(reference=False)
    for task, (low, high) in scores.task_intervals.items():
        assert low - 1e-9 < scores.task_scores[task] < high

    def width(*win_rates):
        low, high = row._replace(deals=1000, results={EASY: win_rates}).task_interval(EASY)
        return high - low

    assert width(0.5) == pytest.approx(width(0.5, 0.5, 0.5))
    assert width(0.4, 0.5, 0.6) == pytest.approx(np.hypot(width(0.5), 2 * stats.t.ppf(0.975, 2) * 0.1 / 3**0.5))


def test_tables_have_the_reference_rows_and_say_when_deals_are_missing(scores):
    for text in (scores.to_markdown(), scores.to_latex(), repr(scores), scores._repr_html_()):
        for part in ("my method", "open, 1 to 2 seeds, deals 1 to 6", f"{scores.score:.3f}", "search"):
            assert part in text
    lines = scores.to_markdown(replace(scores, name="other"), reference=False).splitlines()
    assert [line.split()[1] for line in lines[2:]] == ["my", "other"]


NASTY = "[a]_b|c\n<i>&$x$ --\\input{y}%"


def test_names_stay_text_in_every_table(scores):
    for shown in (replace(scores, name=NASTY).table(), table([evaluate("greedy", LANES, games=2, name=NASTY)])):
        page = ElementTree.fromstring(MarkdownIt("js-default").render(shown.to_markdown()))
        for markup in (page, ElementTree.fromstring(shown.to_html())):
            assert markup.find(".//td").text.startswith(NASTY.replace("\n", " "))
        assert r"\textless{}i\textgreater{}\&\$x\$ -{}-\textbackslash{}input\{y\}\%" in shown.to_latex()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_tables_compile_and_fit_an_articles_page(scores, tmp_path):
    names = [NASTY, "runs/a_very_long_folder/with_many/parts_in_it"]
    tables = [
        scores.table(*(replace(scores, name=name) for name in names)),
        table([evaluate("ppo", "ShadyLanesPySol-v0", [*range(1, 9), 20_001], name=name) for name in names]),
        compare(scores, scores).table(),
    ]
    boxes = "".join(
        rf"\setbox0\hbox{{{shown.to_latex()}}}\typeout{{WIDTH \the\wd0}}\noindent\box0\par " for shown in tables
    )
    (tmp_path / "paper.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{boxes}\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    widths = [float(width) for width in re.findall(r"WIDTH ([\d.]+)pt", log)]
    assert len(widths) == len(tables)
    assert max(widths) <= 345
    assert "Overfull" not in log


def test_two_scores_are_compared_deal_by_deal_and_on_each_task():
    greedy = benchmark("greedy", games=6)
    random = benchmark("random", games=6)
    result = compare(greedy, random)

    def by_deal(method):
        return np.mean([task.score(task.results(method.reports[name])[0]) for name, task in TASKS.items()], axis=0)

    expected = stats.ttest_rel(by_deal(greedy), by_deal(random))
    assert result.difference == pytest.approx(greedy.score - random.score)
    assert (*result.interval, result.p_value) == pytest.approx((*expected.confidence_interval(), expected.pvalue))
    assert result.tasks[LANES] == compare(greedy.reports[LANES][0], random.reports[LANES][0])
    assert repr(result).startswith("greedy minus random\n")
    assert len(result.table().splitlines()) == 8

    partial = compare(replace(greedy, reports={EASY: greedy.reports[EASY]}), random)
    assert (partial.difference, list(partial.tasks)) == (None, [EASY])
    with pytest.raises(TypeError, match="only with Scores"):
        compare(greedy, random.reports[EASY][0])
    with pytest.raises(ValueError, match="same deals"):
        compare(greedy, benchmark({EASY: "random"}, games=2))


def test_the_spread_of_seeds_widens_a_comparison_of_scores(scores):
    def with_easy_wins(*counts):
        report = scores.reports[EASY][0]
        seeds = []
        for count in counts:
            games = [replace(game, won=game.deal <= count, cards=count) for game in report.games]
            seeds.append(Report(report.settings, games))
        return replace(scores, reports=scores.reports | {EASY: seeds})

    steady = compare(with_easy_wins(3), with_easy_wins(0))
    varied = compare(with_easy_wins(1, 5), with_easy_wins(0))
    assert varied.difference == pytest.approx(steady.difference)
    assert varied.interval[0] < steady.interval[0]
    assert varied.p_value > steady.p_value
    assert varied.tasks[EASY].first_seeds == 2


@pytest.mark.slow
def test_the_shipped_games_of_search_give_the_anchors_and_its_reference_row():
    scores = search_scores()
    assert scores.games == 1000
    rounding = 0.05 / (23.7 - 8.6)  # The anchor in cards has one decimal.
    assert scores.task_scores == {
        task: pytest.approx(1, abs=rounding if task == "ShadyLanes-v0" else 1e-9) for task in TASKS
    }
    (shipped,) = (row for row in reference_results() if row.name == "search")
    assert result_of(scores).cells() == shipped.cells()
