"""Games with made-up annotations, for the tests of the replay page."""

import random
from types import SimpleNamespace

from helpers import indefatigable, lanes


def annotations(game, costs=None, exact=True):
    """Random probabilities, and a review in which the moves at the indices in `costs` cost so many cards."""
    chance = random.Random(0)
    costs = costs or {}
    policy = []
    review = []
    position = game.rewound()
    expected = game.cards + sum(costs.values())
    for index, move in enumerate(game.moves):
        weights = {legal: chance.random() for legal in position.legal_moves()}
        policy.append({legal: weight / sum(weights.values()) for legal, weight in weights.items()})
        best = next(legal for legal in weights if legal != move) if index in costs else move
        review.append(SimpleNamespace(move=move, best=best, cost=costs.get(index, 0), exact=exact, expected=expected))
        expected -= costs.get(index, 0)
        position.play(move)
    return {"policy": policy, "review": review}


def mistake_at(game, index, certain=True, needed_sight=True):
    """A made-up proof that the move at `index` lost the game."""
    before = game.rewound(index)
    move = game.moves[index]
    other = next(legal for legal in before.legal_moves() if legal != move)
    return SimpleNamespace(
        index=index, move=move, before=before, winning_moves=[other], certain=certain, needed_sight=needed_sight
    )


def indices_with_a_choice(game):
    return [index for index in range(game.move_count) if len(game.rewound(index).legal_moves()) > 1]


def tallest_lanes():
    """A pile of 24 cards, and a waste of 76."""
    game = lanes(
        "2C 3C 4C 5C 6C 7C 8C TC JC QC 2S 3S KS / / /", "9C 9C 9H 9H", stock="2H 3S 4H 5S 6H 7S 8H 9S TH JS QH"
    )
    for move in ["draw", "w-t1"] * 11 + ["draw"] * 76:
        game.play(move)
    return game


def tallest_indefatigable():
    """A pile of 26 cards."""
    game = indefatigable("2S 3S 4S 5S 6S 7S 8S 9S TS JS QS KS 2H 3H KC / 2C 3C 4C 5C 6C 7C 8C 9C TC JC QC")
    for _ in range(11):
        game.play("t2-t1")
    return game
