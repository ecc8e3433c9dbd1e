"""Choosing a turn by what follows it, over the cards that could come. It is how `search` uses the value network."""

import hashlib
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from solitaire_agents import shipped
from solitaire_agents.players.value.agent import FINAL_PATIENCE, best_turns
from solitaire_agents.players.value.files import ValueWeights, shipped_weights
from solitaire_agents.players.value.searcher import Searcher, new_searcher, turns_of
from solitaire_env import Game
from solitaire_env.cards import NAMES
from solitaire_env.engine.variant import Variant
from solitaire_env.games.protocol import Fields
from solitaire_env.jit import Array


@dataclass(frozen=True)
class Budget:
    """The limits of a look-ahead, as stored beside each shipped network. Margins are in cards, with the win bonus."""

    #: The patience of this turn's search, of each later one's, and of a later one's with the stock gone.
    patience: int = 3000
    next_patience: int = 20
    final_patience: int = 2000
    #: The best ends of the turn that are tried against every next card, if they are within the margin of the best.
    candidates: int = 6
    margin: float = 3.0
    #: The best of those, within a second margin, go on to rollouts of `depth` cards.
    finalists: int = 3
    final_margin: float = 1.0
    depth: int = 5
    #: A round has a rollout for each kind of next card.
    rounds: int = 1
    #: The patience of a rollout's turns, and the weight of each one's value against that of the one before.
    rollout_patience: int = 15
    decay: float = 0.8
    #: The weight of a finalist's score after one card, against that of its rollouts.
    first_weight: float = 0.4


class Prospects(NamedTuple):
    """A position, and the cards that could come."""

    state: Array
    #: Sorted, so that the true order cannot be used.
    stock: Array
    #: For each kind of card, the place of one in `stock`, and the probability that the kind comes next.
    places: Array
    probs: Array

    @classmethod
    def of(cls, game: Game) -> Self:
        """Return the prospects of a game that has a stock."""
        state = game.episode.state()
        stock = np.sort(state["stock"][0, 0, : game.stock_size])
        _, places, copies = np.unique(_kinds(game.variant)[stock], return_index=True, return_counts=True)
        return cls(state, stock, places, copies / len(stock))

    def next_cards(self) -> Array:
        """Return a row of one card for each kind."""
        return self.stock[self.places].reshape(-1, 1)

    def futures(self, depth: int, random: np.random.Generator) -> Array:
        """Return a row for each kind: a card of that kind, and then others at random, up to `depth` in all."""
        order = random.random((len(self.places), len(self.stock)))
        order[np.arange(len(self.places)), self.places] = -1
        return np.ascontiguousarray(self.stock[order.argsort(1)[:, :depth]])


@cache
def _kinds(variant: Variant) -> Array:
    """Return a number for each card code, which is equal for cards that play alike."""
    state = Fields(variant.blank)
    return np.array([variant.engine.definition.card_kind(state, card) for card in range(len(NAMES))])


class LookAhead:
    """Plans turns with a network and a budget."""

    def __init__(self, weights: ValueWeights, budget: Budget) -> None:
        self.weights = weights
        self.budget = budget

    def fingerprint(self) -> str:
        """Return twelve hex digits that tell these weights with this budget from others."""
        return hashlib.sha256(f"{self.weights.fingerprint()} {self.budget}".encode()).hexdigest()[:12]

    def plan_turn(self, game: Game, seed: int) -> bytes:
        """Return the actions of the best turn. `seed` draws the rollouts' cards."""
        budget = self.budget
        lines = best_turns(game, self._searcher(budget.patience, FINAL_PATIENCE), budget.candidates, budget.margin)
        if len(lines) == 1:
            return lines[0]
        prospects = Prospects.of(game)
        scores = self._try(prospects, lines, prospects.next_cards(), budget.next_patience)
        finalists = _best_few(scores, budget.finalists, budget.final_margin)
        if len(finalists) == 1 or len(prospects.stock) == 1:
            return lines[int(finalists[0])]
        return self._race(prospects, [lines[index] for index in finalists], scores[finalists], seed)

    def _race(self, prospects: Prospects, lines: list[bytes], first_scores: Array, seed: int) -> bytes:
        """Choose among the finalists by rollouts. All meet the same cards, which lowers the variance."""
        budget = self.budget
        random = np.random.default_rng(seed)
        rounds = [prospects.futures(budget.depth, random) for _ in range(budget.rounds)]
        scores = np.mean([self._try(prospects, lines, futures, budget.rollout_patience) for futures in rounds], 0)
        return lines[np.argmax(scores + budget.first_weight * first_scores)]

    def _try(self, prospects: Prospects, lines: list[bytes], futures: Array, patience: int) -> Array:
        """Return the mean score of each line over `futures`, which has a row for each kind of next card."""
        searcher = self._searcher(patience, self.budget.final_patience)
        scores = np.empty((len(lines), len(futures)))
        for line, row in zip(lines, scores, strict=True):
            actions = np.frombuffer(line, np.uint8)
            turns_of(self.weights.game_id).try_futures(
                prospects.state, actions, futures, searcher, self.budget.decay, row
            )
        means: Array = (scores * prospects.probs).sum(1)
        return means

    def _searcher(self, patience: int, final_patience: int) -> Searcher:
        weights = self.weights
        return new_searcher(weights.game_id, weights.network, weights.win_bonus, patience, final_patience)


def _best_few(scores: Array, count: int, margin: float) -> Array:
    """Return the indices of the `count` highest scores, best first, as far as they are within `margin` of the best."""
    best = np.argsort(-scores, kind="stable")[:count]
    close: Array = best[scores[best] >= scores[best[0]] - margin]
    return close


@cache
def shipped_budget(variant: Variant) -> Budget:
    """Return the budget that was tuned for the shipped weights of these rules, or the default if there are none."""
    if (path := shipped.find("value", variant)) is None:
        return Budget()
    return Budget(**shipped.record_of(path)["search"])


@cache
def shipped_look_ahead(variant: Variant) -> LookAhead | None:
    """Return the look-ahead with the shipped weights and their budget, or None if the rule set has none."""
    weights = shipped_weights(variant)
    return None if weights is None else LookAhead(weights, shipped_budget(variant))
