"""Shady Lanes: two decks, four piles, four reserve slots, one pass through the stock."""

from solitaire_env.games.shady_lanes.backwards import *  # noqa: F403
from solitaire_env.games.shady_lanes.hints import *  # noqa: F403
from solitaire_env.games.shady_lanes.observations import *  # noqa: F403
from solitaire_env.games.shady_lanes.rules import *  # noqa: F403
from solitaire_env.games.shady_lanes.summary import *  # noqa: F403
from solitaire_env.games.shady_lanes.value_inputs import *  # noqa: F403
