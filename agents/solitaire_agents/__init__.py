"""Agents for solitaire-env: baselines, search, PPO training and evaluation.

Names are imported on first use, so that what needs no torch runs without it.
"""

import importlib
from typing import TYPE_CHECKING, Any

from solitaire_agents import _moved  # noqa: F401
from solitaire_env._shared.old_paths import old_names

if TYPE_CHECKING:
    from solitaire_agents.evaluation.report import Report as Report
    from solitaire_agents.evaluation.report import compare as compare
    from solitaire_agents.evaluation.scoring import evaluate as evaluate
    from solitaire_agents.evaluation.survey import solve_deals as solve_deals
    from solitaire_agents.players.base import Agent as Agent
    from solitaire_agents.players.loading import load_agent as load_agent
    from solitaire_agents.policy.card_policy import CardPolicy as CardPolicy
    from solitaire_agents.training.runs import Settings as Settings
    from solitaire_agents.training.trainer import resume as resume
    from solitaire_agents.training.trainer import train as train
    from solitaire_agents.training.vec_env import make_vec_env as make_vec_env

_HOMES = {
    "Agent": "players.base",
    "CardPolicy": "policy.card_policy",
    "Report": "evaluation.report",
    "Settings": "training.runs",
    "compare": "evaluation.report",
    "evaluate": "evaluation.scoring",
    "load_agent": "players.loading",
    "make_vec_env": "training.vec_env",
    "resume": "training.trainer",
    "solve_deals": "evaluation.survey",
    "train": "training.trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        return old_names(__name__)(name)
    from solitaire_agents._extras import explained

    with explained():
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
