"""Opens a batch of games that the first release pickled."""

from typing import Any

import numpy as np

from solitaire_env.engine.dealer import as_bytes
from solitaire_env.engine.kernels import visits


def upgrade_batch(state: dict[str, Any]) -> dict[str, Any]:
    """A pickled `Batch`'s attributes, in the current form.

    The first release had shorter records, and for `no_repeat` a list of fingerprints a game, `_seen`.
    """
    if "_seen" not in state:
        return state
    old, lists = state["_episodes"], state["_seen"]
    episodes = np.zeros(len(old), state["_engine"].episode)
    as_bytes(episodes)[:, : old.itemsize] = as_bytes(old)
    episodes["from_old_pickle"] = True
    room = visits.room_for(int(old["seen"].max()) + 1) if lists.shape[1] else 0
    tables, no_counts = np.zeros((len(old), room), np.uint64), np.empty(0, np.int64)
    for index, length in enumerate(old["seen"].tolist()):
        positions = 0
        for fingerprint in lists[index, :length]:
            positions = visits.add(tables[index], no_counts, positions, fingerprint)
        episodes["seen"][index] = positions
    return {name: value for name, value in state.items() if name != "_seen"} | {
        "_episodes": episodes,
        "_tables": tables,
    }
