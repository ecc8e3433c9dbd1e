"""What Python may use of each template, with the templates' own types, so that mypy checks every call into a kernel.

Only a type checker reads this file: a template cannot be imported without a game.
"""

from solitaire_env.engine.kernels import batch, beam, best_first, detours, new_deals, play, repeats, single, states


class BatchKernels:
    """`kernels/batch.py`."""

    advance = staticmethod(batch.advance)


class BeamKernels:
    """`kernels/beam.py`."""

    run_stage = staticmethod(beam.run_stage)
    STEP = beam.STEP
    NODES = beam.NODES
    BEST = beam.BEST
    BEST_CARDS = beam.BEST_CARDS


class BestFirstKernels:
    """`kernels/best_first.py`."""

    explore = staticmethod(best_first.explore)
    rehash = staticmethod(best_first.rehash)
    trace = staticmethod(best_first.trace)
    MOVE_ROOM = best_first.MOVE_ROOM
    QUEUE = best_first.QUEUE
    NODE = best_first.NODE
    PAUSED = best_first.PAUSED
    WON = best_first.WON
    DRY = best_first.DRY


class DetoursKernels:
    """`kernels/detours.py`."""

    shorten = staticmethod(detours.shorten)


class NewDealsKernels:
    """`kernels/new_deals.py`."""

    deal_random = staticmethod(new_deals.deal_random)
    deal_decks = staticmethod(new_deals.deal_decks)
    build_winnable = staticmethod(new_deals.build_winnable)


class PlayKernels:
    """`kernels/play.py`."""

    EPISODE = play.EPISODE
    PROOF_NODE = play.PROOF_NODE
    PROOF_NODES = play.PROOF_NODES


class RepeatsKernels:
    """`kernels/repeats.py`."""

    recall = staticmethod(repeats.recall)


class SingleKernels:
    """`kernels/single.py`."""

    move = staticmethod(single.move)
    prove = staticmethod(single.prove)
    replay = staticmethod(single.replay)
    step = staticmethod(single.step)


class StatesKernels:
    """`kernels/states.py`."""

    begin = staticmethod(states.begin)
    step = staticmethod(states.step)
    expand = staticmethod(states.expand)
    branch = staticmethod(states.branch)
    shuffle_stocks = staticmethod(states.shuffle_stocks)
    write_observations = staticmethod(states.write_observations)
    write_masks = staticmethod(states.write_masks)
    write_keys = staticmethod(states.write_keys)
    write_stocks = staticmethod(states.write_stocks)
