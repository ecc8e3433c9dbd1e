"""The shipped agents."""

import copy
import json
import pickle
import shutil
import warnings

import numpy as np
import pytest
import torch
from gymnasium import spaces

from helpers import DATA, IDS, INDEFATIGABLE, LANES, RULE_SETS, indefatigable, lanes, recorded, wander
from solitaire_agents import PolicyAgent, compare, evaluate, load_agent, shipped
from solitaire_agents.networks.files import read_notes
from solitaire_agents.players.loading import NAMES
from solitaire_agents.players.playing import play
from solitaire_agents.players.search import SearchAgent
from solitaire_agents.players.value_units import ValueUnits
from solitaire_agents.sb3.q_policy import MaskedQNetwork
from solitaire_env import Game, States

HELD_OUT = range(20_001, 20_101)


@pytest.mark.parametrize(
    "golden", recorded("golden/players-moves.jsonl.gz"), ids=lambda golden: f"{golden['agent']}-{golden['task']}"
)
def test_a_shipped_agent_plays_its_recorded_games_under_its_recorded_version(golden):
    """The benchmark's stored results, and users' files of results, hold only while this does."""
    deals = list(golden["moves"])[: 1 if golden["agent"] == "search" else None]
    agent = load_agent(golden["agent"], golden["task"])
    games = [Game(golden["task"], deal=int(deal)) for deal in deals]
    play(agent, games, strict=True)
    assert [" ".join(game.moves) for game in games] == [golden["moves"][deal] for deal in deals]
    assert agent.version_for(games[0].variant) == golden["version"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("rules", ["standard", "pysol"])
def test_reordering_the_stock_never_changes_a_seeded_agents_move(name, rules):
    choices = 0
    for seed in range(24):
        game = wander(Game(LANES, seed=seed, rules=rules), 5 * seed, seed)
        if len(game.legal_moves()) > 1:
            agents = [
                SearchAgent(1, 60) if name == "search" else load_agent(name, LANES, rules=rules) for _ in range(3)
            ]
            assert len({agent.act(game.shuffle_hidden(i) if i else game) for i, agent in enumerate(agents)}) == 1
            choices += 1
    assert choices >= 5


@pytest.mark.parametrize("name", NAMES)
def test_no_agent_takes_a_hop_back(name):
    game = lanes("5D 4S / 5H / 2D / 2D")
    game.play("t1-t2")
    assert game.legal_moves() == ["draw", "t2-t1"]
    seeds = range(6) if load_agent(name, LANES).uses_seed else [0]
    assert {load_agent(name, LANES, seed).act(game) for seed in seeds} == {"draw"}


@pytest.mark.parametrize("name", NAMES)
def test_a_finished_game_has_no_move(name):
    with pytest.raises(ValueError, match="no legal move"):
        load_agent(name, LANES).act(lanes("5H / 5H / 5D / 5D", stock=None))


def test_greedy_plays_home_first_and_redeals_last():
    assert load_agent("greedy", INDEFATIGABLE).act(indefatigable("2C / 6C / 5C")) == "t1-f"
    assert load_agent("greedy", LANES).act(lanes("4S / 5H / 2D / 2D")) == "t1-t2"


@pytest.mark.parametrize("rules", ["standard", "pysol", "rows"])
def test_search_wins_every_winnable_indefatigable_deal(rules):
    report = evaluate("search", INDEFATIGABLE, range(281, 401), rules=rules)
    assert report.winnable_win_rate == 1
    assert report.winnable == {"standard": 117, "pysol": 118, "rows": 120}[rules]


def test_search_finds_a_new_plan_when_its_advice_is_not_taken():
    agent, game = load_agent("search", INDEFATIGABLE), Game(INDEFATIGABLE, deal=1)
    advice = agent.act(game)
    game.play(next(move for move in game.legal_moves() if move not in (advice, "redeal")))
    for _ in range(200):
        if not game.won:
            game.play(agent.act(game))
    assert game.won


@pytest.mark.parametrize("deal", [20_023, 20_068, 20_081])
def test_search_wins_with_no_history_where_two_solver_lines_lead_to_each_other(deal):
    agent, states = load_agent("search", INDEFATIGABLE), States.deal(INDEFATIGABLE, 1, deals=[deal])
    for _ in range(200):
        states = states.step(agent.actions(states))
    assert states.won.all()


def test_rollouts_win_games_that_their_greedy_policy_loses():
    search, greedy = (
        evaluate(agent, LANES, HELD_OUT[:8], head_start=8) for agent in (SearchAgent(rollouts=20), "greedy")
    )
    assert search.wins >= greedy.wins + 4


@pytest.mark.parametrize(
    ("game_id", "options"),
    [
        *((game_id, {"rules": rules, "deals": HELD_OUT}) for game_id, rules in RULE_SETS),
        (LANES, {"deals": "winnable", "games": 100}),
        (LANES, {"head_start": 6, "deals": HELD_OUT}),
    ],
)
def test_shipped_weights_beat_greedy(game_id, options):
    assert compare(*(evaluate(name, game_id, **options) for name in ("ppo", "greedy"))).cards_interval[0] > 0


def test_the_table_lists_every_shipped_file():
    assert {entry.file for entry in shipped.TABLE} == set(shipped.WEIGHTS.glob("*.safetensors"))


@pytest.mark.parametrize("name", shipped.NETWORKS)
@pytest.mark.parametrize(
    ("loaded_with", "options"),
    [
        ({}, {"head_start": 8}),
        pytest.param({"head_start": 7}, {"rules": "pysol"}, marks=pytest.mark.manual),
        pytest.param({"head_start": 7}, {}, marks=pytest.mark.manual),
    ],
)
def test_a_shipped_agent_plays_with_the_games_weights_however_it_was_loaded(name, loaded_with, options):
    loaded, right = (
        pickle.loads(pickle.dumps(load_agent(name, LANES, **loaded_with))),
        load_agent(name, LANES, **options),
    )
    report = evaluate(name, LANES, HELD_OUT[:2], **options)
    assert evaluate(loaded, LANES, HELD_OUT[:2], **options) == report
    assert evaluate(loaded.act, LANES, HELD_OUT[:1], **options).games == report.games[:1]
    states = States.of([report.replay(HELD_OUT[0]).rewound(moves) for moves in range(40)])
    assert (loaded.actions(states) == right.actions(states)).all()


@pytest.mark.manual
def test_winnable_deals_the_other_game_and_a_task_choose_the_weights_too():
    loaded = load_agent("ppo", "ShadyLanesPySol-v0")
    assert loaded.version == load_agent("ppo", LANES, rules="pysol").version
    for game_id, options in ((LANES, {"deals": "winnable"}), (INDEFATIGABLE, {})):
        assert evaluate(loaded, game_id, games=2, **options) == evaluate("ppo", game_id, games=2, **options)
    assert evaluate(loaded.act, LANES, "winnable", 1).games == evaluate("ppo", LANES, "winnable", 1).games
    assert evaluate(loaded, "shady-lanes-easy", games=2) == evaluate("ppo", LANES, games=2, head_start=8)


def test_ppo_leaves_the_ladders_weights_to_the_rungs_on_which_they_are_better():
    versions = [load_agent("ppo", LANES, head_start=rung).version for rung in (0, 1, 2, 5, 11)]
    assert versions[0] == versions[1] == versions[2] != versions[3] == versions[4]


def test_a_position_keeps_the_weights_that_were_loaded_for_its_head_start():
    agent = load_agent("ppo", LANES, head_start=7)
    game = wander(Game(LANES, deal=1, head_start=7), 4)
    assert agent.probabilities(Game(LANES, position=game.position())) == agent.probabilities(States.of([game]).game(0))


def test_a_trained_run_warns_of_other_rules_than_its_own(tmp_path):
    ladder = shipped.find("ppo", Game(LANES, deal=1, head_start=7).variant)
    shutil.copy(ladder, tmp_path / "policy.safetensors")
    shutil.copy(ladder.with_suffix(".json"), tmp_path / "run.json")
    for agent in (tmp_path, load_agent(tmp_path, LANES)):
        with pytest.warns(UserWarning, match=r"trained with head_start=\[5, 8\], and is playing with head_start=9"):
            evaluate(agent, LANES, [1], head_start=9)
        with pytest.warns(UserWarning, match="trained with rules='standard', and is playing with rules='pysol'"):
            evaluate(agent, LANES, [1], rules="pysol", head_start=8)
        with warnings.catch_warnings(action="error"):
            evaluate(agent, "ShadyLanesEasy-v0", [1])


@pytest.mark.parametrize("name", NAMES)
def test_every_shipped_agent_plays_the_same_games_on_a_users_fair_copies(name):
    task = "ShadyLanesEasy-v0"
    assert evaluate(load_agent(name, task).act, task, HELD_OUT[:1]).games == evaluate(name, task, HELD_OUT[:1]).games


@pytest.mark.parametrize("name", NAMES)
def test_actions_are_the_moves_of_the_games_of_the_states(name):
    games = [wander(Game(LANES, seed=seed, head_start=8 * (seed % 2)), 6, seed) for seed in range(6)]
    agent, states = load_agent(name, LANES), States.of([*games, lanes("5H / 5H / 5D / 5D", stock=None)])
    actions = agent.actions(states)
    assert states.step(actions).cards[-1] == states.cards[-1]
    # `value` takes the shortest of equally good ways, which `act` need not.
    if name != "value":
        assert [states.definition.MOVES[each] for each in actions[:6]] == [agent.act(states.game(i)) for i in range(6)]
    assert agent.actions(states[:0]).shape == (0,)
    with pytest.raises(TypeError, match="expected States"):
        agent.actions(games)


def test_shipped_weights_are_small_and_say_how_they_were_made():
    for path in shipped.WEIGHTS.glob("*.safetensors"):
        notes = json.loads(path.with_suffix(".json").read_text())
        assert path.stat().st_size < 2_000_000
        assert f"--steps {notes['settings']['steps']} --seed {notes['settings']['seed']}" in notes["command"]
        # A checkpoint of an unfinished run would not be what the command makes.
        assert 1 <= read_notes(path)["steps"] / notes["settings"]["steps"] < 1.05


@pytest.mark.parametrize("name", ["random", "ppo"])
@pytest.mark.parametrize("game_id", IDS)
def test_a_game_does_not_depend_on_the_rest_of_its_batch(name, game_id):
    together = evaluate(name, game_id, HELD_OUT[:12]).games
    assert together[7:10] == [evaluate(name, game_id, [deal]).games[0] for deal in HELD_OUT[7:10]]


def test_the_seed_changes_a_random_agents_games():
    assert evaluate("random", LANES, games=3, seed=1).games != evaluate("random", LANES, games=3, seed=2).games


def test_probabilities_are_those_of_the_moves_that_the_policy_plays():
    agent, game = load_agent("ppo", INDEFATIGABLE), Game(INDEFATIGABLE, deal=1)
    shares = agent.probabilities(game)
    assert (sorted(shares), max(shares, key=shares.get)) == (game.legal_moves(), agent.act(game))
    assert sum(shares.values()) == pytest.approx(1)


@pytest.mark.parametrize("task", ["ShadyLanesEasy-v0", "ShadyLanesHard-v0"])
def test_stepping_states_by_ppos_actions_plays_the_games_of_evaluate(task):
    agent, states = load_agent("ppo", task), States.deal(task, 30, deals=HELD_OUT)
    cards = {}
    deals = np.array(HELD_OUT[:30])
    for _ in range(1000):
        cards.update(zip(deals.tolist(), states.cards.tolist(), strict=True))
        playing = ~(states.won | states.lost)
        if not playing.any():
            break
        deals, states = deals[playing], states[playing]
        states = states.step(agent.actions(states))
    assert cards == {game.deal: game.cards for game in evaluate("ppo", task, HELD_OUT[:30]).games}


@pytest.mark.parametrize("name", shipped.NETWORKS)
def test_predict_gives_each_game_its_own_weights_and_values_in_cards(name):
    games = [Game(LANES, seed=seed, head_start=8 * (seed % 2)) for seed in range(20)]
    logits, values = load_agent(name, LANES).predict(States.of(games))
    alone = load_agent(name, LANES, head_start=8).predict(States.of(games[3:4]))
    assert (alone[0][0].tolist(), alone[1][0]) == (logits[3].tolist(), values[3])
    assert (np.isfinite(logits) == States.of(games).action_masks()).all()
    # Whole deals end with about 25 cards at home, and nearly all with a head start of 8 are won.
    assert 15 < values[::2].mean() < 35
    assert 98 < values[1::2].mean() <= 104


def test_a_dqn_runs_value_is_that_of_its_best_action_and_needs_the_runs_record():
    run, states = DATA / "release-3" / "dqn-run", States.deal(LANES, 4, seed=0, head_start=9)
    agent = load_agent(run, LANES)
    space = spaces.Dict(observations=agent.policy.observation_space, action_mask=spaces.MultiBinary(46))
    seen = {
        "observations": torch.tensor(states.observe(agent.observation)),
        "action_mask": torch.tensor(states.action_masks()),
    }
    best = MaskedQNetwork(space, agent.policy)(seen).detach().numpy().max(1)
    expected = ValueUnits.of_run(agent.trained_with).expected_cards(best, states)
    assert agent.predict(states)[1] == pytest.approx(expected, abs=1e-3)
    assert (expected > states.cards).any()
    with pytest.raises(ValueError, match=r"run\.json"):
        PolicyAgent(agent.network).predict(states)


@pytest.mark.parametrize("name", ["ppo", "value"])
def test_a_shipped_agent_that_was_pickled_as_fixed_weights_with_a_selection_still_chooses_its_weights(name):
    loaded, game = load_agent(name, LANES), Game(LANES, deal=1, rules="pysol")
    old = copy.copy(loaded.delegate)
    old.__setstate__({"shipped": loaded.selection, "trained_with": None})
    assert (old.name, old.version, old.act(game)) == (name, loaded.version, loaded.act(game))
    assert old.version_for(game.variant) == load_agent(name, LANES, rules="pysol").version
