"""The served pages in a real browser. A program presses the keys, so nothing here is stored as human."""

import json

import numpy as np
import pytest
import requests

from fogstrike.cli import main
from fogstrike.evaluation.studies.guess import guess_study, merge_guesses
from fogstrike.evaluation.studies.spot import spot_study
from fogstrike.games.engine.actions import SPEEDS
from fogstrike.rounds import Event, read_rounds

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow

# T starts beside site A, and a wall hides the CT.
HALL = """
##############################
#T.AAAAAAAAAAAAAAAAAAAAAAAAAA#
#..AAAAAAAAAAAAAAAAAAAAAAAAAA#
###########################..#
#BB.....C....................#
##############################
"""
DUEL = {"t_players": 1, "ct_players": 1, "round_seconds": 60, "fuse_seconds": 1, "loadout": "rifle"}


@pytest.fixture
def tab(browser):
    contexts, faults = [], []

    def open_link(link, width=1100, height=640, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on(
            "request", lambda request: request.url.startswith((link, "data:")) or faults.append(request.url)
        )
        page.goto(link)
        return page

    yield open_link
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def duel(serving, tmp_path):
    (tmp_path / "hall.txt").write_text(HALL)
    return serving(map=tmp_path / "hall.txt", rules=DUEL, opponents=["idle"], belief="uniform", speed=2)


def check_the_stored_round(page, tab, tmp_path):
    expect(page.locator("#headline")).to_have_text("T won (exploded)")
    expect(page.locator("#stored")).to_have_text("This round is stored.")
    (one,) = read_rounds(tmp_path / "played")
    assert Event.PLANT in one.events["kind"] and one.source == "simulated"
    assert main(["view", tmp_path / "played", "--map", tmp_path / "hall.txt", "-o", tmp_path / "a.html"]) == 0
    expect(tab((tmp_path / "a.html").as_uri()).locator("#round")).to_contain_text("T won (exploded)")
    return one


def test_a_newcomer_at_a_desktop(duel, tab, tmp_path):
    page = tab(duel)
    page.fill("#name", "<img src=x>")
    page.check("#agree")
    page.click("#join")
    expect(page.locator("#headline")).to_have_text("Round 1")
    expect(tab(duel).locator("#game")).to_contain_text("Join <img src=x>")
    page.bring_to_front()
    page.keyboard.press("Enter")
    expect(page.locator("#hint")).to_contain_text("W A S D")
    page.keyboard.press("b")
    page.keyboard.down("d")
    # The marker is ahead of where the server last had it.
    page.wait_for_function("() => client.drawn.x > client.state.team[0][0] + 0.3 && client.state.heat")
    page.mouse.move(1090, 300)
    expect(page.locator("#hint")).to_contain_text("Hold E to plant")
    page.keyboard.up("d")
    page.mouse.click(1090, 300)
    page.wait_for_function("() => client.marks.some(([kind]) => kind === 'shot')")
    page.keyboard.press("2")
    expect(page.locator("#gear [aria-pressed=true]")).to_contain_text("Pistol")
    page.reload()
    expect(page.locator("#hint")).to_contain_text("Hold E to plant")
    page.keyboard.down("e")
    one = check_the_stored_round(page, tab, tmp_path)
    assert Event.SHOT in one.events["kind"] and one.extra["play"]["aid"] == "uniform"
    assert np.ptp(one.position[:, 0, 1]) < 30 and one.extra["stretches"][0]["name"] == "<img src=x>"


def test_a_newcomer_on_a_phone(duel, tab, browser, tmp_path):
    if browser.browser_type.name != "chromium":
        pytest.skip("two thumbs need Chromium's protocol")
    page = tab(duel, 390, 760, has_touch=True, is_mobile=True)
    screen = page.context.new_cdp_session(page)

    def touch(kind, *points):
        listed = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(points)]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": listed})

    for part in ("#agree", "#join", "#ready"):
        page.tap(part)
    expect(page.locator("#hint")).to_contain_text("left thumb")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    touch("Start", (80, 560), (310, 560))
    touch("Move", (150, 560), (310, 490))
    expect(page.locator("#hint")).to_contain_text("Hold the button to plant")
    touch("End")
    box = page.get_by_role("button", name="Plant").bounding_box()
    assert box["height"] >= 40 and box["y"] + box["height"] <= 760
    touch("Start", (box["x"] + 20, box["y"] + 20))
    one = check_the_stored_round(page, tab, tmp_path)
    assert abs(one.yaw[-1, 0] - 90) < 13 and one.position[-1, 0, 0] > one.position[0, 0, 0] + 64


def test_a_thumb_that_planted_can_then_throw(serving, tab, browser, tmp_path):
    if browser.browser_type.name != "chromium":
        pytest.skip("a held thumb needs Chromium's protocol")
    (tmp_path / "hall.txt").write_text(HALL)
    link = serving(map=tmp_path / "hall.txt", rules=DUEL | {"fuse_seconds": 40}, opponents=["idle"], speed=2)
    page = tab(link, 390, 760, has_touch=True, is_mobile=True)
    screen = page.context.new_cdp_session(page)
    for part in ("#join", "#ready"):
        page.tap(part)
    page.keyboard.down("d")
    box = page.get_by_role("button", name="Plant").bounding_box()
    page.keyboard.up("d")
    thumb = [{"x": box["x"] + 20, "y": box["y"] + 20}]
    screen.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": thumb})
    expect(page.locator("#clock")).to_contain_text("Bomb")
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    thrown = "(client.controls.press('KeyF'), client.controls.action([0, 0], 0, 0, [0])[6])"
    assert not page.evaluate("client.controls.held.size") and page.evaluate(thrown) == 5


def test_a_game_key_gives_no_consent(duel, tab):
    page = tab(duel)
    page.click("#join")
    page.click("#menu")
    page.keyboard.press("Space")
    expect(page.locator("#help")).to_be_hidden()
    assert not page.is_checked("#still-agree") and not page.evaluate("client.agrees")


def test_a_tab_that_is_left_open_stores_no_play(serving, tab, tmp_path):
    page = tab(serving(rules=DUEL | {"round_seconds": 20}, mates="idle", opponents=["idle"], speed=4))
    page.check("#agree")
    page.click("#join")
    page.click("#ready")
    expect(page.locator("#hint")).to_contain_text("a bot plays for you")
    expect(page.locator("#stored")).to_contain_text("Only bots played")
    assert not (tmp_path / "played").exists()


def test_answers_that_do_not_arrive_are_reported_at_once_and_sent_again(serving, tab, tiny, wander, tmp_path):
    options = {"lineups": 0, "clips": 2, "clip_seconds": 1, "practice": False, "seed": 0}
    people = wander(12, human=True, name="flagged")
    spot_study(tiny, people, {"walkers": wander(4, first=50)}, **options).save(tmp_path / "spot.html")
    page = tab(serving(studies=[tmp_path / "spot.html"]))
    page.click("#study-links a")
    page.locator("#years-game").press("1")
    page.evaluate(
        "() => { window.realFetch = fetch; window.fetch = async () => new Response('', { status: 403 }); }"
    )
    for key in ("Tab", "2", "Enter"):
        page.keyboard.press(key)
    page.wait_for_function("() => study.task")
    page.keyboard.press("1")
    page.wait_for_function("() => (study.playing || study.play(), !$('confirm').disabled)")
    page.keyboard.press("Enter")
    expect(page.locator("#unsent")).to_contain_text("no longer knows this link")
    assert (
        page.is_visible("#task") and page.is_visible("#rescue") and "eload" not in page.inner_text("#unsent")
    )
    page.evaluate("() => { window.fetch = realFetch; }")
    expect(page.locator("#trouble")).to_be_hidden()
    assert len(list((tmp_path / "answers").rglob("*.json"))) == 1


def test_the_page_chooses_the_action_nearest_to_a_move(duel, tab):
    page = tab(duel)
    page.wait_for_selector("#lobby")
    speeds, turns = SPEEDS.tolist(), page.evaluate("DATA.turns")
    for move, yaw in ([0, 125], 0), ([0, 125], 135), ([-65, 0], 20), ([88.4, -88.4], 350):
        way, speed, turn, *_ = page.evaluate(
            "([move, yaw, speeds]) => client.controls.action(move, yaw, 10, speeds)", [move, yaw, speeds]
        )
        made = speeds[speed] / 2 * np.exp(1j * np.radians(yaw + 11.25 * way))
        assert abs(made - complex(*move)) < 7 and abs((yaw + turns[turn] + 170) % 360 - 180) < 4


def test_studies_are_offered_and_their_answers_reach_the_scorers(
    serving, tab, tiny, wander, tmp_path, capsys
):
    people = wander(12, human=True, name="flagged")
    guess_study(tiny, people, count=1, practice=0, title="Guess").save(tmp_path / "guess.html")
    options = {"lineups": 0, "clips": 1, "clip_seconds": 1, "practice": False, "seed": 0, "title": "<i>Spot"}
    spot_study(tiny, people, {"walkers": wander(4, first=50)}, **options).save(tmp_path / "spot.html")
    link = serving(studies=[tmp_path / "guess.html", tmp_path / "spot.html"])
    page = tab(link)
    for title, keys in (("Guess", [" ", "m", "Enter"]), ("<i>Spot", [" ", "1", "Enter"])):
        page.goto(link)
        page.get_by_role("link", name=title).click()
        page.locator("#years-game").press("1")
        for key in ("Tab", "2", "Enter"):
            page.keyboard.press(key)
        page.select_option("#speed", "4")
        for _ in range(200):
            if page.locator("#home").is_visible():
                break
            for key in keys:
                page.keyboard.press(key)
                page.wait_for_timeout(100)
        page.evaluate("study.sending")
        assert "Thank you" in page.inner_text("#progress") and not page.inner_text("#unsent")
    assert merge_guesses(tmp_path / "answers", tiny).guesses.frames
    assert (
        main(["study", "score-spot", tmp_path / "answers", "--key", tmp_path / "spot.key.json", "--json"])
        == 0
    )
    assert json.loads(capsys.readouterr().out)["bots"]["walkers"]["clip"]["answers"] == 1

    sent = json.loads(page.evaluate("study.file"))
    first = sent["answers"][0]
    with requests.Session() as web:
        web.trust_env = False
        for change, words in [
            ({"answers": [first | {"choice": 1 - first["choice"]}]}, "final"),
            ({"answers": [first | {"choice": 2}]}, "not answers to this study"),
            ({"answers": [first, first]}, "not answers to this study"),
            ({"participant": "../../x"}, "no sense"),
            ({"pad": "x" * 1_000_000}, "1,000,000 bytes"),
        ]:
            assert words in web.post(link + "study/2", json=sent | change).text
