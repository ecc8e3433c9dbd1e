"""The table of algorithms. A new one is a folder with its settings and its `Learner`, and a line here."""

import pkgutil
from dataclasses import fields
from typing import Any, NamedTuple

from solitaire_agents._extras import explained
from solitaire_agents.training.settings import BaseSettings


class Algorithm(NamedTuple):
    """An algorithm's two classes, as "module:class". Each is imported on first use, as a learner may need torch."""

    settings_path: str
    learner: str

    @property
    def settings(self) -> type[BaseSettings]:
        """The class of its settings."""
        found: type[BaseSettings] = pkgutil.resolve_name(self.settings_path)
        return found

    @property
    def setting_names(self) -> tuple[str, ...]:
        """The names of its settings."""
        return tuple(each.name for each in fields(self.settings))

    @property
    def learner_class(self) -> Any:
        """Its subclass of `Learner`."""
        with explained():
            return pkgutil.resolve_name(self.learner)


def _in_folder(folder: str, settings: str, learner: str) -> Algorithm:
    return Algorithm(f"{__package__}.{folder}.settings:{settings}", f"{__package__}.{folder}.learner:{learner}")


ALGORITHMS = {
    "ppo": _in_folder("ppo", "Settings", "PPOLearner"),
    "dqn": _in_folder("dqn", "DQNSettings", "DQNLearner"),
    "imitation": _in_folder("imitation", "ImitationSettings", "ImitationLearner"),
    "td": _in_folder("td", "TDSettings", "TDLearner"),
}
DEFAULT_ALGORITHM = "ppo"
