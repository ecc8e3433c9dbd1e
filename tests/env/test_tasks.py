"""A task is a game with its rule options fixed."""

import pickle

import gymnasium as gym
import pytest
from gymnasium.envs.registration import EnvSpec

from helpers import LANES, assert_same, wander
from solitaire_env import Game, States, games, register_game, winnable_deal

EASY, PYSOL = "ShadyLanesEasy-v0", "ShadyLanesPySol-v0"
TASKS = [
    (EASY, "shady-lanes-easy", {"head_start": 8}),
    ("ShadyLanesMedium-v0", "shady-lanes-medium", {"head_start": 7}),
    ("ShadyLanesHard-v0", "shady-lanes-hard", {"head_start": 6}),
    (PYSOL, "shady-lanes-pysol", {"rules": "pysol"}),
]
MAKERS = [gym.make, gym.make_vec, Game, lambda task, **options: States.deal(task, 2, **options)]


@pytest.mark.parametrize(("task", "name", "options"), TASKS)
def test_a_task_plays_as_its_game_does_with_its_options(task, name, options):
    assert (games.plain_name(task), games.task_id(name), games.full_id(name)) == (name, task, LANES)
    for make, draw in ((gym.make, 45), (gym.make_vec, [45])):
        envs = make(task), make(task, **options, when_stuck=False), make(LANES, **options)
        first, *others = ([env.reset(seed=3), env.step(draw)] for env in envs)
        assert_same(others, [first] * 2)
    dealt = States.deal(LANES, 1, seed=3, **options).game(0)
    for twin, game in (
        (Game(name, seed=3), Game(LANES, seed=3, **options)),
        (States.deal(name, 1, seed=3).game(0), dealt),
    ):
        assert (twin.variant, twin.position()) == (game.variant, game.position())


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize(
    ("task", "option", "value"),
    [(EASY, "head_start", 0), (EASY, "rules", "pysol"), (PYSOL, "head_start", 3), (PYSOL, "when_stuck", True)],
)
def test_an_option_that_contradicts_a_task_is_refused(make, task, option, value):
    with pytest.raises(ValueError, match=f"{option}={value!r} contradicts the task {task}.* with ShadyLanes-v0"):
        make(task, **{option: value})


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_set_starts_keeps_to_the_task(make):
    env = pickle.loads(pickle.dumps(make(EASY))).unwrapped
    for head_start in (0, (8, 9)):
        with pytest.raises(ValueError, match="contradicts"):
            env.set_starts(head_start=head_start)
    with pytest.raises(ValueError, match="has head start 0"):
        env.set_starts(deals=States.deal(LANES, 2))
    env.set_starts(deals=[20_001], head_start=8)
    assert env.reset()[1]["cards"] == 64


def test_a_task_takes_start_positions_of_its_own():
    starts = States.deal(EASY, 2, seed=0)
    env = gym.make(EnvSpec.from_json(gym.make(EASY, deals=starts, deal_order="listed").spec.to_json()))
    assert_same([env.reset()[0] for _ in range(2)], [*starts.observe()])


def test_a_saved_game_must_be_of_the_task_asked_for(tmp_path):
    path = tmp_path / "game.json"
    wander(Game(EASY, seed=0), 3).save(path)
    assert Game.load(path, "shady-lanes-easy").variant == Game.load(path, LANES).variant == Game(EASY).variant
    for other in ("shady-lanes-hard", PYSOL):
        with pytest.raises(ValueError, match="head start 8, which is not what was asked for"):
            Game.load(path, other)


def test_a_winnable_deal_has_the_rules_of_its_task():
    assert winnable_deal(PYSOL, 0)[0].options["rules"] == "pysol"


def test_a_game_cannot_take_the_id_of_a_task():
    with pytest.raises(ValueError, match="already a task"):
        register_game(EASY, "solitaire_env.games.indefatigable")
