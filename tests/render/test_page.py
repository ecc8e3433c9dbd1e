"""The replay page, driven in headless Chromium and Firefox. Run with `python run.py test-manual`."""

import os
import shutil
from collections import Counter

import pytest
from annotated import annotations, indices_with_a_choice, mistake_at, tallest_indefatigable, tallest_lanes

from helpers import IDS, INDEFATIGABLE, LANES, RULE_SETS, lanes, wander
from solitaire_env import Game
from solitaire_env.render import Replay

pytestmark = pytest.mark.manual

#: Each browser's programs, and options that keep the browser itself off the network.
BROWSERS = {
    "chromium": (
        ["chromium", "chromium-browser"],
        {
            "args": [
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
            ]
        },
    ),
    "firefox": (
        ["firefox-esr", "firefox"],
        {
            "channel": "moz-firefox",  # A stock Firefox, through WebDriver BiDi.
            "firefox_user_prefs": {
                "network.dns.disabled": True,
                "network.proxy.type": 0,
                "network.captive-portal-service.enabled": False,
                "network.connectivity-service.enabled": False,
                # These two save time: no spare processes, and fewer repaints.
                "dom.ipc.processPrelaunch.enabled": False,
                "layout.frame_rate": 20,
            },
        },
    ),
}
#: For long tests, and for a touch screen or no scripts, which Playwright cannot ask of a stock Firefox.
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)

READ_TABLE = """table => {
  const read = (group) => [...group.querySelectorAll(".card")].map(
    (card) => [card.dataset.card, card.querySelector("text").textContent, getComputedStyle(card).fill]);
  const shown = {wholeWaste: read(table.querySelector(".whole-waste"))};
  for (const pile of table.querySelectorAll("[data-index]")) {
    (shown[pile.dataset.zone] ??= [])[pile.dataset.index] = read(pile);
  }
  return {...shown, number: table.querySelector(".number").textContent};
}"""


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    from playwright.sync_api import Error, sync_playwright

    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    names, options = BROWSERS[request.param]
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        give_up(f"there is no {request.param} on PATH")
    with sync_playwright() as playwright:
        browser = playwright[request.param].launch(executable_path=program, **options)
        try:
            browser.new_context().new_page()  # `open_page` adds tabs to this window.
        except Error as error:
            give_up(f"this Playwright cannot drive {request.param} {browser.version}: {error}")
        yield browser


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens a replay or some HTML. Afterwards it checks that the console is empty and that nothing was requested."""
    path = tmp_path / "page.html"
    complaints = []
    requests = []
    pages = []

    def open_page(content, viewport=None, **options):
        if isinstance(content, Replay):
            content.save(path)
        else:
            path.write_text(content, encoding="utf-8")
        # Other options need a window of their own, which takes longer to open than a tab.
        page = browser.new_page(**options) if options else browser.contexts[0].new_page()
        if viewport:
            page.set_viewport_size(viewport)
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
    assert {url.partition("#")[0] for url in requests if not url.startswith("data:")} <= {path.as_uri()}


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


@only_chromium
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
    page = open_page(Replay(game), locale="en-GB")  # Any option gives it a window, and so a clock, of its own.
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
    assert f"Best play: about {notes['review'][slip].expected:.1f} cards" in page.inner_text(".verdict")
    assert page.get_attribute("li:has(.best)", "data-move") == notes["review"][slip].best
    assert page.get_attribute("li:has(.played)", "data-move") == game.moves[slip]
    assert page.locator(".arrows > *").count() == 2
    for move, probability in Counter(notes["policy"][slip]).most_common(5):
        assert page.inner_text(f"[data-move={move}] .probability") == f"{probability:.0%}"
    page.locator(".worst button").first.click()
    assert_shows(page, game, blunder)


PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def reviewed():
    """A long game's replay, and the indices of its costly moves. The first two lie close together on the plot."""
    game = wander(Game(LANES, seed=2), 90)
    choices = indices_with_a_choice(game)
    first = next(index for index in choices if index > 5 and {index + 1, index + 2} & set(choices))
    costly = [first, choices[choices.index(first) + 1], choices[-1]]
    notes = annotations(game, dict(zip(costly, [0.6, 4, 2], strict=True)), exact=False)
    notes["review"][1].tied = True
    return Replay(game, **notes), costly


def shown(page):
    return int(page.locator(".slider").input_value())


@only_chromium
def test_a_tap_opens_the_nearer_of_two_marks_that_overlap(open_page, reviewed):
    replay, (small, large, _) = reviewed
    page = open_page(replay, **PHONE)
    page.locator(".plot").scroll_into_view_if_needed()
    boxes = {index: page.get_by_label(f"Move {index + 1},").bounding_box() for index in (small, large)}
    assert boxes[large]["x"] < boxes[small]["x"] + boxes[small]["width"] / 2
    for index, aside in [(small, 0), (large, 0), (small, -10), (large, 10)]:
        box = boxes[index]
        page.touchscreen.tap(box["x"] + box["width"] / 2 + aside, box["y"] + box["height"] / 2)
        assert shown(page) == index


def swipe(page, start, across, down):
    session = page.context.new_cdp_session(page)
    x, y = start
    session.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
    for step in range(1, 11):
        point = {"x": x + across * step / 10, "y": y + down * step / 10}
        session.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [point]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@only_chromium
def test_a_swipe_across_the_plot_steps_and_a_swipe_up_only_scrolls(open_page, reviewed):
    page = open_page(reviewed[0], **PHONE)
    box = page.locator(".plot").bounding_box()
    start = (box["x"] + box["width"] / 3, box["y"] + 10)
    swipe(page, start, across=box["width"] / 3, down=3)
    assert (shown(page), page.evaluate("scrollY")) == (60, 0)
    swipe(page, start, across=12, down=-150)
    page.wait_for_function("scrollY > 50")
    assert shown(page) == 60


def test_exact_costs_keep_their_fractions(open_page):
    game = wander(Game(LANES, seed=2), 20)
    third, half = indices_with_a_choice(game)[2:4]
    page = open_page(Replay(game, **annotations(game, {third: 1 / 3, half: 0.5})))
    for index, words in [(third, "costs 0.33 cards"), (half, "costs 0.5 cards")]:
        page.locator(".slider").fill(str(index))
        assert words in page.inner_text(".verdict")
    assert page.inner_text(".worst b") == "−0.5"
    assert not page.is_visible("section.loss")


@pytest.mark.parametrize("needed_sight", [True, False])
def test_the_move_that_lost_the_game_is_named_from_the_start(open_page, needed_sight):
    game = wander(Game(LANES, seed=2), 20)
    mistake = mistake_at(game, indices_with_a_choice(game)[3], needed_sight=needed_sight)
    page = open_page(Replay(game, **annotations(game), mistake=mistake))
    assert f"move {mistake.index + 1}, {mistake.move}" in page.inner_text("section.loss")
    page.click(".loss button")
    assert_shows(page, game, mistake.index)
    verdict = page.inner_text(".verdict")
    assert f"{mistake.move} lost the game: {mistake.winning_moves[0]} could still win" in verdict
    assert ("sight of the stock" in verdict) == needed_sight
    assert page.get_attribute("li:has(.winning)", "data-move") == mistake.winning_moves[0]
    assert page.locator(".arrows > *").count() == 2


CROSSES_THE_LIST = """table => {
  const list = table.querySelector(".whole-waste").getBBox();
  const shaft = table.querySelector(".arrows .shaft");
  const points = Array.from({length: 101}, (_, i) => shaft.getPointAtLength(shaft.getTotalLength() * i / 100));
  return points.some(({x, y}) => x > list.x && x < list.x + list.width && y > list.y && y < list.y + list.height);
}"""


@pytest.mark.parametrize("width", [375, 1200])
def test_no_arrow_hides_the_list_of_the_waste(open_page, width):
    game = lanes("TS / 2C 3C 4C 5C 6C 7C / 2S 3S TC / KS QH JS TH 9S 8H 7S", "9H 6H 9D 6D", waste="2H 3H 4H 5H 2D 3D")
    moves = [move for move in game.legal_moves() if move.startswith("r")][-6:]
    assert "r4-t4" in moves
    page = open_page(Replay(game, [dict.fromkeys(moves, 0.1)]), viewport={"width": width, "height": 900})
    for move in moves:
        page.click(f"[data-move={move}]")
        assert not page.locator(".table").evaluate(CROSSES_THE_LIST), move


def test_a_button_and_keys_go_from_one_costly_move_to_the_next(open_page, reviewed):
    replay, (first, second, third) = reviewed
    page = open_page(replay)
    page.click("[name=costly]")
    assert shown(page) == first
    for key, index in [("n", second), ("N", third), ("n", first), ("p", third), ("p", second)]:
        page.keyboard.press(key)
        assert shown(page) == index
    assert open_page(Replay(Game(LANES, deal=1))).locator("[name=costly]").count() == 0


@only_chromium
@pytest.mark.parametrize("listed", [".worst button", ".moves li"])
def test_on_a_phone_the_table_comes_into_view_when_a_move_is_picked(open_page, reviewed, listed):
    page = open_page(reviewed[0], **PHONE)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    assert page.locator(".table").bounding_box()["y"] < 0
    page.locator(listed).first.tap()
    table = page.locator(".table").bounding_box()
    assert 0 <= table["y"] < table["y"] + table["height"] <= PHONE["viewport"]["height"]
    assert page.locator(".arrows > *").count() == (2 if listed == ".worst button" else 1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_the_tab_key_shows_a_listed_moves_arrow_as_the_mouse_does(open_page, reviewed):
    replay, costly = reviewed
    page = open_page("<!doctype html><meta charset=utf-8>" + replay.to_html())
    page.locator(".slider").fill(str(costly[-1]))
    page.keyboard.press("Home")
    page.locator(".moves li").first.hover()
    on_hover = page.locator(".arrows").inner_html()
    page.mouse.move(0, 0)
    assert (bool(on_hover), page.locator(".arrows").inner_html()) == (True, "")
    page.keyboard.press("Tab")
    assert page.locator(".arrows").inner_html() == on_hover
    for count in (1, 2):
        page.keyboard.press("ArrowRight")
        assert shown(page) == count
    assert "#" not in page.url, "a replay inside another page leaves its address alone"


def test_the_address_holds_the_move(open_page, reviewed):
    replay, costly = reviewed
    page = open_page(replay)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("n")
    page.wait_for_url(f"**#move={costly[0] + 1}")
    page.reload()
    assert page.inner_text(".decision h2").startswith(f"Next: move {costly[0] + 1}")
    for fragment, count in [("move=3", 2), ("other", 2), ("move=9999", 90), ("move=0", 0)]:
        change = "to => new Promise((done) => { addEventListener('hashchange', () => done()); location.hash = to })"
        page.evaluate(change, fragment)
        assert shown(page) == count


def test_an_address_that_is_entered_wins_over_one_that_the_page_has_yet_to_write(open_page, reviewed):
    page = open_page(reviewed[0])
    page.evaluate("() => { window.timers = []; window.setTimeout = (callback) => timers.push(callback) }")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("End")
    assert page.evaluate("[location.hash, timers.length]") == ["#move=2", 1]
    # The browser reports a change of address a moment later, and the page's timer can run in between.
    page.evaluate("""() => new Promise((done) => {
      addEventListener("hashchange", () => done());
      location.hash = "move=5";
      timers.shift()();
    })""")
    assert shown(page) == 4
    assert page.evaluate("() => { while (timers.length) timers.shift()(); return location.hash }") == "#move=5"


def test_only_the_reviews_own_choice_is_called_the_best_and_the_words_are_explained(open_page, reviewed):
    page = open_page(reviewed[0])
    assert ("is the best move" in page.inner_text(".verdict"), page.locator(".tag.best").count()) == (True, 1)
    page.keyboard.press("ArrowRight")
    assert ("costs nothing" in page.inner_text(".verdict"), page.locator(".tag.best").count()) == (True, 0)
    text = page.inner_text(".replay")
    assert ("judge" in text, "cost is how many fewer cards" in text) == (False, True)


def test_the_last_move_is_marked(open_page):
    game = tallest_indefatigable()
    page = open_page(Replay(game), reduced_motion="reduce")
    assert page.locator(".arrived").count() == 0
    page.keyboard.press("ArrowRight")
    # Firefox ignores reduced_motion here, so the card may still be on its way.
    page.locator(".arrived").evaluate("mark => Promise.all(mark.getRootNode().getAnimations().map(a => a.finished))")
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
    assert page.evaluate("document.body.scrollHeight") == height
    assert page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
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


@only_chromium
@pytest.mark.parametrize("scripts", [True, False])
def test_the_picture_shows_only_where_scripts_do_not_run(open_page, scripts):
    page = open_page(Replay(Game(LANES, deal=1)), java_script_enabled=scripts)
    assert (page.is_visible("img"), page.is_visible(".table")) == (not scripts, scripts)
