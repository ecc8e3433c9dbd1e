"""`Report.transitions` and `Report.to_minari`."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from helpers import INDEFATIGABLE, LANES
from solitaire_agents import NetworkAgent, Report, evaluate
from solitaire_agents.evaluation import datasets

EASY = "ShadyLanesEasy-v0"


def stepped(report, **options):
    """Return what a single env gives for a report's moves, as `transitions` lays it out."""
    kind = report.settings["deals"]
    game = report.replay(report.games[0].deal)
    options |= {"no_repeat": report.settings["no_repeat"], "max_episode_steps": report.settings["max_steps"]}
    env = gym.make(game.id, deals="winnable" if kind == "winnable" else "random", **game.options, **options)
    rows = []
    for played in report.games:
        start = {"options": {"deal": played.deal}} if kind == "numbered" else {"seed": played.deal}
        observation, info = env.reset(**start)
        for move in played.moves:
            action = game.definition.ACTION_OF[move]
            before = observation.copy(), info["action_mask"].copy()
            observation, reward, terminated, truncated, info = env.step(action)
            rows.append((*before, action, reward, terminated, truncated and not terminated))
    names = ("observations", "action_masks", "actions", "rewards", "terminations", "truncations")
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize(
    ("game_id", "played", "shown"),
    [
        (EASY, {"deals": [20_005, 10**20 - 1, 20_001, 20_002, 20_003]}, {}),
        (EASY, {"deals": "random", "games": 5}, {"observation": "tokens", "reward": "win"}),
        (LANES, {"deals": "winnable", "games": 2, "max_episode_steps": 20}, {"observation": "cards"}),
        (INDEFATIGABLE, {"deals": "random", "games": 5, "max_episode_steps": 40, "redeals": None}, {}),
        (INDEFATIGABLE, {"deals": "random", "games": 3, "max_episode_steps": 40, "no_repeat": False}, {}),
    ],
)
def test_transitions_are_what_the_env_gives_for_the_same_moves(monkeypatch, game_id, played, shown):
    monkeypatch.setattr(datasets, "_BATCH_SIZE", 3)
    report = evaluate(lambda game: game.legal_moves()[-1], game_id, **played)
    arrays = report.transitions(**shown)
    expected = stepped(report, **shown)
    assert arrays.keys() == expected.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(array, expected[name], err_msg=name)
    assert (arrays["terminations"] ^ arrays["truncations"]).sum() == len(report.games)
    assert (arrays["observations"].dtype, arrays["action_masks"].dtype) == (expected["observations"].dtype, bool)


def test_a_mask_holds_the_move_that_was_played_even_if_it_was_not_offered():
    report = evaluate(
        lambda game: game.action_mask(no_repeat=False).argmax(), INDEFATIGABLE, "random", 12, max_episode_steps=60
    )
    arrays = report.transitions()
    played = np.arange(len(arrays["actions"])), arrays["actions"]
    assert not stepped(report)["action_masks"][played].all()
    assert arrays["action_masks"][played].all()


@pytest.mark.filterwarnings("ignore:.*illegal")
def test_illegal_moves_have_no_rows():
    def clumsy(game):
        return "draw" if game.move_count < 2 else "t1-t1"

    arrays = evaluate(clumsy, LANES, "random", 2, max_episode_steps=5).transitions()
    assert arrays["truncations"].tolist() == [False, True, False, True]
    nothing = evaluate(lambda game: "t1-t1", LANES, "random", 2, max_episode_steps=5).transitions()
    assert nothing["observations"].shape == (0, 464)


def test_games_of_the_benchmarks_deals_get_a_warning():
    with pytest.warns(UserWarning, match='benchmark\'s deals .* deals="random"'):
        evaluate("greedy", EASY, [10_000]).transitions()


def test_what_cannot_be_replayed_or_held_is_refused(monkeypatch):
    report = evaluate("greedy", LANES, [20_001])
    wrong = Report(report.settings, [replace(report.games[0], moves=["draw", "t1-t1", "draw"])])
    with pytest.raises(ValueError, match="deal 20001 cannot be played past move 2"):
        wrong.transitions()
    with pytest.raises(ValueError, match="observation must be"):
        report.transitions("pixels")
    monkeypatch.setattr(datasets, "MAX_BYTES", 10_000)
    with pytest.raises(ValueError, match="the limit is"):
        report.transitions()


@pytest.fixture
def minari(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    return minari


@pytest.mark.recipe
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("deals", "observation"), [("random", "tokens"), (range(20_001, 20_006), "features")])
def test_minari_loads_the_games_and_its_env_repeats_them(minari, monkeypatch, deals, observation):
    monkeypatch.setattr(datasets, "_BATCH_SIZE", 3)
    report = evaluate("random", EASY, deals, 5)
    report.to_minari("solitaire/easy/random-v0", observation, author="someone")
    dataset = minari.load_dataset("solitaire/easy/random-v0")
    assert dataset.total_steps == sum(len(game.moves) for game in report.games)
    assert dataset.storage.metadata["algorithm_name"] == "random"

    env = dataset.recover_environment()
    assert env.observation_space == dataset.observation_space
    for episode, start in zip(dataset, dataset.storage.get_episode_metadata(range(5)), strict=True):
        seen = [env.reset(seed=start.get("seed"), options=start.get("options"))[0]]
        for step, action in enumerate(episode.actions):
            shown, reward, terminated, *_ = env.step(action)
            seen.append(shown)
            assert (reward, terminated) == (episode.rewards[step], episode.terminations[step])
        for key, array in episode.observations.items():
            np.testing.assert_array_equal(array, [shown[key] for shown in seen])


@pytest.mark.recipe
def test_a_failed_export_leaves_nothing_and_spares_an_earlier_dataset(minari):
    report = evaluate("greedy", LANES, "random", 2)
    wrong = Report(report.settings, [replace(report.games[0], moves=["t1-t1"])])
    with pytest.raises(ValueError, match="cannot be played"):
        wrong.to_minari("mine-v0")
    report.to_minari("mine-v0")
    with pytest.raises(ValueError, match="exists already"):
        wrong.to_minari("mine-v0")
    with pytest.raises(ValueError, match="Malformed"):
        report.to_minari("../outside-v0")
    assert minari.load_dataset("mine-v0").total_episodes == 2


@pytest.mark.recipe
def test_an_agent_cloned_from_a_minari_dataset_beats_random(minari):
    import torch

    evaluate("ppo", EASY, "random", 150).to_minari("solitaire/easy/ppo-v0")
    episodes = list(minari.load_dataset("solitaire/easy/ppo-v0"))
    observations, masks = (
        torch.from_numpy(np.concatenate([episode.observations[key][:-1] for episode in episodes]))
        for key in ("observations", "action_mask")
    )
    actions = torch.from_numpy(np.concatenate([episode.actions for episode in episodes]))

    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(464, 64), torch.nn.ReLU(), torch.nn.Linear(64, 46))
    optimizer = torch.optim.Adam(network.parameters(), lr=0.005)
    for batch in torch.randint(len(actions), (400, 256)):
        logits = network(observations[batch]).masked_fill(~masks[batch], -torch.inf)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, actions[batch]).backward()
        optimizer.step()
    clone = evaluate(NetworkAgent(network), EASY, games=100)
    assert clone.win_interval[0] > evaluate("random", EASY, games=100).win_interval[1]
