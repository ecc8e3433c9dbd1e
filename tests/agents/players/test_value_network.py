"""The inputs of the value network against their definitions, and its compiled passes against plain NumPy."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest

from helpers import LANES, lanes, wander
from solitaire_agents.players.value.files import shipped_weights
from solitaire_agents.players.value.network import FIXED_ONE
from solitaire_agents.players.value.searcher import new_searcher, turns_of
from solitaire_env import Game, games

INPUTS = [
    (name, *values)
    for name, parts in games.find(LANES).VALUE_INPUTS.items()
    for values in itertools.product(*map(range, parts.values()))
]


def after_a_draw(game):
    """The activations of the shipped network, with the next card drawn and face down."""
    searcher = new_searcher(LANES, shipped_weights(game.variant).network, 0.0, 1, 1)
    turns_of(LANES).search_after(game.episode.state(), game.definition.ACTION_OF["draw"], searcher)
    work = searcher.activations[0]
    return [work["lists"][i, : work["lengths"][i]].tolist() for i in range(work["list_count"])], work["outputs"].copy()


def named(lists, name):
    return Counter(INPUTS[index][1:] for each in lists for index in each if INPUTS[index][0] == name)


def positions():
    for seed in range(30):
        game = wander(
            Game(LANES, seed=seed, rules=("standard", "pysol")[seed % 2], head_start=seed % 4), 4 * seed, seed
        )
        if game.position()["stock"]:
            yield game


def test_each_cards_way_home_and_the_jams_are_as_defined():
    deepest_jam = 0
    for game in positions():
        piles, size = game.piles(), 26 if game.variant.rules == "pysol" else 13

        def kind(card, size=size):
            return (card - 1) // size, (card - 1) % 13 + 1

        home, stock = (
            Counter(kind(card) for pile in piles[zone] for card in pile) for zone in ("foundations", "stock")
        )
        met = home + Counter(kind(card) for pile in piles["tableau"] + piles["reserve"] for card in pile)
        ways, most_held = Counter(), 0
        for depth, card in enumerate(reversed(piles["waste"][0])):
            (family, rank), copy = kind(card), met[kind(card)]
            met[family, rank] += 1
            waits = sum(met[family, lower] <= copy for lower in range(1, rank))
            blocks = sum(met[family, lower] + stock[family, lower] <= copy for lower in range(1, rank))
            place = 4 + sum(depth >= first for first in (0, 1, 2, 3, 4, 5, 7, 10, 14, 19, 26))
            ways[place, min(waits, 6), min(blocks, 3)] += 1
            held = sum(
                max(0, count - min(met[family, lower] + stock[family, lower] for lower in range(1, rank + 1)))
                for (family, rank), count in met.items()
            )
            most_held = max(most_held, held)

        lists, _ = after_a_draw(game)
        assert {key: count for key, count in named(lists, "card's way home").items() if key[0] >= 5} == ways
        assert [held for _, held in named(lists, "most held cards in a jam")] == [min(most_held, 23)]
        assert named(lists, "card").total() == 104 - game.cards - stock.total()
        deepest_jam = max(deepest_jam, most_held)
    assert deepest_jam > 10


def test_the_longest_waste_fits_the_lists():
    for rules in ("standard", "pysol"):
        position = lanes("5H / 5H / 5D / 5D", stock=None).position()
        position["stock"] = [position["waste"].pop()]
        lists, outputs = after_a_draw(Game(LANES, position=position, rules=rules))
        assert named(lists, "card").total() == 103
        assert max(map(len, lists)) < games.find(LANES).VALUE_LIST_ROOM
        assert ((outputs >= 0) & (outputs <= 1)).all()


def test_the_forward_pass_is_the_plain_one():
    for game in positions():
        (table, *families), outputs = after_a_draw(game)
        first, second, last = shipped_weights(game.variant).network
        hidden = sum(np.maximum((first[table + family] / FIXED_ONE).sum(0), 0) for family in families)
        logits = last[:, :-1] @ np.maximum(hidden @ second[:-1] + second[-1], 0) + last[:, -1]
        assert outputs.tolist() == pytest.approx([1 / (1 + math.exp(-logit)) for logit in logits], abs=1e-4)
