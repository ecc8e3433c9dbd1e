"""Saved games and typed positions as files."""

import errno
import json

import pytest

from helpers import DATA, INDEFATIGABLE, LANES, indefatigable, lanes, wolter
from solitaire_env import Game

TEXT = json.dumps(wolter(), indent=1)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.lower().encode(),
        TEXT.upper().encode(),
        TEXT.replace('"T', '"10').encode(),
        TEXT.replace('H"', '♥"').replace('S"', '♠\ufe0f"').replace('D"', ' ♦ "').encode(),
        TEXT.replace('H"', '❤\ufe0f"').encode("utf-16"),
        TEXT.replace('"2', '"\xa02').encode("utf-16-be"),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode("utf-32"),
        TEXT.replace('"', "'").encode(),
        TEXT.replace('"tableau"', "tableau").replace('"2H"', '/* low */ "2H"').replace("]\n", "],\n").encode("utf-16"),
        TEXT.replace('"3H"', '"3H", // the top').encode(),
        json.dumps(wolter() | {"foundations": wolter()["foundations"][::-1]}).encode(),
        json.dumps(
            wolter() | {"tableau": [", ".join(pile).replace("TH", "10 h") for pile in wolter()["tableau"]]}
        ).encode(),
    ],
    ids=range(13),
)
def test_a_position_is_read_as_people_write_it(tmp_path, data):
    (tmp_path / "typed.json").write_bytes(data)
    assert Game.load(tmp_path / "typed.json").position() == wolter()


SAVED = (DATA / "format-1" / "game.json").read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (" " * 1_000_001, "too large"),
        ("[" * 100_000, "nested too deeply"),
        ('"' + "\\" * 500_001, "not valid JSON"),
        ("“" * 300_000, "not valid JSON"),
        ("\0\1\2\3\0\0\7", "not a text file"),
        (f"```json\n{TEXT}\n```", "Remove the lines with ```"),
        ("/**/" + "[" * 40, "not valid JSON"),
        ("/**/" + "[" * 10_000, "nested too deeply"),
        (TEXT.replace('"2H"', "“2H”"), r"line \d+ .*straight quotes"),
        (TEXT.replace('"redeals_left": 2', "redeals_left: 2, redeals_left: 0"), "given twice"),
        ("[1]", "neither a saved game nor a position"),
        (TEXT[:200], "not valid JSON.*line"),
        (TEXT.replace('"redeals_left": 2', '"redeals_left": 2, "redeals_left": 0'), "given twice"),
        (TEXT.replace('"redeals_left": 2', '"redeals_left": true'), "redeals_left must be a whole number"),
        (SAVED.replace('"format": 1', '"format": 2'), "format 2, newer"),
        (SAVED.replace('"moves": [', '"moves": ["t1-t1", '), "move 1: t1-t1 is illegal"),
        (SAVED.replace('"deal": 617', '"deal": 618'), "not that of deal 618"),
        (SAVED.replace('"rules"', '"seed"'), "unknown option 'seed'"),
    ],
    ids=range(19),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=cause):
        Game.load(tmp_path / "bad.json")


def test_a_saved_game_is_not_loaded_under_other_rules():
    with pytest.raises(ValueError, match="this is a game of Indefatigable, pysol"):
        Game.load(DATA / "format-1" / "game.json", rules="rows")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "game.json"
    path.write_text("old")

    def full_disk(_):
        raise OSError("no space")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        Game(LANES, deal=1).save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("game.json", "old")]


def test_a_full_disk_names_the_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left.*game\.json"):
        Game(LANES, deal=1).save(tmp_path / "game.json")


def test_a_read_only_file_is_not_replaced(tmp_path):
    path = tmp_path / "game.json"
    path.write_text("old")
    path.chmod(0o444)
    with pytest.raises(ValueError, match="it is read-only"):
        Game(LANES, deal=1).save(path)
    assert path.read_text() == "old"


@pytest.mark.parametrize("text", ["KS QH\n7D\n", str(Game(INDEFATIGABLE, deal=1))], ids=["piles", "printed"])
def test_a_position_that_is_not_json_is_shown_what_to_write(tmp_path, text):
    (tmp_path / "typed.txt").write_text(text)
    with pytest.raises(ValueError, match=r'Write a position .*{"tableau": \["KS QH"'):
        Game.load(tmp_path / "typed.txt")


def grown_lanes():
    """A pile of 24 cards, whose first 13 are out of order."""
    game = lanes(
        "2C 3C 4C 5C 6C 7C 8C TC JC QC 2S 3S KS / / /", "9C 9C 9H 9H", stock="2H 3S 4H 5S 6H 7S 8H 9S TH JS QH"
    )
    for move in ["draw", "w-t1"] * 11:
        game.play(move)
    return game


def grown_indefatigable():
    game = indefatigable("2S 4S 6S 8S TS QS 2H 4H 6H 8H TH QH 2D 4D KC / 2C 3C 4C 5C 6C 7C 8C 9C TC JC QC")
    for _ in range(11):
        game.play("t2-t1")
    return game


def grown_waste():
    game = lanes("/ / /", reserve="- - - -")
    while game.stock_size:
        game.play("draw")
    assert len(game.position()["waste"]) == 104
    return game


@pytest.mark.parametrize("grown", [grown_lanes, grown_indefatigable, grown_waste])
def test_whatever_play_can_reach_loads(tmp_path, grown):
    game = grown()
    (tmp_path / "position.json").write_text(json.dumps(game.position()))
    assert Game.load(tmp_path / "position.json").position() == game.position()


@pytest.mark.parametrize("grown", [grown_lanes, grown_indefatigable])
def test_a_pile_that_could_outgrow_its_room_is_refused(grown):
    game = grown()
    position = game.position()
    pile = position["tableau"][0]
    pile[0], pile[-1] = pile[-1], pile[0]
    with pytest.raises(ValueError, match=f"t1 is too tall.*{pile[-1]} does not go on {pile[-2]}"):
        Game(game.id, position=position)
