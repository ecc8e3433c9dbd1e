import json
import shutil
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from scipy import stats

from helpers import INDEFATIGABLE, LANES
from solitaire_agents import Scores, benchmark, evaluate, load_agent, reference_curves, table
from solitaire_agents.cli import main
from solitaire_agents.evaluation.benchmark_tasks import TASKS, score_margin
from solitaire_agents.evaluation.reference import reference_results
from solitaire_agents.shipped import WEIGHTS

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
    for name, score in (("random", 0), ("search", 1)):
        assert rows[name].results == {task: [pytest.approx(getattr(TASKS[task], name))] for task in TASKS}
        assert rows[name].score == pytest.approx(score)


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


def test_an_agent_for_one_game_leaves_the_other_out_and_has_no_score():
    with pytest.warns(UserWarning, match="Indefatigable-v0 is left out, so there is no score"):
        scores = benchmark("value", games=2)
    assert (scores.name, len(scores.reports), scores.score, scores.interval) == ("value", 5, None, None)
    with pytest.raises(ValueError, match="no value weights"):
        benchmark({INDEFATIGABLE: "value"})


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


def test_runs_that_are_unlike_or_beyond_a_million_get_a_warning(tmp_path):
    for seed, stem in enumerate(("ladder", "winnable")):
        (tmp_path / f"seed{seed}").mkdir()
        for suffix, name in ((".json", "run.json"), (".safetensors", "policy.safetensors")):
            shutil.copy(WEIGHTS / f"ppo-shady-lanes-standard-{stem}{suffix}", tmp_path / f"seed{seed}" / name)
    with pytest.warns(UserWarning, match=".") as caught:
        assert len(benchmark({EASY: tmp_path}, track="million", games=2).reports[EASY]) == 2
    said = " ".join(str(each.message) for each in caught)
    assert "not seeds of one method" in said
    assert "seed0 trained for 24,000,000 steps" in said


@pytest.mark.parametrize(
    ("agents", "options", "cause"),
    [
        ({}, {}, "empty"),
        ({EASY: []}, {}, "at least one agent"),
        ({EASY: "greedy", "shady-lanes-easy": "random"}, {}, "given once"),
        ({"Klondike-v0": "greedy"}, {}, "unknown game"),
        ("no-such-agent", {}, "there is no agent"),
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
    assert (stored["format"], stored["benchmark"], stored["score"]) == (1, 1, scores.score)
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
        (lambda stored: third(stored).update(cards=60), "ShadyLanes-v0, report 1, deal 3: cards cannot be 60"),
        (lambda stored: third(stored).update(won=True), "deal 3: won cannot be True"),
        (lambda stored: third(stored).update(moves=""), "deal 3: cards cannot be"),
        (lambda stored: third(stored).update(moves="w-f " * third(stored)["cards"]), "deal 3: w-f is illegal"),
        (lambda stored: third(stored).update(moves=7), "deal 3: moves cannot be 7"),
        (lambda stored: stored["tasks"][EASY][1].update(win_rate=1.0), "report 2: win_rate cannot be 1.0"),
        (drop_a_game, "must hold deals 1 to 6"),
        (lambda stored: stored.update(score=0.9), "score cannot be 0.9"),
        (lambda stored: stored.update(interval=[0.8, 0.9]), "interval cannot be"),
        (lambda stored: stored["tasks"].pop(EASY), "score cannot be"),
        (lambda stored: stored.update(benchmark=2), "benchmark version 2"),
        (lambda stored: stored.update(format=2), "newer than this release"),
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


def test_tables_have_the_reference_rows_and_say_when_deals_are_missing(scores):
    for text in (scores.to_markdown(), scores.to_latex(), repr(scores), scores._repr_html_()):
        assert all(part in text for part in ("my method (deals 1 to 6)", "1 to 2", f"{scores.score:.3f} (", "search"))
    lines = scores.to_markdown(replace(scores, name="other"), reference=False).splitlines()
    assert [line.split()[1] for line in lines[2:]] == ["my", "other"]


def test_names_stay_text_in_every_table(scores):
    name = "[a]_b|c\n<i>&$x$ --\\input{y}%"
    named = replace(scores, name=name)
    report = evaluate("greedy", LANES, games=2, name=name)
    for each in (named, table([report])):
        assert r"| \[a\]\_b\|c &lt;i&gt;&amp;&#36;x&#36; --\\input\{y\}% " in each.to_markdown()
        latex = r"{[}a{]}\_b\textbar{}c \textless{}i\textgreater{}\&\$x\$ -{}-\textbackslash{}input\{y\}\% "
        assert f"\n{latex}" in each.to_latex()
    assert "<i>" not in named._repr_html_()


@pytest.mark.parametrize("task", TASKS)
def test_each_reference_result_of_the_million_track_has_its_curve(task):
    ends = {(row["method"], row["seed"]): row["steps"] for row in reference_curves(task)}
    million = [row for row in reference_results() if row.track == "million"]
    assert ends == {(row.name, seed): 1_000_000 for row in million for seed in range(len(row.results.get(task, ())))}
    assert ends


def test_the_command_plays_saves_and_checks(tmp_path, capsys):
    path = str(tmp_path / "mine.json")
    words = ["shady-lanes-easy=greedy", "shady-lanes-easy=random", "--games", "3", "--name", "mine", "--save", path]
    assert main(["benchmark", *words, "--format", "latex"]) == 0
    scores = Scores.load(path)
    assert (capsys.readouterr().out.strip(), len(scores.reports[EASY])) == (scores.to_latex(), 2)
    assert main(["benchmark", "--load", path, "--format", "markdown"]) == 0
    assert capsys.readouterr().out.strip() == scores.to_markdown()
    for words in (
        [],
        ["--load", path, "--name", "x"],
        ["greedy", "--save", "mine.csv"],
        ["greedy", "indefatigable=ppo"],
    ):
        assert main(["benchmark", *words]) == 1
