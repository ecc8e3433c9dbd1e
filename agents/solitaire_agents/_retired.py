"""Functions of earlier releases that nothing here calls. `_moved.py` keeps them at their old paths."""

from pathlib import Path
from typing import Any

from solitaire_agents import shipped
from solitaire_agents.players.loading import load_agent
from solitaire_env import Game, games
from solitaire_env.engine.variant import Variant
from solitaire_env.env.options import EnvOptions


def stock_size(game: Game) -> int:
    """The same as `game.stock_size`."""
    return game.stock_size


def shipped_weights(options: EnvOptions) -> Path:
    """The file of the `ppo` weights for an environment's options."""
    deals = "winnable" if options.deals == "winnable" else "random"
    return shipped.Selection("ppo", options.variant.at(options.head_starts[1]), deals).file


def shipped_file(variant: Variant) -> Path:
    """The file of the `value` weights for a game. It does not exist if none are shipped."""
    name = f"value-{games.plain_name(variant.game_id)}-{variant.rules}.safetensors"
    return shipped.find("value", variant) or shipped.WEIGHTS / name


def load_value_agent(game_id: str, seed: int = 0, path: Path | None = None, **options: Any) -> Any:
    """`load_agent(path or "value", game_id, seed, **options)`, named "value", with the same weights for every game."""
    agent: Any = load_agent(path or "value", game_id, seed, **options)
    agent.name, agent.shipped = "value", None
    return agent
