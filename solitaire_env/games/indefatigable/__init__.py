"""Indefatigable: one deck, twelve open piles, two redeals."""

from solitaire_env.games.indefatigable.hints import *  # noqa: F403
from solitaire_env.games.indefatigable.observations import *  # noqa: F403
from solitaire_env.games.indefatigable.rules import *  # noqa: F403
from solitaire_env.games.indefatigable.summary import *  # noqa: F403
