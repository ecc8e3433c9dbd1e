"""Learning curves, of runs and of CSV files."""

import json
import shutil

import gymnasium as gym
import numpy as np
import pytest

from helpers import DATA, INDEFATIGABLE, LANES, sample
from solitaire_agents import benchmark_verdicts, learning_curve, reference_curves
from solitaire_agents.common.run_info import CHECKPOINT, FORMAT, LOG, RUN, read_run
from solitaire_agents.networks.files import write_arrays
from solitaire_agents.training.curve_data import read_logs
from solitaire_agents.training.logs import Logs

EASY, HARD = "ShadyLanesEasy-v0", "ShadyLanesHard-v0"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(tmp_path):
    """`run(name, wins)` writes a run's folder. It plays `moves_a_step` moves a step, and evaluates 5 points higher."""

    def write(name, wins, game=LANES, options=None, moves_a_step=2, **settings):
        rows = [
            {"steps": 100 * row, "moves": moves_a_step and 100 * row * moves_a_step, "seconds": row}
            | {"win_rate": rate, "mean_cards": 50 * rate}
            | {"eval_win_rate": rate and rate + 0.05, "eval_mean_cards": 50 * rate + 1}
            for row, rate in enumerate(wins, 1)
        ]
        record = {
            "format": FORMAT,
            "game": game,
            "algorithm": "ppo",
            "options": {"head_start": 8} if options is None else options,
            "settings": {"steps": 300, "seed": 0, "eval_games": 2, "gamma": 0.9} | settings,
            "moves": rows[-1]["moves"] if rows else 0,
        }
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / RUN).write_text(json.dumps(record))
        if rows:
            write_arrays(tmp_path / name / CHECKPOINT, {}, {"history": rows})
            Logs(tmp_path / name, record).write(rows, [LOG])
        return name

    return write


@pytest.fixture
def file(tmp_path):
    def write(text, name="log.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return name

    return write


def curve(sources, **options):
    return learning_curve(sources, baselines=False, **options)


def lines(axes):
    """The points of each labelled line."""
    labelled = [line for line in axes.lines if not line.get_label().startswith("_")]
    return {line.get_label(): line.get_xydata().round(6).tolist() for line in labelled}


def faint_points(axes):
    points = [point for line in axes.lines if line.get_alpha() for point in line.get_xydata().round(6).tolist()]
    return [point for point in points if not np.isnan(point[1])]


def legend(figure):
    (box,) = (axes.get_legend() for axes in figure.axes if axes.get_legend())
    return [text.get_text() for text in box.get_texts()]


def test_the_x_axis_has_all_moves_and_seeds_are_lined_up_by_their_steps(run):
    run("seeds/seed0", [0.1, 0.2], moves_a_step=2)
    run("seeds/seed1", [0.3, 0.6], moves_a_step=3, seed=1)
    wins, cards = curve("seeds").axes
    assert lines(wins) == {"training (2 seeds)": [[250, 0.2], [500, 0.4]], "evaluation": [[250, 0.25], [500, 0.45]]}
    assert lines(cards)["training (2 seeds)"] == [[250, 10], [500, 20]]
    (band,) = wins.collections
    assert set(band.get_paths()[0].vertices[:, 1]) == {0.1, 0.2, 0.3, 0.6}
    assert wins.get_xlabel() == "moves of training"


def test_a_run_that_did_not_count_its_moves_is_never_passed_off_as_one_that_did(run):
    run("uncounted", [0.1], moves_a_step=None)
    assert curve("uncounted").axes[0].get_xlabel() == "steps of training"
    assert legend(curve("uncounted", reference=True))[0] == "yours (not all moves counted)"
    assert legend(curve({"a": "uncounted", "b": run("counted", [0.1])}))[:2] == ["a (not all moves counted)", "b"]


@pytest.mark.parametrize("folder", ["format-2/finished-run", "format-2/td-run"])
def test_the_runs_of_earlier_formats_are_drawn(folder):
    assert any(lines(curve(DATA / folder).axes[-1]).values())


def test_no_point_is_made_up_and_none_is_left_out(file):
    early = file("steps,win_rate\n0,0\n500000,.4\n1000000,.8\n", "early.csv")
    late = file("steps,win_rate\n500000,.8\n1000000,.8\n1500000,.9\n", "late.csv")
    (wins,) = curve([early, late]).axes
    assert lines(wins) == {"training (2 seeds)": [[500_000, 0.6], [1_000_000, 0.8]]}
    assert faint_points(wins) == [[0, 0], [1_500_000, 0.9]]


def test_seeds_that_do_not_overlap_are_each_drawn(file):
    (wins,) = curve(file("seed,steps,win_rate\n0,1,0.1\n1,2,0.2\n")).axes
    assert faint_points(wins) == [[1, 0.1], [2, 0.2]]


def test_a_seed_with_no_rows_is_named_and_erases_nothing(run):
    for seed, rates in enumerate([[0.1, 0.2], [0.3, 0.4], []]):
        run(f"seeds/seed{seed}", rates, seed=seed)
    wins, _ = curve("seeds").axes
    assert lines(wins)["training (2 seeds)"] == [[200, 0.2], [400, 0.3]]
    assert "seed2" in wins.texts[0].get_text()


def test_the_same_run_counts_once(run, file):
    run("seeds/seed0", [0.1])
    run("seeds/seed1", [0.7], seed=1)
    for copy in ("seeds/seed1_old", "seeds/seed1.bak-1", "seeds/seed7"):
        shutil.copytree("seeds/seed1", copy)
    wins, _ = curve(["seeds", "seeds/seed1_old", f"seeds/seed1/{LOG}"]).axes
    assert lines(wins)["training (2 seeds)"] == [[200, 0.4]]
    assert legend(curve([file("steps,win_rate\n1,0.5\n"), "seeds/../log.csv"])) == ["training"]


def test_runs_that_differ_in_more_than_their_seeds_are_never_pooled(run):
    folders = [run("a", [0.1]), run("b", [0.5], gamma=0.5, seed=1), run("c", [0.3], seed=2)]
    assert lines(curve(folders).axes[0]) == {"a (2 seeds)": [[200, 0.2]], "b": [[200, 0.5]]}


def test_one_file_may_hold_several_seeds_and_methods(file):
    (wins,) = curve(file("seed,steps,win_rate\n0,1000,0.1\n1,1000,0.7\n")).axes
    assert lines(wins) == {"training (2 seeds)": [[1000, 0.4]]}
    (wins,) = curve(file("method,seed,steps,win_rate\na,0,10,0.1\nb,0,10,0.7\na,1,10,0.3\n")).axes
    assert lines(wins) == {"a (2 seeds)": [[10, 0.2]], "b": [[10, 0.7]]}


@pytest.mark.parametrize(
    "text",
    [
        "steps,win_rate,loss\n1000,0.25,nan\n20000,,1\n",
        '\ufeffMy run\r\n Steps ;Win_Rate\r\n20.000;\r\n"1.000";0,25\r\n;\r\n',
        "steps\twin_rate\n1e3\t25%\n20,000\n",
        "steps,win_rate,mean_cards\n1000,\uff10\uff0e25,n/a\n20000,NaN,None\n",
        'steps,win_rate,note\n1000.0,0.25,a 5" screen\n20000,,"two\nlines"\n',
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, file, text):
    (log,) = read_logs(tmp_path / file(text))
    assert log.rows == [{"steps": 1000, "moves": 1000, "win_rate": 0.25}, {"steps": 20_000, "moves": 20_000}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("steps,mean_cards\n1,000,20.5\n", "line 2 has 3 cells under 2 headings"),
        ("steps,mean_cards,note\n1,000,20.5,\n", "line 2: mean_cards cannot be '000'"),
        ('steps,mean_cards,note\n1,2,ok\n2,3,"odd\n3,4,ok\n', 'line 3 has a stray "'),
        ("steps,win_rate\n10,25\n", "line 2: win_rate cannot be '25'"),
        ("steps,win_rate\n1.5,0.2\n", "line 2: steps cannot be '1.5'"),
        ("steps,win_rate\n,0.2\n", "line 2 has no steps"),
        ("seed,steps,win_rate\n0,1,0.1\n,2,0.2\n", "line 3 has no seed"),
        ("run,steps,win_rate\na,10,0.1\nb,10,0.7\n", "line 3 has a second win_rate for step 10"),
        ("steps,win_rate,format\n10,0.1,99\n", "newer than this release"),
        ("steps,won\n1,true\n", "add one of the columns win_rate"),
        ("epoch,win_rate\n1,0.5\n", "no header with a column 'steps'"),
        ('#{"t_start": 1, "env_id": "x"}\nr,l,t\n3.0,40,0.1\n', "info_keywords"),
        ("time/total_timesteps,train/loss\n10,0.1\n", "Monitor"),
        ("", "is empty"),
    ],
)
def test_a_file_that_cannot_be_drawn_is_refused_with_its_cause(file, text, cause):
    with pytest.raises(ValueError, match=cause):
        learning_curve(file(text))


def test_sb3s_own_logs_are_drawn(tmp_path):
    from stable_baselines3.common.logger import configure
    from stable_baselines3.common.monitor import Monitor

    env = gym.make(LANES, head_start=11, max_episode_steps=40, no_repeat=True)
    env = Monitor(env, "monitor.csv", info_keywords=("is_success", "cards"))
    generator = np.random.default_rng(0)
    ends = []
    for seed in range(40):
        info, ended = env.reset(seed=seed)[1], False
        while not ended:
            *_, terminated, truncated, info = env.step(int(sample(info["action_mask"], generator)))
            ended = terminated or truncated
        ends.append((env.total_steps, info["is_success"], info["cards"]))
    env.close()
    halves = np.array(ends, float).reshape(2, 20, 3)
    for column, axes in zip((1, 2), curve("monitor.csv").axes, strict=True):
        assert lines(axes)["training"] == [[half[-1, 0], round(half[:, column].mean(), 6)] for half in halves]

    logger = configure(str(tmp_path), ["csv"])
    for steps, key, value in [(10, "rollout", 0.1), (20, "eval", 0.5), (20, "rollout", 0.2)]:
        logger.record(f"{key}/success_rate", value)
        logger.record("time/total_timesteps", steps)
        logger.dump(steps)
    logger.close()
    assert lines(curve("progress.csv").axes[0]) == {"training": [[10, 0.1], [20, 0.2]], "evaluation": [[20, 0.5]]}


def test_a_runs_log_is_drawn_as_its_folder_is(run):
    run("a", [0.1, 0.2])
    shutil.copy(f"a/{LOG}", "alone.csv")
    assert lines(curve("a").axes[0]) == lines(curve(f"a/{LOG}").axes[0]) == lines(curve("alone.csv").axes[0])
    assert read_run("a")["moves"] == lines(curve("alone.csv").axes[0])["training"][-1][0]


def test_beside_the_references_only_evaluations_are_drawn(run):
    drawn = lines(curve(run("a", [0.1, 0.2]), reference=True).axes[0])
    assert drawn["yours"] == [[200, 0.15], [400, 0.25]]
    ends = [row["win_rate"] for row in reference_curves(EASY) if (row["method"], row["steps"]) == ("ppo-mlp", 10**6)]
    assert drawn[f"ppo-mlp (reference, {len(ends)} seeds)"][-1] == [10**6, pytest.approx(np.mean(ends))]


def test_training_games_beside_the_references_are_called_so(file):
    training = file("time/total_timesteps,rollout/success_rate\n10,0.1\n")
    assert legend(curve({EASY: training}, reference=True))[0] == "yours (training games)"


@pytest.mark.parametrize("reference", [False, True])
def test_several_named_methods_are_on_every_tasks_panel(file, reference):
    low, high = (file(f"steps,win_rate\n10,{rate}\n", f"{rate}.csv") for rate in (0.1, 0.5))
    figure = curve({"a": {HARD: [low, high], EASY: [high, low]}, "b": {EASY: high, HARD: low}}, reference=reference)
    assert [axes.get_title() for axes in figure.axes] == [EASY, HARD]
    assert [(lines(axes)["a (2 seeds)"], lines(axes)["b"]) for axes in figure.axes] == [
        ([[10, 0.3]], [[10, 0.5]]),
        ([[10, 0.3]], [[10, 0.1]]),
    ]
    assert legend(figure)[:2] == ["a (2 seeds)", "b"]
    assert any("reference" in label for label in legend(figure)) == reference
    assert len({(line.get_label(), line.get_color()) for axes in figure.axes for line in axes.lines}) == len(
        legend(figure)
    )


def test_runs_tell_their_own_tasks_and_a_file_must_be_told(run, file):
    easy, hard = run("easy", [0.1]), run("hard", [0.1], options={"head_start": 6})
    for sources in ({HARD: hard, EASY: [easy]}, {"mine": [hard, easy]}):
        assert [axes.get_title() for axes in curve(sources, reference=True).axes] == [EASY, HARD]
    with pytest.raises(ValueError, match=f"trained on {EASY}, not on {HARD}"):
        curve({HARD: easy}, reference=True)
    with pytest.raises(ValueError, match="did not train on a task of the benchmark"):
        curve(run("mixed", [0.1], options={"head_start": [6, 8]}), reference=True)
    with pytest.raises(ValueError, match="does not say its task"):
        curve(file("steps,win_rate\n1,0\n"), reference=True)


def test_a_curve_has_the_baselines_of_its_game(run):
    drawn = lines(learning_curve(run("a", [0.1], INDEFATIGABLE, {})).axes[0])
    verdicts = benchmark_verdicts(INDEFATIGABLE).verdicts
    assert drawn["solver, at least"][0][1] == pytest.approx(np.mean([found.status == "winnable" for found in verdicts]))
    assert drawn.keys() >= {"random", "greedy"}


def test_a_curve_leaves_out_flat_wins_and_the_baselines_of_mixed_rules(run):
    (cards,) = learning_curve({"a": run("a", [0, 0]), "b": run("b", [0], options={"rules": "pysol"})}).axes
    assert (cards.get_title(), "greedy" in lines(cards)) == ("Cards home", False)


def test_a_methods_name_is_drawn_as_it_is_written(file):
    figure = curve({r"_a $\b$": file("steps,win_rate\n1,0.5\n")})
    assert legend(figure) == [r"_a \$\b\$"]


@pytest.mark.parametrize(
    ("sources", "cause"), [([], "at least one"), ({}, "at least one"), ({"a": 3}, "not from int"), ("none", "no run")]
)
def test_what_holds_no_run_is_refused(sources, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        learning_curve(sources)
