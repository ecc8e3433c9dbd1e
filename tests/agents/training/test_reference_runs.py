import json
from functools import partial

import pytest

import reference_runs
from solitaire_agents import benchmark, learning_curve, reference_curves, train
from solitaire_agents.evaluation import reference
from solitaire_agents.training.log_files import read_log
from tiny_runs import TINY

EASY, HARD = "ShadyLanesEasy-v0", "ShadyLanesHard-v0"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Tiny runs: two of the Easy task that differ in their discount, and one of the Hard task."""
    parent = tmp_path_factory.mktemp("runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("solitaire_agents.training.logs.Logs._write_curve", lambda *_: None)
        for name, task, gamma in (("a", EASY, 0.9), ("b", EASY, 0.5), ("c", HARD, 0.9)):
            train(task, 256, out=parent / name, gamma=gamma, skip_forced=name == "b", **TINY)
    return parent


def drawn(axes):
    return {line.get_label().partition(" (")[0]: line for line in axes.lines}


def test_a_curve_is_drawn_over_the_reference_curves_of_its_task(runs):
    lines = drawn(learning_curve(runs / "a", reference=True, baselines=False).axes[0])
    ends = [row["win_rate"] for row in reference_curves(EASY) if (row["method"], row["steps"]) == ("ppo-mlp", 10**6)]
    assert lines["ppo-mlp"].get_ydata()[-1] == pytest.approx(sum(ends) / len(ends))
    assert "training" in lines
    for folders in ({HARD: runs / "c", EASY: [runs / "a"]}, {"mine": [runs / "c", runs / "a"]}):
        figure = learning_curve(folders, reference=True, baselines=False)
        assert [axes.get_title() for axes in figure.axes] == [EASY, HARD]
    with pytest.raises(ValueError, match=f"trained on {EASY}, not on {HARD}"):
        learning_curve({HARD: runs / "a"}, reference=True)
    with pytest.warns(UserWarning, match="skip_forced=False"):
        learning_curve(runs / "b", reference=True, baselines=False)


def test_runs_whose_settings_differ_are_not_pooled(runs):
    with pytest.warns(UserWarning, match="not seeds of one method: .*gamma is 0.9"):
        figure = learning_curve([runs / "a", runs / "b"], baselines=False)
    assert {str(runs / "a"), str(runs / "b")} <= drawn(figure.axes[-1]).keys()


def test_a_log_is_drawn_with_or_without_its_run(runs, tmp_path):
    alone = tmp_path / "progress.csv"
    alone.write_bytes((runs / "a" / "progress.csv").read_bytes())
    figures = [learning_curve(each, baselines=False) for each in (runs / "a", runs / "a" / "progress.csv", alone)]
    first, *others = (drawn(figure.axes[-1])["evaluation"].get_xydata().ravel().tolist() for figure in figures)
    assert first
    assert others == [pytest.approx(first)] * 2
    assert "ppo-mlp" in drawn(learning_curve({EASY: alone}, reference=True).axes[0])
    with pytest.raises(ValueError, match="does not say its task"):
        learning_curve(alone, reference=True)


@pytest.mark.parametrize(
    "text",
    [
        "steps,win_rate,loss\n1000,0.25,nan\n20000,,1\n",
        '\ufeffMy run\r\n Steps ;Win_Rate\r\n20.000;\r\n"1.000";0,25\r\n;\r\n',
        "steps\twin_rate\n1e3\t25%\n20,000\n",
        "steps,win_rate,mean_cards\n1000,\uff10\uff0e25,n/a\n20000,NaN,None\n",
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "log.csv").write_text(text, encoding="utf-8", newline="")
    assert read_log(tmp_path / "log.csv") == [{"steps": 1000, "win_rate": 0.25}, {"steps": 20_000}]


@pytest.mark.parametrize(
    ("text", "cause"), [("steps,won\n1,true\n", "not a training log"), ("steps,win_rate\n10,25\n", "line 2: win_rate")]
)
def test_another_kind_of_file_is_refused(tmp_path, text, cause):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        learning_curve(tmp_path / "log.csv")


def test_a_reference_run_is_shipped_and_gives_its_curve_again(tmp_path, monkeypatch, request, capsys, no_curve):
    file = tmp_path / "benchmark.json"
    file.write_text(json.dumps({"format": 1, "methods": {}}))
    monkeypatch.setattr(reference, "FILE", file)
    reference.reference_methods.cache_clear()
    request.addfinalizer(reference.reference_methods.cache_clear)
    monkeypatch.setattr(reference_runs, "BUDGET", reference_runs.BUDGET | TINY | {"steps": 256, "evaluations": 2})
    monkeypatch.setattr(reference_runs, "benchmark", partial(benchmark, games=2))

    def command(folder, *words):
        chosen = ["--method", "ppo-mlp", "--task", "shady-lanes-easy", "--seed", "0", "--workers", "1"]
        return reference_runs.main(["--out", str(tmp_path / folder), *chosen, *words])

    assert (command("first"), command("first"), command("first", "--ship")) == (0, 0, 0)
    assert capsys.readouterr().out.count("1 of 1") == 1
    assert [(row["method"], row["steps"]) for row in reference_curves(EASY)] == [("ppo-mlp", 128), ("ppo-mlp", 256)]
    assert command("again", "--check") == 0
    reference.reference_methods()["ppo-mlp"]["curves"][EASY][0][1][2] += 1
    assert command("again", "--check") == 1
