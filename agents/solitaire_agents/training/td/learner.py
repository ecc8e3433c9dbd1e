"""Learning a value network by TD(λ), from the games that it plays."""

import os
from collections.abc import Generator
from pathlib import Path
from typing import Any, cast

import numpy as np

from solitaire_agents.players.loading import load_agent
from solitaire_agents.players.value.agent import ValueAgent
from solitaire_agents.players.value.files import ValueWeights
from solitaire_agents.players.value.searcher import Searcher, new_searcher
from solitaire_agents.training.learner import Learner
from solitaire_agents.training.own_parts import OwnParts
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.td.fitting import Fitter
from solitaire_agents.training.td.settings import TDSettings
from solitaire_env.jit import Array

#: Games are dealt and played this many at a time.
_GAMES = 16
#: The `patience` of the first update. It grows to the setting's value by the end of the run.
_FIRST_PATIENCE = 10
#: The patience of the last turn's search, which needs no network, in multiples of that of the others.
_FINAL_PATIENCE = 50
_MOST_EMPTY_ROUNDS = 1000
_TOTALS = ("games", "wins", "cards", "turns", "squared_error")


class TDLearner(Learner):
    """Each update plays games with the network as it is, and then learns from each of their turns once.

    Each update seeds its own generator from the run's seed and the steps so far, so a checkpoint needs no generator.
    """

    USES_GLOBAL_GENERATORS = False

    def __init__(self, plan: Plan, device: str, own: OwnParts) -> None:
        super().__init__(plan, device, own)
        self.settings = settings = cast("TDSettings", plan.settings)
        self._dealer = plan.env.new_dealer()
        self._variant = variant = self._dealer.variant
        self._fitter = Fitter(variant.game_id, settings.width, settings.seed)
        room = min(settings.update_steps, settings.steps) + _GAMES * variant.engine.definition.CARDS
        self._examples = np.zeros(room, self._fitter.kernels.EXAMPLE)
        #: Sums since the last row of the log.
        self._totals = dict.fromkeys(_TOTALS, 0.0)

    def start_from(self, source: Any) -> None:
        """Take the first weights from "value", a run's folder or a `ValueAgent`."""
        variant, width = self._variant, self.settings.width
        is_name = isinstance(source, str | os.PathLike)
        agent = load_agent(source, variant.game_id, **self.plan.rule_options) if is_name else source
        if not isinstance(agent, ValueAgent) or agent.weights.game_id != variant.game_id:
            raise ValueError(f"td starts from a value network of {variant.game_id}, and {source} is not one")
        if (found := agent.weights.network.first.shape[1]) != width:
            raise ValueError(f"{source} has a width of {found}, not {width}: set the width to {found}")
        self._fitter.take(agent.weights.network)

    def updates(self) -> Generator[None, None, None]:
        """Learn for the `steps` of the settings. Games are played whole, so `total_steps` may grow a little."""
        settings = self.settings
        while self.steps < settings.steps:
            random = np.random.default_rng([settings.seed, self.steps])
            searcher = self._searcher()
            count = self._play(min(settings.update_steps, settings.steps - self.steps), searcher, random)
            for batch in np.array_split(random.permutation(count), max(1, count // settings.batch_size)):
                self._totals["squared_error"] += self._fitter.fit(self._examples, batch, searcher, self._rate())
            self.steps += count
            self.total_steps = max(self.total_steps, self.steps)
            yield

    def _rate(self) -> float:
        return self.settings.learning_rate * max(0, 1 - self.steps / self.settings.steps)

    def _searcher(self) -> Searcher:
        settings = self.settings
        first = min(_FIRST_PATIENCE, settings.patience)
        patience = round(first * (settings.patience / first) ** (self.steps / settings.steps) ** 3)
        network = self._fitter.network
        return new_searcher(self._variant.game_id, network, settings.win_bonus, patience, _FINAL_PATIENCE * patience)

    def _play(self, wanted: int, searcher: Searcher, random: np.random.Generator) -> int:
        """Play whole games until there are `wanted` examples or more. Return how many there are."""
        engine, play_games = self._variant.engine, self._fitter.kernels.play_games
        episodes, cards = np.zeros(_GAMES, engine.episode), np.zeros(_GAMES, np.int64)
        count = rounds = 0
        while count < wanted:
            self._dealer.deal(episodes, np.arange(_GAMES), random.integers(2**64, size=(_GAMES, 1), dtype=np.uint64))
            turns = play_games(episodes, searcher, self.settings.td_lambda, self._examples[count:], cards)
            wins = np.count_nonzero(cards == engine.definition.CARDS)
            for name, amount in {"games": _GAMES, "wins": wins, "cards": cards.sum(), "turns": turns}.items():
                self._totals[name] += float(amount)
            count, rounds = count + turns, rounds + 1
            if count == 0 and rounds == _MOST_EMPTY_ROUNDS:
                raise ValueError("td learns from the cards that are turned up, and these start positions have no stock")
        return count

    def take_log(self) -> dict[str, float]:
        """The means of the games since the last call. `value_loss` is the squared error of a value, in cards."""
        totals, self._totals = self._totals, dict.fromkeys(_TOTALS, 0.0)
        if not totals["games"]:
            return {}
        return {
            "win_rate": totals["wins"] / totals["games"],
            "mean_cards": totals["cards"] / totals["games"],
            "episode_steps": totals["turns"] / totals["games"],
            "value_loss": totals["squared_error"] / totals["turns"],
            "learning_rate": self._rate(),
        }

    def _weights(self) -> ValueWeights:
        return ValueWeights(self._variant.game_id, self._variant.rules, self.settings.win_bonus, self._fitter.network)

    def agent(self, name: str) -> ValueAgent:
        """An agent with a copy of the present weights."""
        return ValueAgent(self._weights(), name, self.settings.seed)

    def state(self) -> dict[str, Array]:
        """The weights, the optimiser, the place in a list of deals, and the sums that are not yet logged."""
        totals = np.array(list(self._totals.values()))
        return self._fitter.state() | {"deals": np.array([self._dealer.cursor]), "totals": totals}

    def restore(self, arrays: dict[str, Array]) -> None:
        """Load a `state`."""
        self._fitter.restore(arrays)
        self._dealer.cursor = int(arrays["deals"].item())
        if "totals" in arrays:  # Earlier releases did not store them.
            self._totals = dict(zip(_TOTALS, arrays["totals"].tolist(), strict=True))

    def save_weights(self, path: Path) -> None:
        """Write the file that `load_agent` plays."""
        self._weights().save(path, self.steps)
