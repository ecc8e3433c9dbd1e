"""The files that come with the package, and the games that each is for."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import solitaire_env
from solitaire_agents.legacy import upgrade_run
from solitaire_env.engine.variant import Variant
from solitaire_env.utils.files import read_json

WEIGHTS = Path(__file__).with_name("weights")
#: The benchmark's reference results and learning curves.
REFERENCE = Path(__file__).with_name("reference")
_CORE = Path(solitaire_env.__file__).parent
# A wheel holds the verdicts in the package, and a checkout in seeds/.
VERDICTS = _CORE / "seeds" if (_CORE / "seeds").is_dir() else _CORE.parent / "seeds" / "verdicts"


class Entry(NamedTuple):
    """An agent's weights, and the games that they are for. None stands for any head start, or any source of deals."""

    agent: str
    file: Path
    game_id: str
    rules: str
    head_starts: range | None = None
    deals: str | None = None


_LANES = "ShadyLanes-v0"
_INDEFATIGABLE = "Indefatigable-v0"
_PPO = (
    Entry("ppo", WEIGHTS / "ppo-shady-lanes-standard-ladder.safetensors", _LANES, "standard", range(3, 12)),
    Entry("ppo", WEIGHTS / "ppo-shady-lanes-standard-winnable.safetensors", _LANES, "standard", deals="winnable"),
    Entry("ppo", WEIGHTS / "ppo-shady-lanes-standard.safetensors", _LANES, "standard"),
    Entry("ppo", WEIGHTS / "ppo-shady-lanes-pysol.safetensors", _LANES, "pysol"),
    Entry("ppo", WEIGHTS / "ppo-indefatigable-standard.safetensors", _INDEFATIGABLE, "standard"),
    Entry("ppo", WEIGHTS / "ppo-indefatigable-pysol.safetensors", _INDEFATIGABLE, "pysol"),
    Entry("ppo", WEIGHTS / "ppo-indefatigable-rows.safetensors", _INDEFATIGABLE, "rows"),
)
#: A game gets the first entry of an agent that fits it. The JSON beside a network has the command that trained it.
TABLE = (
    *_PPO,
    Entry("distilled", WEIGHTS / "distilled-shady-lanes-standard-ladder.safetensors", _LANES, "standard", range(4, 9)),
    Entry("distilled", WEIGHTS / "distilled-shady-lanes-pysol.safetensors", _LANES, "pysol"),
    # In the other games, `ppo` is the strongest network that does not search.
    *(entry._replace(agent="distilled") for entry in _PPO),
    Entry("value", WEIGHTS / "value-shady-lanes-standard-ladder.safetensors", _LANES, "standard", range(1, 12)),
    Entry("value", WEIGHTS / "value-shady-lanes-standard.safetensors", _LANES, "standard"),
    Entry("value", WEIGHTS / "value-shady-lanes-pysol.safetensors", _LANES, "pysol"),
)
#: The names of the shipped agents that are networks.
NETWORKS = tuple(dict.fromkeys(entry.agent for entry in TABLE))


@cache
def find(agent: str, variant: Variant, deals: str = "random") -> Path | None:
    """Return the shipped weights of this `agent` for a game, or None. `redeals` and `when_stuck` play no part."""
    for entry in TABLE:
        if (
            (entry.agent, entry.game_id, entry.rules) == (agent, variant.game_id, variant.rules)
            and (entry.head_starts is None or variant.head_start in entry.head_starts)
            and entry.deals in (None, deals)
        ):
            return entry.file
    return None


def record_of(weights: Path) -> dict[str, Any]:
    """Read the JSON beside shipped weights, which says how they were trained, as a run's `run.json` does."""
    record: dict[str, Any] = upgrade_run(read_json(weights.with_suffix(".json")))
    return record


class Selection(NamedTuple):
    """A shipped agent's name, and the game for which its weights are selected."""

    name: str
    variant: Variant
    deals: str = "random"

    @property
    def file(self) -> Path:
        """The weights. A ValueError is raised if there are none."""
        if (path := find(self.name, self.variant, self.deals)) is None:
            raise ValueError(
                f"no {self.name} weights are shipped for {self.variant}: train some and load the run's folder, "
                "or use the search agent, which plays every game"
            )
        return path
