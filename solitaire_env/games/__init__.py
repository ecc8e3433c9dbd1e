"""The registry of games, and the tasks: games with their rule options fixed."""

import importlib
import re
import reprlib
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import gymnasium as gym

if TYPE_CHECKING:
    from solitaire_env.games.protocol import Definition

#: The steps after which an episode is truncated, unless `max_episode_steps` says otherwise.
STEP_LIMIT = 1000
#: An action must fit in a byte, and leave one value over for "no action".
_MAX_ACTIONS = 255
#: Each game's id, and the name of its module.
REGISTRY: dict[str, str] = {}


class TaskSpec(NamedTuple):
    """A game with its rule options fixed. Those that `options` leaves out are fixed at their defaults."""

    game_id: str
    options: dict[str, Any]


#: Each task's id works wherever a game's does.
TASKS = {
    "ShadyLanesEasy-v0": TaskSpec("ShadyLanes-v0", {"head_start": 8}),
    "ShadyLanesMedium-v0": TaskSpec("ShadyLanes-v0", {"head_start": 7}),
    "ShadyLanesHard-v0": TaskSpec("ShadyLanes-v0", {"head_start": 6}),
    "ShadyLanesPySol-v0": TaskSpec("ShadyLanes-v0", {"rules": "pysol"}),
}


def register_game(game_id: str, module: str) -> None:
    """Add a game of your own, so that the envs, `Game`, the solver and the agents all take its id.

    Args:
        game_id: The id for `gym.make`, such as `"FourLanes-v0"`.
        module: The importable name of the module that defines the game. It needs `NAME`, `ZONES`, `STATE`, `TURN`,
            `FOUNDATION_SUITS`, and the rules `deal`, `list_moves` and `apply`. `Definition`, in
            `solitaire_env.games.protocol`, lists what else it may have. Its rules are compiled with bounds checks.

    Raises:
        ValueError: If the id already stands for another module, or for a task.
    """
    if game_id in TASKS:
        raise ValueError(f"{game_id} is already a task of {TASKS[game_id].game_id}")
    if game_id in REGISTRY:
        if REGISTRY[game_id] != module:
            raise ValueError(f"{game_id} is already the game in {REGISTRY[game_id]}")
        return
    _register_env(game_id)
    REGISTRY[game_id] = module


def _register_env(game_id: str) -> None:
    gym.register(
        game_id,
        entry_point="solitaire_env:SolitaireEnv",
        vector_entry_point="solitaire_env:SolitaireVectorEnv",
        kwargs={"game_id": game_id},
        max_episode_steps=STEP_LIMIT,
        # The env makes these checks itself, and each wrapper would add a tenth to a step.
        order_enforce=False,
        disable_env_checker=True,
    )


register_game("ShadyLanes-v0", "solitaire_env.games.shady_lanes")
register_game("Indefatigable-v0", "solitaire_env.games.indefatigable")
for _task_id in TASKS:
    _register_env(_task_id)


def registered_id(name: object) -> str:
    """The id of a game or a task, for its id or its plain name in any case, such as `shady-lanes-easy`."""
    if not isinstance(name, str):
        raise TypeError(f"a game is named by a string such as 'ShadyLanes-v0', not {reprlib.repr(name)}")
    if name in REGISTRY or name in TASKS:
        return name
    typed = _letters(name.rpartition(":")[2])
    for known in (*REGISTRY, *TASKS):
        if typed in (_letters(known), _letters(known.rpartition("-v")[0])):
            return known
    raise ValueError(
        f"unknown game {reprlib.repr(name)}: choose {' or '.join(REGISTRY)}, or one of the tasks {', '.join(TASKS)}"
    )


def task_id(name: object) -> str | None:
    """The id of the task with this id or plain name, or None if that names a game."""
    known = registered_id(name)
    return known if known in TASKS else None


def full_id(name: object) -> str:
    """The id of the game for an id or a plain name. For a task that is its game's id: see `Variant.of`."""
    known = registered_id(name)
    return TASKS[known].game_id if known in TASKS else known


def plain_name(game_id: str) -> str:
    """`shady-lanes` for `ShadyLanes-v0`, and `shady-lanes-pysol` for `ShadyLanesPySol-v0`."""
    name = game_id.removesuffix("-v0")
    if game_id in TASKS:
        game = TASKS[game_id].game_id.removesuffix("-v0")
        return f"{plain_name(game)}-{name.removeprefix(game).lower()}"
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower()


def find(name: str) -> "Definition":
    """The definition of the game with this id or plain name, or of a task's game."""
    return _complete(full_id(name))


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


@cache
def _complete(game_id: str) -> "Definition":
    """A module with the game's own names, the defaults for the rest, and what follows from both."""
    from solitaire_env.cards import DECK_SIZE
    from solitaire_env.games.templates import instantiate
    from solitaire_env.games.tokens import column_sizes

    module = importlib.import_module(REGISTRY[game_id])
    for required in ("NAME", "ZONES", "STATE", "TURN", "FOUNDATION_SUITS", "deal", "list_moves", "apply"):
        if not hasattr(module, required):
            raise ValueError(f"{module.__name__} must define {required} to be a game")
    definition: Any = ModuleType(re.sub(r"\W", "_", game_id))
    vars(definition).update(_public(module))

    piles = {zone.key: zone.piles for zone in definition.ZONES}
    moves = (*_card_moves(piles), definition.TURN)
    if len(moves) > _MAX_ACTIONS:
        raise ValueError(f"{game_id} has {len(moves)} actions, and the limit is {_MAX_ACTIONS}")
    definition.ID = game_id
    definition.IS_BUILT_IN = module.__name__.startswith(f"{__name__}.")
    definition.MOVES = moves
    definition.ACTIONS = len(moves)
    definition.ACTION_OF = {move: action for action, move in enumerate(moves)}
    definition.PILES = piles["tableau"]
    definition.HAS_STOCK = "stock" in piles

    for name, value in _public(instantiate("solitaire_env.games.defaults", definition)).items():
        vars(definition).setdefault(name, value)
    rows, columns, table_features = definition.FEATURE_SHAPE
    definition.FEATURES = rows * columns + table_features
    definition.CARDS = DECK_SIZE * definition.DECKS
    definition.TOKEN_ROWS = definition.CARDS
    if definition.REDEALS is not None:
        definition.TOKEN_ROWS += 1
    definition.TOKEN_COLUMNS = column_sizes(definition)
    return cast("Definition", definition)


def _card_moves(piles: dict[str, int]) -> list[str]:
    """Name every move of a card, in the order of the actions. `piles` has each zone's number of piles."""
    tableau = [f"t{i + 1}" for i in range(piles["tableau"])]
    waste = ["w"] * piles.get("waste", 0)
    reserve = [f"r{i + 1}" for i in range(piles.get("reserve", 0))]
    return [f"{source}-{target}" for source in (*tableau, *waste, *reserve) for target in (*tableau, "f")]


def _public(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("_")}
