"""Learning a value network by TD(λ), from the games that it plays."""

from collections.abc import Generator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from solitaire_agents.players.value.agent import ValueAgent
from solitaire_agents.players.value.files import ValueWeights
from solitaire_agents.players.value.searcher import Searcher, new_searcher
from solitaire_agents.training.algorithms import TDSettings
from solitaire_agents.training.config import RunConfig
from solitaire_agents.training.learner import Learner
from solitaire_agents.training.td.fitting import Fitter
from solitaire_agents.training.user_objects import UserObjects
from solitaire_env.games.shuffles import generator_state
from solitaire_env.jit import Array

#: Games are dealt and played this many at a time.
_GAMES = 16
#: The `patience` of the first update. It grows to the setting's value by the end of the run.
_FIRST_PATIENCE = 10
#: The patience of the last turn's search, which needs no network, in multiples of that of the others.
_FINAL_PATIENCE = 50


@dataclass
class _Totals:
    """Sums since the last row of the log."""

    games: float = 0
    wins: float = 0
    cards: float = 0
    turns: float = 0
    squared_error: float = 0


class TDLearner(Learner[TDSettings]):
    """Each update plays games with the network as it is, and then learns from each of their turns once.

    Each update seeds its own generator from the run's seed and the steps so far, so a checkpoint needs no generator.
    The player searches each turn, so its `moves` are not counted.
    """

    def __init__(self, config: RunConfig[TDSettings], device: str) -> None:
        super().__init__(config, device)
        settings = config.settings
        self._dealer = config.env.new_dealer()
        self._dealer.rewind(generator_state(settings.seed))
        self._variant = self._dealer.variant
        self._fitter = Fitter(config.game_id, settings.width, settings.seed)
        room = min(settings.update_steps, settings.steps) + _GAMES * self._variant.engine.definition.CARDS
        self._examples = np.zeros(room, self._fitter.kernels.EXAMPLE)
        self._totals = _Totals()

    @staticmethod
    def network_of(source: object, given: dict[str, Any], objects: UserObjects) -> tuple[dict[str, Any], UserObjects]:
        """Return the width of a value player's network, and the `objects` as they are."""
        return ({"width": _width_of(source)} if isinstance(source, ValueAgent) else {}), objects

    def start_from(self, source: object) -> None:
        """Take the first weights from a value player."""
        config = self.config
        if not isinstance(source, ValueAgent) or source.weights.game_id != config.game_id:
            raise ValueError(f"td starts from a value network of {config.game_id}, and {config.start_from} is not one")
        if _width_of(source) != self.settings.width:
            raise ValueError(f"{config.start_from} has a width of {_width_of(source)}, not {self.settings.width}")
        self._fitter.take(source.weights.network)

    def updates(self) -> Generator[None, None, None]:
        """Learn for the `steps` of the settings. Games are played whole, so `total_steps` may grow a little."""
        settings = self.settings
        while self.steps < settings.steps:
            random = np.random.default_rng([settings.seed, self.steps])
            searcher = self._searcher()
            count = self._play(min(settings.update_steps, settings.steps - self.steps), searcher, random)
            for batch in np.array_split(random.permutation(count), max(1, count // settings.batch_size)):
                self._totals.squared_error += self._fitter.fit(self._examples, batch, searcher, self._rate())
            self.steps += count
            self.total_steps = max(self.total_steps, self.steps)
            yield

    def _rate(self) -> float:
        return self.settings.learning_rate * max(0, 1 - self.steps / self.settings.steps)

    def _searcher(self) -> Searcher:
        settings = self.settings
        first = min(_FIRST_PATIENCE, settings.patience)
        share_done = self.steps / settings.steps
        patience = round(first * (settings.patience / first) ** share_done**3)
        network = self._fitter.network
        return new_searcher(self.config.game_id, network, settings.win_bonus, patience, _FINAL_PATIENCE * patience)

    def _play(self, wanted: int, searcher: Searcher, random: np.random.Generator) -> int:
        """Play whole games until there are `wanted` examples or more. Return how many there are."""
        engine = self._variant.engine
        episodes = np.zeros(_GAMES, engine.episode)
        cards = np.zeros(_GAMES, np.int64)
        count = 0
        while count < wanted:
            self._dealer.deal(episodes, np.arange(_GAMES), random.integers(2**64, size=(_GAMES, 1), dtype=np.uint64))
            examples = self._examples[count:]
            turns = self._fitter.kernels.play_games(episodes, searcher, self.settings.td_lambda, examples, cards)
            if not turns:
                raise ValueError("td learns from the cards that are turned up, and these games have no stock")
            count += turns
            self._totals.games += _GAMES
            self._totals.wins += int(np.count_nonzero(cards == engine.definition.CARDS))
            self._totals.cards += int(cards.sum())
            self._totals.turns += turns
        return count

    def take_log(self) -> dict[str, float]:
        """Return the means of the games since the last call. `value_loss` is a value's squared error, in cards."""
        totals = self._totals
        self._totals = _Totals()
        if not totals.games:
            return {}
        return {
            "win_rate": totals.wins / totals.games,
            "mean_cards": totals.cards / totals.games,
            "episode_steps": totals.turns / totals.games,
            "value_loss": totals.squared_error / totals.turns,
            "learning_rate": self._rate(),
        }

    def _weights(self) -> ValueWeights:
        return ValueWeights(self.config.game_id, self._variant.rules, self.settings.win_bonus, self._fitter.network)

    def agent(self, name: str) -> ValueAgent:
        """Return an agent with a copy of the present weights."""
        return ValueAgent(self._weights(), name, self.settings.seed)

    def state(self) -> dict[str, Array]:
        """Return the weights, the optimiser, the place in a list of deals, and the sums that are not yet logged."""
        totals = np.array(astuple(self._totals), np.float64)
        return self._fitter.state() | {"deals": np.array(self._dealer.dealt), "totals": totals}

    def restore(self, arrays: dict[str, Array]) -> None:
        """Load a `state`."""
        self._fitter.restore(arrays)
        self._dealer.dealt = [int(arrays["deals"].item())]
        self._totals = _Totals(*arrays["totals"].tolist())

    def save_weights(self, path: Path) -> None:
        """Write the file that `load_agent` plays."""
        self._weights().save(path, self.steps)


def _width_of(agent: ValueAgent) -> int:
    return int(agent.weights.network.first.shape[1])
