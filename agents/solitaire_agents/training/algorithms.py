"""The table of algorithms. A new one is a folder with its settings and its `Learner`, and a line here."""

from typing import NamedTuple

from solitaire_agents.training.base_settings import RunSettings
from solitaire_agents.training.dqn.settings import DQNSettings
from solitaire_agents.training.imitation.settings import ImitationSettings
from solitaire_agents.training.ppo.settings import Settings
from solitaire_agents.training.td.settings import TDSettings


class Algorithm(NamedTuple):
    """An algorithm's settings, and its learner as "module:class". That is imported on use, as it may need torch."""

    settings: type[RunSettings]
    learner: str


ALGORITHMS = {
    "ppo": Algorithm(Settings, "solitaire_agents.training.ppo.learner:PPOLearner"),
    "dqn": Algorithm(DQNSettings, "solitaire_agents.training.dqn.learner:DQNLearner"),
    "imitation": Algorithm(ImitationSettings, "solitaire_agents.training.imitation.learner:ImitationLearner"),
    "td": Algorithm(TDSettings, "solitaire_agents.training.td.learner:TDLearner"),
}
DEFAULT_ALGORITHM = "ppo"
