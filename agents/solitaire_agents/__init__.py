"""Agents for solitaire-env, and the tools to train, score and compare them.

- To score an agent, shipped or your own: `evaluate`, which returns a `Report`; then `table` and `compare`.
- To report a method: `benchmark`, which returns `Scores`; and `reference_curves`.
- To get an agent: `load_agent` for a shipped or trained one, `NetworkAgent` for your network, or subclass `Agent`.
- To train one: `train`, `train_seeds`, `resume` and `learning_curve`. For your own loop: `make_vec_env`, with
  `CardPolicy`, `TokenPolicy`, `MaskedPolicy` or `MaskedDQN`.
- To see what each move of a game cost: `review`, and `show` for a page that steps through it.
- To find what can be won: `solve_deals` and `benchmark_verdicts`.

Example:
    >>> from solitaire_agents import compare, evaluate
    >>> greedy, random = (evaluate(name, "Indefatigable-v0", games=100) for name in ("greedy", "random"))
    >>> compare(greedy, random)

Each name is imported when it is first used, so what needs no torch runs without the `agents` extra.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

from solitaire_agents import _moved  # noqa: F401
from solitaire_agents._extras import explained
from solitaire_env._shared.old_paths import old_names

if TYPE_CHECKING:
    from solitaire_agents.evaluation.benchmarking import benchmark as benchmark
    from solitaire_agents.evaluation.comparison import Comparison as Comparison
    from solitaire_agents.evaluation.comparison import SeedComparison as SeedComparison
    from solitaire_agents.evaluation.comparison import compare as compare
    from solitaire_agents.evaluation.reference import reference_curves as reference_curves
    from solitaire_agents.evaluation.report import Played as Played
    from solitaire_agents.evaluation.report import Report as Report
    from solitaire_agents.evaluation.report import table as table
    from solitaire_agents.evaluation.review import ReviewStep as ReviewStep
    from solitaire_agents.evaluation.review import review as review
    from solitaire_agents.evaluation.scores import Scores as Scores
    from solitaire_agents.evaluation.scoring import evaluate as evaluate
    from solitaire_agents.evaluation.showing import show as show
    from solitaire_agents.evaluation.survey import Survey as Survey
    from solitaire_agents.evaluation.survey import Verdict as Verdict
    from solitaire_agents.evaluation.survey import solve_deals as solve_deals
    from solitaire_agents.evaluation.verdicts import benchmark_verdicts as benchmark_verdicts
    from solitaire_agents.players.base import Agent as Agent
    from solitaire_agents.players.learned import ModelAgent as ModelAgent
    from solitaire_agents.players.learned import PolicyAgent as PolicyAgent
    from solitaire_agents.players.loading import load_agent as load_agent
    from solitaire_agents.players.network import NetworkAgent as NetworkAgent
    from solitaire_agents.players.search import SearchAgent as SearchAgent
    from solitaire_agents.players.value.agent import ValueAgent as ValueAgent
    from solitaire_agents.sb3.card_policy import CardPolicy as CardPolicy
    from solitaire_agents.sb3.card_policy import TokenPolicy as TokenPolicy
    from solitaire_agents.sb3.masked_dqn import MaskedDQN as MaskedDQN
    from solitaire_agents.sb3.masked_policy import MaskedPolicy as MaskedPolicy
    from solitaire_agents.sb3.vec_env import make_vec_env as make_vec_env
    from solitaire_agents.training.api import resume as resume
    from solitaire_agents.training.api import train as train
    from solitaire_agents.training.curves import learning_curve as learning_curve
    from solitaire_agents.training.dqn.settings import DQNSettings as DQNSettings
    from solitaire_agents.training.imitation.settings import ImitationSettings as ImitationSettings
    from solitaire_agents.training.ppo.settings import Settings as Settings
    from solitaire_agents.training.seeds import train_seeds as train_seeds
    from solitaire_agents.training.td.settings import TDSettings as TDSettings

#: The module that holds each name of the core install.
_CORE = {
    "Agent": "players.base",
    "Comparison": "evaluation.comparison",
    "DQNSettings": "training.dqn.settings",
    "ImitationSettings": "training.imitation.settings",
    "NetworkAgent": "players.network",
    "Played": "evaluation.report",
    "Report": "evaluation.report",
    "ReviewStep": "evaluation.review",
    "Scores": "evaluation.scores",
    "SearchAgent": "players.search",
    "SeedComparison": "evaluation.comparison",
    "Settings": "training.ppo.settings",
    "Survey": "evaluation.survey",
    "TDSettings": "training.td.settings",
    "ValueAgent": "players.value.agent",
    "Verdict": "evaluation.survey",
    "benchmark": "evaluation.benchmarking",
    "benchmark_verdicts": "evaluation.verdicts",
    "compare": "evaluation.comparison",
    "evaluate": "evaluation.scoring",
    "load_agent": "players.loading",
    "reference_curves": "evaluation.reference",
    "review": "evaluation.review",
    "show": "evaluation.showing",
    "solve_deals": "evaluation.survey",
    "table": "evaluation.report",
}
#: The same for the names that need the `agents` extra.
_WITH_EXTRA = {
    "CardPolicy": "sb3.card_policy",
    "MaskedDQN": "sb3.masked_dqn",
    "MaskedPolicy": "sb3.masked_policy",
    "ModelAgent": "players.learned",
    "PolicyAgent": "players.learned",
    "TokenPolicy": "sb3.card_policy",
    "learning_curve": "training.curves",
    "make_vec_env": "sb3.vec_env",
    "resume": "training.api",
    "train": "training.api",
    "train_seeds": "training.seeds",
}
_HOMES = _CORE | _WITH_EXTRA

# help() and `import *` fetch every listed name, so only those that can be imported are listed.
__all__ = sorted(_HOMES if importlib.util.find_spec("sb3_contrib") else _CORE)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        return old_names(__name__)(name)
    with explained():
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
