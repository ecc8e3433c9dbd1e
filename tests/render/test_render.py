"""Pictures."""

import os
import shutil
import subprocess

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from helpers import IDS, INDEFATIGABLE, LANES, indefatigable, lanes, python, wander
from solitaire_env import Game
from solitaire_env.render import arrows, draw_table, faces, write_gif
from solitaire_env.render.layout import Layout


def test_the_text_picture():
    game = lanes("6H 5S / / KD / 2C", reserve="AC 9C - 9S", waste="3D 4D", tops="8S")
    assert str(game).splitlines() == [
        "Shady Lanes, standard rules",
        "8 of 104 cards home, move 0",
        "",
        "foundations   --   --   8S   --   --   --   --   --",
        "stock         87 cards",
        "waste         3D   4D  <- w",
        "",
        " t1   t2   t3   t4       r1   r2   r3   r4",
        " 6H   --   KD   2C       AC   9C   --   9S",
        " 5S",
    ]


def test_the_strip_that_a_fan_shows_tells_all_cards_apart():
    assert len({faces.face(card).crop((0, 0, 48, 20)).tobytes() for card in range(1, 53)}) == 52


@pytest.mark.parametrize("game_id", IDS)
def test_each_tableau_card_is_drawn_at_its_place(game_id):
    game = wander(Game(game_id, seed=3), 30)
    game = Game(game_id, position=game.position())
    picture, layout = draw_table(game), Layout(game.definition)
    for index, pile in enumerate(game.piles()["tableau"]):
        for card, (x, y) in zip(pile, layout.spots("tableau", index, len(pile)), strict=False):
            strip = picture.crop((x + 6, y + 2, x + 50, y + 20))
            assert strip.tobytes() == faces.face(card).convert("RGB").crop((6, 2, 50, 20)).tobytes()


@pytest.mark.parametrize(("game_id", "tallest"), [(LANES, 25), (INDEFATIGABLE, 26)])
def test_the_tallest_pile_fits(game_id, tallest):
    layout = Layout(Game(game_id).definition)
    assert layout.spots("tableau", 0, tallest)[-1][1] + faces.HEIGHT <= layout.size[1]


def below_the_title(game, **options):
    return np.array(draw_table(game, **options))[36:]


def test_the_last_move_the_redeals_and_the_stock_count_show():
    game = indefatigable("6C / 5C")
    game.play("t1-t2")
    unmarked = Game(INDEFATIGABLE, position=game.position())
    fewer = Game(INDEFATIGABLE, position=game.position() | {"redeals_left": 1})
    assert len({below_the_title(each).tobytes() for each in (game, unmarked, fewer)}) == 3
    piles = [lanes("6H / / KD / 2C", waste=waste, tops="KD") for waste in ("3D 4D", "5D 3D 4D")]
    assert (below_the_title(piles[0])[:22, :90] != below_the_title(piles[1])[:22, :90]).any()


def test_a_likelier_move_gets_a_wider_arrow():
    game = indefatigable("6C / 9S / 5C")
    plain = below_the_title(game)
    inked = [(below_the_title(game, probabilities={"t1-t3": share}) != plain).sum() for share in (0, 0.1, 0.9)]
    assert 0 == inked[0] < inked[1] < inked[2]


@pytest.mark.parametrize("game_id", IDS)
def test_the_labels_of_many_arrows_lie_apart_and_inside_the_picture(game_id, monkeypatch):
    placed, place = [], arrows.place_labels
    monkeypatch.setattr(arrows, "place_labels", lambda *given: placed.append(place(*given)) or placed[-1])
    games = [wander(Game(game_id, seed=seed, rules="pysol"), seed % 8) for seed in range(60)]
    for game in sorted(games, key=lambda game: len(game.legal_moves()))[-4:]:
        width, height = draw_table(game, dict.fromkeys(game.legal_moves(), 1 / len(game.legal_moves()))).size
        assert len(placed[-1]) == len(game.legal_moves()) > 2
        covered = np.zeros((height, width), int)
        for left, top, right, bottom in np.round(placed[-1]).astype(int):
            assert 0 <= left < right <= width and 0 <= top < bottom <= height
            covered[top:bottom, left:right] += 1
        assert covered.max() == 1


def test_jupyter_gets_a_png():
    assert Game(LANES)._repr_png_().startswith(b"\x89PNG")


def test_a_gif_has_a_frame_for_each_position(tmp_path):
    game = wander(Game(LANES, seed=1), 6)
    write_gif(game, tmp_path / "game.gif")
    with Image.open(tmp_path / "game.gif") as gif:
        gif.seek(6)
        assert gif.n_frames == 7
        assert np.abs(np.array(gif.convert("RGB"), int) - np.array(draw_table(game))).mean() < 3


def test_a_trimmed_gif_ends_just_below_the_tallest_pile_of_the_game(tmp_path):
    game = lanes("7C 6H 5S / 6D / KD / 2C")
    game.play("t1-t2")
    write_gif(game, tmp_path / "game.gif", trim=True)
    with Image.open(tmp_path / "game.gif") as gif:
        assert 0 < gif.height - Layout(game.definition).spots("tableau", 0, 3)[-1][1] - faces.HEIGHT < 16


def test_record_video(tmp_path):
    pytest.importorskip("moviepy")
    env = gym.wrappers.RecordVideo(
        gym.make(LANES, render_mode="rgb_array"), str(tmp_path / "video"), disable_logger=True
    )
    env.reset(seed=0)
    for _ in range(3):
        env.step(45)
    env.close()
    assert (tmp_path / "video" / "rl-video-episode-0.mp4").stat().st_size > 5000


HUMAN = """
import gymnasium as gym, solitaire_env
env = gym.make("ShadyLanes-v0", render_mode="human"); env.reset(seed=0); env.step(45)
root = env.unwrapped._renderer._window._root
print(root and (root.winfo_viewable(), root.winfo_width())); env.close()
"""


@pytest.mark.skipif(os.name != "posix" or os.uname().sysname != "Linux", reason="other systems always have a screen")
def test_with_no_screen_human_prints_the_game():
    assert "move 1: draw" in python(HUMAN, DISPLAY="")


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_human_opens_a_window():
    pytest.importorskip("tkinter")
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as screen:
        try:
            assert python(HUMAN, DISPLAY=f":{screen.stdout.readline().strip()}").strip() == "(1, 848)"
        finally:
            screen.terminate()
