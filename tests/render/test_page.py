"""The replay page, driven in headless Chromium. Run with `python run.py test-manual`."""

import os
import shutil
from collections import Counter

import pytest
from annotated import annotations, indices_with_a_choice, tallest_indefatigable, tallest_lanes

from helpers import IDS, INDEFATIGABLE, LANES, RULE_SETS, wander
from solitaire_env import Game
from solitaire_env.render import Replay

pytestmark = pytest.mark.manual

#: These keep Chromium itself off the network.
FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"

READ_TABLE = """table => {
  const read = (group) => [...group.querySelectorAll(".card")].map(
    (card) => [card.dataset.card, card.querySelector("text").textContent, getComputedStyle(card).fill]);
  const shown = {wholeWaste: read(table.querySelector(".whole-waste"))};
  for (const pile of table.querySelectorAll("[data-index]")) {
    (shown[pile.dataset.zone] ??= [])[pile.dataset.index] = read(pile);
  }
  return {...shown, number: table.querySelector(".number").textContent};
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*FLAGS.split(), "--disable-sync"])


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens a replay or some HTML. Afterwards it checks that the console is empty and that nothing was requested."""
    path, complaints, requests, pages = tmp_path / "page.html", [], [], []

    def open_page(content, **options):
        content.save(path) if isinstance(content, Replay) else path.write_text(content, encoding="utf-8")
        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert complaints == []
    assert {url for url in requests if not url.startswith("data:")} == {path.as_uri()}


def assert_shows(replay, game, count):
    """The page's cards are those of the game after `count` moves. A squared pile shows its top two."""

    def faces(cards):
        inks = {True: "rgb(200, 30, 40)", False: "rgb(27, 27, 34)"}
        return [[card, card[0].replace("T", "10"), inks[card[1] in "HD"]] for card in cards if card]

    position = game.rewound(count).position()
    expected = {
        "tableau": [faces(pile) for pile in position["tableau"]],
        "foundations": [faces(pile[-2:]) for pile in position["foundations"]],
        "wholeWaste": faces(position.get("waste", [])),
        "number": str(len(position["stock"]) if "stock" in position else position["redeals_left"]),
    }
    if game.id == LANES:
        expected |= {"waste": [faces(position["waste"][-2:])], "reserve": [faces([c]) for c in position["reserve"]]}
    assert replay.locator(".table").evaluate(READ_TABLE) == expected
    assert replay.locator(".slider").input_value() == str(count)


@pytest.mark.parametrize(("game_id", "rules"), RULE_SETS)
def test_every_position_shows_the_games_cards(open_page, game_id, rules):
    game = wander(Game(game_id, seed=5, rules=rules), 36)
    assert game.definition.TURN in game.moves
    page = open_page(Replay(game))
    for count in range(game.move_count + 1):
        assert_shows(page, game, count)
        page.keyboard.press("ArrowRight")
    assert_shows(page, game, game.move_count)


def test_the_buttons_keys_slider_and_plot_step(open_page):
    game = wander(Game(LANES, seed=1), 40)
    page = open_page(Replay(game))
    for name, count in [("back", 0), ("forward", 1), ("forward", 2), ("last", 40), ("back", 39), ("first", 0)]:
        page.click(f"[name={name}]")
        assert_shows(page, game, count)
    page.locator(".slider").fill("17")
    assert_shows(page, game, 17)
    for key, count in [("ArrowLeft", 16), ("End", 40), ("Home", 0)]:
        page.keyboard.press(key)
        assert_shows(page, game, count)
    page.click(".plot")
    assert_shows(page, game, 20)


def test_it_plays_pauses_and_stops_at_the_end(open_page):
    game = wander(Game(INDEFATIGABLE, seed=1), 12)
    page = open_page(Replay(game))
    page.clock.install(time=0)
    page.clock.pause_at(1000)
    page.click("[name=play]")
    page.clock.run_for(1300)
    assert_shows(page, game, 3)
    page.keyboard.press("Space")
    page.clock.run_for(5000)
    assert_shows(page, game, 3)
    page.click("[name=speed]")
    page.keyboard.press("Space")
    page.clock.run_for(1300)
    assert_shows(page, game, 8)
    page.clock.run_for(9000)
    assert_shows(page, game, 12)
    assert page.get_attribute("[name=play]", "aria-pressed") == "false"


@pytest.mark.parametrize("game_id", IDS)
def test_a_click_on_a_mistake_shows_the_position_before_it(open_page, game_id):
    game = wander(Game(game_id, seed=2), 40)
    trifle, slip, *_, blunder = indices_with_a_choice(game)
    notes = annotations(game, {trifle: 0.2, slip: 1.5, blunder: 4}, exact=False)
    page = open_page(Replay(game, **notes))
    assert page.locator(".mistake").count() == 2
    page.get_by_label(f"Move {slip + 1},").click()
    assert_shows(page, game, slip)
    assert f"{game.moves[slip]} costs about 1.5 cards" in page.inner_text(".verdict")
    assert f"expects {notes['review'][slip].expected:.1f} cards" in page.inner_text(".verdict")
    assert page.get_attribute("li:has(.best)", "data-move") == notes["review"][slip].best
    assert page.get_attribute("li:has(.played)", "data-move") == game.moves[slip]
    assert page.locator(".arrows > *").count() == 2
    for move, probability in Counter(notes["policy"][slip]).most_common(5):
        assert page.inner_text(f"[data-move={move}] .probability") == f"{probability:.0%}"
    page.locator(".worst button").first.click()
    assert_shows(page, game, blunder)


def test_the_last_move_is_marked(open_page):
    game = tallest_indefatigable()
    page = open_page(Replay(game), reduced_motion="reduce")
    assert page.locator(".arrived").count() == 0
    page.keyboard.press("ArrowRight")
    mark, card = (page.locator(part).bounding_box() for part in (".arrived", "[data-card=QC]"))
    assert mark == pytest.approx(card, abs=12)
    assert page.locator("[data-zone=tableau][data-index='1'] .left").count() == 1


def test_two_on_a_page_do_not_disturb_each_other_and_names_stay_text(open_page):
    games, name = [wander(Game(game_id, seed=3), 10) for game_id in IDS], "<img src=x onerror=alert(1)>'\"</script>é"
    parts = [Replay(game, annotations(game)["policy"], agent_name=name).to_html() for game in games]
    page = open_page("<!doctype html><meta charset=utf-8><style>button { display: none }</style>" + "".join(parts))
    first, second = page.locator(".replay").all()
    second.locator("[name=forward]").click()
    page.keyboard.press("ArrowRight")
    first.locator(".table").click()
    page.keyboard.press("End")
    assert_shows(first, games[0], 10)
    assert_shows(second, games[1], 2)
    assert second.locator(".agent").text_content() == name


@pytest.mark.parametrize("width", [340, 1200])
@pytest.mark.parametrize("tallest", [tallest_lanes, tallest_indefatigable])
def test_the_tallest_piles_fit_and_can_be_read(open_page, tallest, width):
    game = tallest()
    page = open_page(Replay(game, **annotations(game)), viewport={"width": width, "height": 700})
    height = page.evaluate("document.body.scrollHeight")
    page.keyboard.press("End")
    assert_shows(page, game, game.move_count)
    assert page.evaluate("[document.documentElement.scrollWidth, document.body.scrollHeight]") == [width, height]
    table, *cards = page.locator(".table, .card").evaluate_all("all => all.map((e) => e.getBoundingClientRect())")
    assert all(card["right"] <= table["right"] and card["bottom"] <= table["bottom"] for card in cards)
    letters = page.locator(".card text").evaluate_all("all => all.map((e) => e.getBoundingClientRect().height)")
    assert min(letters) >= 10


def test_a_game_with_no_move_shows(open_page):
    game = Game(LANES, deal=1)
    page = open_page(Replay(game, policy=["draw"], review=[]))
    page.click("[name=play]")
    assert_shows(page, game, 0)
    assert page.get_attribute("li:has(.chosen)", "data-move") == "draw"


@pytest.mark.parametrize("scripts", [True, False])
def test_the_picture_shows_only_where_scripts_do_not_run(open_page, scripts):
    page = open_page(Replay(Game(LANES, deal=1)), java_script_enabled=scripts)
    assert (page.is_visible("img"), page.is_visible(".table")) == (not scripts, scripts)
