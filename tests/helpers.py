import gzip
import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from solitaire_env import Game, games

ROOT = Path(__file__).parents[1]
DATA = Path(__file__).with_name("data")
LANES, INDEFATIGABLE = "ShadyLanes-v0", "Indefatigable-v0"
#: The contract tests run over the registry, so a game that joins it is held to them too.
IDS = tuple(games.REGISTRY)
RANKS = "A23456789TJQK"
DECK = [rank + suit for suit in "CSHD" for rank in RANKS]

RULE_SETS = [(game_id, rules) for game_id in IDS for rules in games.find(game_id).RULE_SETS]
VARIANTS = [
    (game_id, {"rules": rules, "when_stuck": stuck, **redeals})
    for game_id, rules in RULE_SETS
    for stuck in (False, True)
    for redeals in ([{}] if games.find(game_id).REDEALS is None else [{}, {"redeals": 0}, {"redeals": None}])
]


def label(value):
    return "-".join(map(str, value.values())) if isinstance(value, dict) else None


def recorded(name):
    with gzip.open(DATA / name, "rt") as file:
        return [json.loads(line) for line in file]


def wolter():
    return json.loads((DATA / "wolter-unwinnable.json").read_text())


def run_up(top):
    """A foundation, from its top card."""
    return [rank + top[1] for rank in RANKS[: RANKS.index(top[0]) + 1]]


def lanes(tableau, reserve="9C 9C 9S 9S", waste="", stock="", tops="", **options):
    """A Shady Lanes game. Piles are split by `/`, and the cards not named lie at the bottom of the stock."""
    foundations = [[] for _ in range(8)]
    for top in tops.split():
        first = "CCSSHHDD".index(top[1])
        foundations[first + bool(foundations[first])] = run_up(top)
    position = {
        "tableau": [pile.split() for pile in tableau.split("/")],
        "reserve": [None if card == "-" else card for card in reserve.split()],
        "waste": waste.split(),
        "stock": (stock or "").split(),
        "foundations": foundations,
    }
    rest = list((Counter(DECK * 2) - Counter(all_cards(position))).elements())
    if stock is None:
        position["waste"] = rest + position["waste"]
    else:
        position["waste"], position["stock"] = rest[90:] + position["waste"], rest[:90] + position["stock"]
    return Game(LANES, position=position, **options)


def indefatigable(tableau, tops="AC AS AH AD", **options):
    """An Indefatigable game. The cards not named fill the remaining piles, which the tests leave alone."""
    piles, foundations = [pile.split() for pile in tableau.split("/")], [run_up(top) for top in tops.split()]
    rest = [card for card in DECK if card not in all_cards({"tableau": piles, "foundations": foundations})]
    spare = 12 - len(piles)
    piles += [rest[i::spare] for i in range(spare)]
    return Game(INDEFATIGABLE, position={"tableau": piles, "foundations": foundations}, **options)


def all_cards(position):
    piles = [
        *position["tableau"],
        *position["foundations"],
        *(position.get(k, []) for k in ("reserve", "waste", "stock")),
    ]
    return [card for pile in piles for card in pile if card]


def endgame(game_id, seed, **options):
    """A small random position with most cards at home."""
    chance = random.Random(seed)
    if game_id == LANES:
        cramped = chance.random() < 0.5
        heights = [chance.randint(10, 11 if cramped else 13) for _ in range(8)]
        suits = "CCSSHHDD"
    else:
        heights, suits = [chance.choice([1, 2, 3, 5, 13]) for _ in range(4)], "CSHD"
    foundations = [[rank + suit for rank in RANKS[:height]] for suit, height in zip(suits, heights, strict=True)]
    rest = [rank + suit for suit, height in zip(suits, heights, strict=True) for rank in RANKS[height:]]
    chance.shuffle(rest)
    if game_id == LANES:
        if cramped:
            # Under pysol it takes kings everywhere, and the lowest cards deep in the waste, to lose an endgame.
            rest.sort(key=lambda card: (-RANKS.index(card[0]), card[1] in "HD"))
            rest[11:] = rest[:10:-1]
            first, second = chance.sample(range(len(rest)), 2)
            rest[first], rest[second] = rest[second], rest[first]
        stock, waste = rest[8:11], rest[11:]
        position = {"tableau": [rest[i : i + 1] for i in range(4)], "reserve": [*rest[4:8], *[None] * 4][:4]}
        position |= {"stock": stock, "waste": waste}
    else:
        position = {"tableau": [rest[i::12] for i in range(12)]}
    return Game(game_id, position=position | {"foundations": foundations}, **options)


def eager(moves, chance):
    """Mostly a foundation move, and seldom the draw or redeal, so that random games get somewhere."""
    weights = [8 if move.endswith("f") else 1 if "-" in move else 0.3 for move in moves]
    return chance.choices(moves, weights)[0]


def wander(game, steps, seed=0):
    chance = random.Random(seed)
    for _ in range(steps):
        if game.legal_moves():
            game.play(eager(game.legal_moves(), chance))
    return game


def sample(masks, generator):
    return (np.asarray(masks) * (1 + generator.random(np.shape(masks)))).argmax(-1)


def assert_same(first, second):
    """Equal in structure, dtype and value."""
    if isinstance(first, dict):
        assert first.keys() == second.keys()
        for key in first:
            assert_same(first[key], second[key])
    elif isinstance(first, tuple | list) or getattr(first, "dtype", None) == np.dtype(object):
        for one, other in zip(first, second, strict=True):
            assert_same(one, other)
    else:
        assert np.asarray(first).dtype == np.asarray(second).dtype
        assert np.array_equal(first, second)


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python(code, cwd=None, **env):
    # As in conftest.py. It saves a third of the time to start and to exit.
    code = f"import atexit, gc; gc.set_threshold(100_000); atexit.register(gc.freeze); del atexit, gc\n{code}"
    return run(sys.executable, "-c", code, cwd=cwd, env=os.environ | env, timeout=300)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def command(*arguments):
    return [sys.executable, "-m", "solitaire_agents", *map(str, arguments)]


def wait_for(condition, process, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, "the process ended too soon"
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.02)


def lines_in(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0
