"""The replay page as Python writes it. test_page.py runs it in a browser."""

import base64
import io
import json
import random
from html.parser import HTMLParser

import numpy as np
import pytest
from annotated import annotations, indices_with_a_choice, mistake_at
from PIL import Image

from helpers import IDS, INDEFATIGABLE, LANES, wander
from solitaire_env import Game
from solitaire_env.render import Replay, draw_table, poster
from solitaire_env.render.timeline import in_cards


def tags(markup):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(markup)
    return found


def test_a_game_of_300_moves_stays_under_300_kb():
    # Many redeals and many legal moves make the most data.
    game, chance = Game(INDEFATIGABLE, deal=617, redeals=None), random.Random(0)
    for _ in range(300):
        game.play(chance.choice([move for move in game.legal_moves() if not move.endswith("f")]))
    replay = Replay(game, **annotations(game, {indices_with_a_choice(game)[5]: 3}))
    notebook_output = {"text/html": replay._repr_html_(), "image/png": base64.b64encode(replay._repr_png_()).decode()}
    assert len(json.dumps(notebook_output)) < 300_000


def test_the_page_does_not_hold_the_order_of_the_stock():
    game = wander(Game(LANES, seed=1), 30)
    shuffled = game.shuffle_hidden(1)
    assert game.position() != shuffled.position()
    assert Replay(game).to_html() == Replay(shuffled).to_html()


def test_later_moves_do_not_change_a_replay():
    game = wander(Game(LANES, seed=1), 5)
    replay, untouched = Replay(game), Replay(game.copy())
    game.play("draw")
    assert replay.to_html() == untouched.to_html()


def test_a_name_stays_text():
    name = "'\"><script>alert(1)</script>&amp; <!-- replay --> é"
    found = tags(Replay(Game(LANES), agent_name=name).to_html())
    assert [tag.partition("-")[0] for tag, _ in found] == ["div", "solitaire", "img", "script"]
    assert json.loads(found[1][1]["data-replay"])["agent"] == name


@pytest.mark.parametrize("game_id", IDS)
def test_the_picture_shows_the_costliest_move_or_else_the_end(game_id):
    game = wander(Game(game_id, seed=2), 20)
    cheap, costly = indices_with_a_choice(game)[2:4]

    def title(picture):
        return np.array(picture)[:30].tobytes()

    judged = Replay(game, **annotations(game, {cheap: 1, costly: 4}))
    assert title(judged.picture()) == title(draw_table(game.rewound(costly)))
    assert title(Replay(game).picture()) == title(draw_table(game))
    embedded = base64.b64decode(dict(tags(judged.to_html()))["img"]["src"].removeprefix("data:image/png;base64,"))
    assert embedded == judged._repr_png_()
    assert np.abs(np.array(Image.open(io.BytesIO(embedded)).convert("RGB"), int) - judged.picture()).mean() < 3


@pytest.mark.parametrize(
    ("cards", "exact", "words"),
    [
        (1, True, "1 card"),
        (100, True, "100 cards"),
        (1 / 3, True, "0.33 cards"),
        (0.5, True, "0.5 cards"),
        (0, True, "0 cards"),
        (2.44, False, "about 2.4 cards"),
        (0.032, False, "about 0.03 cards"),
    ],
)
def test_a_figure_keeps_its_fraction_and_only_zero_is_zero(cards, exact, words):
    assert in_cards(cards, exact) == words


def test_the_picture_gives_the_reviews_figure_and_names_the_losing_move(monkeypatch):
    texts = []
    monkeypatch.setattr(poster.ImageDraw.ImageDraw, "text", lambda _, xy, text, *args, **kwargs: texts.append(text))
    monkeypatch.setattr(poster, "draw_table", lambda *_: Image.new("RGB", (800, 500)))
    game = wander(Game(LANES, seed=2), 20)
    costly, losing = indices_with_a_choice(game)[2:4]
    Replay(game, **annotations(game, {costly: 0.5}), mistake=mistake_at(game, losing)).picture()
    assert f"Move {costly + 1} cost the most: 0.5 cards" in texts
    assert f"move {losing + 1} lost the game; knowing that took sight of the stock" in texts


def test_a_losing_move_that_is_not_proved_is_not_named():
    game = wander(Game(LANES, seed=2), 20)
    unproved = mistake_at(game, indices_with_a_choice(game)[2], certain=False)
    assert Replay(game, mistake=unproved).to_html() == Replay(game).to_html()


def test_annotations_that_do_not_fit_the_game_are_refused():
    game = Game(INDEFATIGABLE, deal=617)
    game.play("redeal")
    unsure = annotations(game)["review"]
    unsure[0].cost = float("nan")
    for arguments, cause in [
        ({"policy": []}, "0 entries, and the game has 1 moves"),
        ({"policy": ["t1-t1"]}, "t1-t1 is not legal after 0 moves"),
        ({"policy": [{"redeal": 1.5}]}, "probability of redeal must be from 0 to 1"),
        ({"review": []}, "review is of another game"),
        ({"mistake": mistake_at(wander(game.copy(), 2), 1)}, "mistake is of another game"),
        ({"review": unsure}, "cost of move 1 must be a number"),
    ]:
        with pytest.raises(ValueError, match=cause):
            Replay(game, **arguments)
    with pytest.raises(TypeError, match="shows a Game"):
        Replay(INDEFATIGABLE)
