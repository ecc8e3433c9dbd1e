"""Agents for solitaire-env: baselines, search, PPO training and evaluation.

Names are imported on first use, so that what needs no torch runs without it.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from solitaire_agents.base import Agent as Agent
    from solitaire_agents.evaluation import evaluate as evaluate
    from solitaire_agents.loading import load_agent as load_agent
    from solitaire_agents.policy import CardPolicy as CardPolicy
    from solitaire_agents.report import Report as Report
    from solitaire_agents.report import compare as compare
    from solitaire_agents.runs import Settings as Settings
    from solitaire_agents.survey import solve_deals as solve_deals
    from solitaire_agents.training import resume as resume
    from solitaire_agents.training import train as train
    from solitaire_agents.vec_env import make_vec_env as make_vec_env

_HOMES = {
    "Agent": "base",
    "CardPolicy": "policy",
    "Report": "report",
    "Settings": "runs",
    "compare": "report",
    "evaluate": "evaluation",
    "load_agent": "loading",
    "make_vec_env": "vec_env",
    "resume": "training",
    "solve_deals": "survey",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from solitaire_agents.extras import explained

    with explained():
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
