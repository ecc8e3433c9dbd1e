"""Turns a critic's output, which is a shaped and discounted return, into the cards expected at the end."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from solitaire_env import States
from solitaire_env.jit import Array

#: The steps that a card takes to go home. In the games that they win, the shipped networks take 1.5 to 1.9.
_STEPS_PER_CARD = 1.8


@dataclass(frozen=True)
class ValueUnits:
    """How the return that a critic predicts was made from the env's rewards.

    Attributes:
        reward: The env's option: `"cards"` or `"win"`.
        reward_scale: What the env's reward was multiplied by.
        win_bonus: What was added to the scaled reward of a win.
        step_cost: What was taken from the scaled reward of every step.
        gamma: The discount.
    """

    reward: str = "cards"
    reward_scale: float = 1.0
    win_bonus: float = 0.0
    step_cost: float = 0.0
    gamma: float = 1.0

    @classmethod
    def of_run(cls, record: Mapping[str, Any]) -> Self:
        """Read the units from a run's `run.json`, or from the JSON beside shipped weights."""
        settings = record["settings"]
        shaping = {name: settings[name] for name in ("reward_scale", "win_bonus", "step_cost") if name in settings}
        return cls(record["options"].get("reward", "cards"), gamma=settings["gamma"], **shaping)

    def expected_cards(self, returns: Array, states: States) -> Array:
        """Estimate the cards that each game will have at home when it ends, from its predicted return.

        One number cannot tell the cards to come from the chance of a win or the length of the game, so two things
        are assumed. The cards come at an even pace. And a game that expects a share `y` of the cards left is won
        with probability `y ** 2`. The return is then `linear * y + quadratic * y ** 2`, which is solved for `y`.
        With `reward="cards"` and no bonus, cost or discount, the result is exact.

        Args:
            returns: The critic's output for each game.
            states: The games.

        Returns:
            A number for each game, from its cards at home to all the cards. A return that is not finite gives NaN.
        """
        cards = states.cards
        cards_left = states.definition.CARDS - cards
        steps = _STEPS_PER_CARD * cards_left
        final_discount = self.gamma**steps
        discounted_steps = steps if self.gamma == 1 else (1 - final_discount) / (1 - self.gamma)

        if self.reward == "win":
            card_reward = 0.0
            win_reward = self.reward_scale + self.win_bonus
        else:
            card_reward = self.reward_scale
            win_reward = self.win_bonus
        linear = card_reward / _STEPS_PER_CARD * discounted_steps
        quadratic = win_reward * final_discount
        gains = np.maximum(returns + self.step_cost * discounted_steps, 0)

        # This form of the quadratic formula still holds where either coefficient is zero.
        divisor = linear + np.sqrt(linear**2 + 4 * quadratic * np.where(np.isfinite(returns), gains, np.nan))
        share = 2 * gains / np.maximum(divisor, np.finfo(np.float32).tiny)
        expected: Array = cards + cards_left * np.minimum(share, 1)
        return expected
