"""The table of training algorithms."""

from dataclasses import fields
from typing import NamedTuple

from solitaire_agents.training.ppo.settings import Settings
from solitaire_agents.training.settings import RunSettings
from solitaire_agents.training.td.settings import TDSettings


class Algorithm(NamedTuple):
    """What `train(..., algorithm=name)` uses."""

    settings: type[RunSettings]
    #: Its `Learner`, as "module:class". It is imported only when a run starts, as it may need torch.
    learner: str

    @property
    def setting_names(self) -> tuple[str, ...]:
        """The names of its settings."""
        return tuple(each.name for each in fields(self.settings))


ALGORITHMS = {
    "ppo": Algorithm(Settings, "solitaire_agents.training.ppo.learner:PPOLearner"),
    "td": Algorithm(TDSettings, "solitaire_agents.training.td.learner:TDLearner"),
}
