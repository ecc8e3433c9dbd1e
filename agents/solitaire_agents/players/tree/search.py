"""`tree_search`: a batched search with a policy and value network, which never sees the order of the stock."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from solitaire_agents.players.base import Agent, checked_states
from solitaire_agents.players.calling import NetworkCall, to_numpy
from solitaire_agents.players.network import NetworkAgent
from solitaire_agents.players.shipped_agent import ShippedAgent
from solitaire_agents.players.tree.trees import halving_schedule, new_trees, tree_bytes, with_room
from solitaire_agents.players.user import UserAgent
from solitaire_env import States
from solitaire_env.engine.variant import Variant
from solitaire_env.games.protocol import Definition
from solitaire_env.games.shuffles import generator_state
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array
from solitaire_env.utils.checks import real_number, whole_number

#: Visits are counted in 16 bits.
MAX_SIMULATIONS = 65_000
#: The default `value_weight`, that for a network trained by imitation, and the largest.
VALUE_WEIGHT = 1.0
PUPIL_VALUE_WEIGHT = 0.15
MAX_VALUE_WEIGHT = 100
#: The most memory that the trees of one call may need.
MAX_BYTES = 4 * 2**30
#: An allowance for what a tree needs besides its arrays: a leaf with its history, observation and logits.
_LEAF_BYTES = 2**14


@dataclass(frozen=True, eq=False)
class SearchResult:
    """What `tree_search` found, with a row for each game. Values are the cards expected at home when the game ends.

    Attributes:
        actions: The best action, as int64, which `states.step` takes.
        policy: The improved policy, to train on or to sample from: float32 of shape (games, actions). Each row sums
            to 1, and is 0 outside `states.action_masks()`.
        values: The float32 value of each game under that policy.
        action_values: The mean result of each action's simulations, in the shape of `policy`, and -inf outside the
            masks. An action that was not tried has the value of its position.
    """

    actions: Array
    policy: Array
    values: Array
    action_values: Array


def tree_search(
    network: Any, states: States, simulations: int = 64, seed: int = 0, *, value_weight: float | None = None
) -> SearchResult:
    """Search ahead from many games at once, with a network's policy and values.

    The simulations are shared among a game's moves by sequential halving, as in Gumbel MuZero (Danihelka and others,
    2022), without its noise. A move that turns a card leads to a chance node, whose visits go through the hidden cards
    one by one, so the result does not depend on the order of the stock. Moves are those of the env's loop rule. All
    trees advance together, with one call of the network for the roots and one for each simulation.

    Args:
        network: A function `network(observations, masks) -> (logits, values)` or a torch module, as for
            `NetworkAgent`; or an agent with `predict(states)`, such as `load_agent` gives. A function gets the
            `features`: for another observation, pass `NetworkAgent(network, observation=...)`. A value is the cards
            expected at home when the game ends, those at home already included, and is clipped to what is possible.
        states: The games. One that has ended, or has only one move, is not searched.
        simulations: How many positions to add to each tree, from 1 to 65,000. Default 64. A forced move costs none.
        seed: Seeds the order in which cards are tried, and breaks ties, from 0 (the default). A game's result depends
            on the seed, its visible position and its history, and not on the other games.
        value_weight: How far the values overrule the policy, from 0 to 100: a card is worth this many logits, times
            the square root of a move's visits. Lower it if search makes your network weaker. The default is 1, or
            0.15 for a network that was trained by imitation, whose policy is much better than its critic.

    Returns:
        The `actions`, the improved `policy` and the `values`.

    Raises:
        TypeError: If `network` is none of those, or has no values.
        ValueError: If the network's answer has the wrong shape or holds NaN, or the trees could take over 4 GiB.

    Example:
        >>> states = States.deal("ShadyLanesHard-v0", 256, seed=0)
        >>> result = tree_search(load_agent("ppo", "ShadyLanesHard-v0"), states, simulations=16)
        >>> states = states.step(result.actions)
    """
    agent = as_predictor(network)
    simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
    seed = whole_number("seed", seed, 0)
    value_weight = checked_weight(value_weight, agent, states.variant)
    limit = max_games(checked_states(states).definition, simulations)
    if len(states) > limit:
        raise ValueError(
            f"{len(states):,} trees of {simulations:,} simulations could take more than {MAX_BYTES // 2**30} GiB of "
            f"memory: search at most {limit:,} games at a time, or use fewer simulations"
        )
    return _search(agent, states, simulations, seed, value_weight)


def checked_weight(value_weight: float | None, agent: Agent, variant: Variant) -> float:
    """Return the `value_weight` that was given, or else the default for the network that plays this `variant`."""
    if value_weight is not None:
        return real_number("value_weight", value_weight, 0, MAX_VALUE_WEIGHT)
    if isinstance(agent, ShippedAgent) and agent.selection.variant.at(0) != variant.at(0):
        agent = agent.for_game(variant)
    if agent.trained_with is not None and agent.trained_with.get("algorithm") == "imitation":
        return PUPIL_VALUE_WEIGHT
    return VALUE_WEIGHT


def max_games(definition: Definition, simulations: int) -> int:
    """Return how many games one call can search."""
    return MAX_BYTES // (tree_bytes(simulations, definition.ACTIONS) + _LEAF_BYTES)


def as_predictor(network: Any) -> Agent:
    """Make an agent with `predict` of anything that `tree_search` takes."""
    is_sb3_model = hasattr(network, "observation_space")
    is_network = isinstance(network, Agent) or callable(network) or hasattr(network, "predict")
    if is_sb3_model or isinstance(network, type) or not is_network:
        raise TypeError(
            "a search needs a function of observations and masks, a torch module or an agent with predict, not "
            f"{reprlib.repr(network)}: use load_agent for a name or a run, and ModelAgent for an SB3 model"
        )
    agent: Agent
    if isinstance(network, Agent) and type(network).__module__.startswith("solitaire_agents."):
        agent = network
    elif isinstance(network, Agent) or (hasattr(network, "predict") and not callable(network)):
        agent = UserAgent(network)
    else:
        agent = NetworkAgent(network)
    if not (agent.has_values and hasattr(agent, "predict")):
        raise TypeError(f"{agent.name} has no policy and value head to search with: use a network, such as ppo")
    if agent.temperature:
        raise ValueError(f"a search plays its best move, so temperature={agent.temperature} would have no effect")
    if not agent.no_repeat:
        raise ValueError("a search always keeps to the loop rule, so no_repeat=False would have no effect")
    return agent


def _evaluator(agent: Any) -> Callable[[States, Array], Any]:
    """Return a function from positions and their masks to the agent's logits and values."""
    if type(agent) is not NetworkAgent or agent.game_id is not None:
        return lambda states, _: agent.predict(states)
    # `predict` would work out the masks and check the answer again, which takes as long as the search itself.
    call = NetworkCall(agent.function)
    return lambda states, masks: call(states.observe(agent.observation), masks)


def _search(agent: Agent, states: States, simulations: int, seed: int, value_weight: float) -> SearchResult:
    kernels = instantiate("solitaire_agents.players.tree.kernels", states.definition)
    evaluate = _evaluator(agent)
    masks = states.action_masks()
    count, action_count = masks.shape
    trees = new_trees(count, simulations, action_count)
    trees.header["value_weight"] = value_weight
    roots = states.to_records()
    kernels.plant(trees, roots, masks.view(np.int8), np.uint64(generator_state(seed)))

    # The positions that wait for the network, and the trees that they are in. At first they are the roots in play.
    rows = np.flatnonzero(~(states.won | states.lost))
    waiting = States.from_records(states.variant, roots, states.histories())[rows]
    leaves = waiting.to_records()
    masks = masks[rows]
    hashes = np.empty(count * kernels.MAX_HISTORY, np.uint64)
    starts = np.empty(count, np.int64)

    inputs = (roots, *states.histories(), halving_schedule(simulations), states.variant.engine.proof)
    arrays = (*inputs, leaves, hashes, starts, masks.view(np.int8), rows)
    while size := len(waiting):
        logits, values = _checked_answer(evaluate(waiting, masks[:size]), size, action_count)
        trees = with_room(trees, action_count)
        size = kernels.advance(logits, values, trees, *arrays)
        if size < 0:
            raise ValueError("the network gave a value, or a logit of a legal move, that is NaN or infinite")
        waiting = States.from_records(states.variant, leaves[:size], (hashes, starts[:size]))

    result = SearchResult(
        actions=np.empty(count, np.int64),
        policy=np.zeros((count, action_count), np.float32),
        values=np.empty(count, np.float32),
        action_values=np.full((count, action_count), -np.inf, np.float32),
    )
    kernels.summarize(trees, result.actions, result.policy, result.values, result.action_values)
    return result


def _checked_answer(answer: Any, games: int, actions: int) -> tuple[Array, Array]:
    """Return the logits and the values as the kernels take them."""
    if not isinstance(answer, tuple) or len(answer) != 2:
        raise ValueError(f"a network must return the pair (logits, values), not {type(answer).__name__}")
    logits = np.ascontiguousarray(to_numpy(answer[0]), np.float32)
    values = np.ascontiguousarray(to_numpy(answer[1]), np.float32)
    if logits.shape != (games, actions):
        raise ValueError(f"a network must return logits of shape {(games, actions)}, a row a game, not {logits.shape}")
    if values.shape not in ((games,), (games, 1)):
        raise ValueError(f"a network must return values of shape ({games},), one a game, not {values.shape}")
    return logits, values.reshape(games)
