"""Agents for solitaire-env, and the tools to train, score and compare them.

- To score an agent, shipped or your own: `evaluate`, which returns a `Report`; then `table` and `compare`.
- To report a method: `benchmark`, which returns `Scores`; and `reference_curves`.
- To get an agent: `load_agent` for a shipped or trained one, `NetworkAgent` for your network, or subclass `Agent`.
- To search with a network: `TreeSearchAgent`, or `tree_search` in your own loop. For a language model: `TextAgent`.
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

import importlib.util
from typing import Any

import lazy_loader

from solitaire_agents import legacy  # noqa: F401
from solitaire_agents._extras import explained

#: The names that cannot be imported without the `agents` extra.
_NEED_EXTRA = (
    "CardPolicy",
    "MaskedDQN",
    "MaskedPolicy",
    "ModelAgent",
    "PolicyAgent",
    "TokenPolicy",
    "learning_curve",
    "make_vec_env",
    "resume",
    "train",
    "train_seeds",
)

_import_name, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
if not importlib.util.find_spec("sb3_contrib"):
    # help() and `import *` fetch every listed name.
    __all__ = [name for name in __all__ if name not in _NEED_EXTRA]


def __getattr__(name: str) -> Any:
    with explained():
        return _import_name(name)


def __dir__() -> list[str]:
    return list(__all__)
