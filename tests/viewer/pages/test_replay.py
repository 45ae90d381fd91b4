import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from fogstrike.cli import main
from fogstrike.evaluation.beliefs.scoring import score_beliefs
from fogstrike.predictors import fit_predictor
from fogstrike.rounds import Event, Player, Rounds
from fogstrike.rounds.types import EVENT_DTYPE
from fogstrike.viewer import replay_page
from fogstrike.viewer.knowledge import follow
from fogstrike.viewer.marks import round_marks
from fogstrike.viewer.pages import replay
from fogstrike.viewer.plan import Plan

HOSTILE = '</script><img src=x onerror="document.title=1"><!-- é\u2028'


def test_the_page_holds_the_tracks_to_within_a_few_units(tiny, rounds, reader):
    clip = reader.unpack(reader.data(replay_page(tiny, rounds).html)["rounds"][2]["packed"])["clip"]
    plan = Plan(tiny)
    flat = np.dstack([clip["x"] / 16, plan.height - clip["y"] / 16])[::4]
    assert np.abs((flat - plan.shift[0]) * 64 + tiny.origin - rounds[2].position[..., :2]).max() <= 2.01
    assert np.abs((clip["yaw"][::4] * 360.0 / 256 - rounds[2].yaw + 180) % 360 - 180).max() < 1


def test_the_timeline_has_a_kill_that_falls_after_the_last_frame(tiny, late_elimination, reader):
    packed = reader.unpack(reader.data(replay_page(tiny, late_elimination).html)["rounds"][0]["packed"])
    assert np.array(packed["deaths"]) == pytest.approx(np.array([[4, 1], [10.2, 1]]))


def test_the_error_on_show_is_the_one_that_scoring_gives(tiny, rounds, predictors):
    scores = score_beliefs(tiny, rounds[:1], {"hsmm": predictors["hsmm"]})
    track = follow(tiny, rounds[0], 1, predictors["hsmm"])
    assert track.error.mean() == pytest.approx(scores.value("hsmm", "t"), rel=1e-5)
    assert set(track.matched.ravel()) == {0, 1}


def test_a_dropped_bomb_lies_until_it_is_taken_and_a_smoke_until_it_ends(rounds):
    events = np.zeros(4, EVENT_DTYPE)
    events["time"], events["until"] = [1, 2, 3, 6], [0, 5, 0, 0]
    events["kind"] = [Event.BOMB_DROP, Event.SMOKE, Event.BOMB_PICKUP, Event.PLANT]
    marks = round_marks(replace(rounds[0], events=events))
    shown = [sorted(mark.kind for mark in marks if mark.shows(time)) for time in (0, 1, 2.5, 3, 5, 9)]
    assert shown == [[], ["bomb"], ["bomb", "smoke"], ["smoke"], [], ["planted"]]


def test_heat_is_thinned_to_keep_a_match_within_its_size(tiny, rounds, predictors, reader, monkeypatch):
    def packed():
        return reader.data(replay_page(tiny, rounds[0], predictors).html)["rounds"][0]["packed"]

    full = packed()
    monkeypatch.setattr(replay, "MATCH_BYTES", len(full) * 0.85)
    thinned = packed()
    every = [reader.unpack(text)["views"][0]["beliefs"][0]["every"] for text in (full, thinned)]
    assert len(thinned) <= len(full) * 0.85 and every[0] == 1 < every[1]


@pytest.mark.slow
def test_a_whole_real_match_with_two_beliefs_is_under_10_mb(dust2, dust2_train, dust2_test):
    matches = [dust2_test.filter(lambda one, name=name: one.match == name) for name in dust2_test.matches]
    beliefs = [fit_predictor(name, dust2, dust2_train[:40]) for name in ("clock", "hsmm")]
    assert len(replay_page(dust2, max(matches, key=len), beliefs).html.encode()) < 10_000_000


def test_view_writes_a_page_and_a_gif(rounds, wander, tmp_path, capsys):
    rounds.save(tmp_path / "rounds.parquet")
    wander(4, first=100).save(tmp_path / "train.parquet")
    command = ["view", tmp_path / "rounds.parquet", "--map", "tiny", "--belief", "clock"]
    command += ["--train", tmp_path / "train.parquet", "--json", "--round", "2"]
    assert main([*command, "--round", "3", "--match", "WALKER", "-o", tmp_path / "page.html"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["rounds"], result["beliefs"]) == (2, ["clock"])
    assert result["bytes"] == (tmp_path / "page.html").stat().st_size
    assert main([*command, "--side", "ct", "--width", "200", "--end", "1", "-o", tmp_path / "a.gif"]) == 0
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.width, gif.n_frames) == (200, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "out.txt"], "End its name in .html"),
        (["-o", "out.gif"], "one round, not 4"),
        (["-o", "out.html", "--round", "9"], "has no round 9"),
        (["-o", "out.html", "--match", "final"], "no match like 'final'"),
        (["-o", "out.html", "--side", "t"], "are for a GIF"),
        (["-o", "out.html", "--belief", "psychic"], "neither a model nor a file"),
        (["-o", "out.html", "--senses", "smell"], "not 'smell'"),
    ],
)
def test_view_names_bad_input_and_writes_nothing(rounds, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    rounds.save("rounds.parquet")
    assert main(["view", "rounds.parquet", "--map", "tiny", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["rounds.parquet"]


def pixel(page, plan, point):
    """The colour that the first board has at a world point."""
    x, y = plan.project(point)
    script = """([x, y]) => [...boards[0].pen.getImageData(...boards[0].toScreen({ x, y }), 1, 1).data]"""
    return page.evaluate(script, [x, plan.height - y])[:3]


@pytest.mark.slow
def test_the_replay_page_by_mouse_and_keyboard(page, tiny, rounds, predictors, tmp_path):
    from playwright.sync_api import expect

    replay_page(tiny, rounds, predictors).save(tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    error = follow(tiny, rounds[0], 0, predictors["clock"]).error
    expect(page.locator("#caption-0")).to_contain_text(f"clock · error {int(error[0] + 0.5)} ·")
    page.keyboard.press("Shift+ArrowRight")
    expect(page.locator("#caption-0")).to_contain_text(f"error {int(error[10] + 0.5)} ·")
    expect(page.locator("#feed")).to_contain_text("An opponent died")
    page.select_option("#belief-1", "hsmm")
    expect(page.locator("#caption-1")).to_contain_text("hsmm · error")
    heat = page.locator("#board-0").screenshot()
    page.click("#particles")
    assert page.locator("#board-0").screenshot() != heat

    page.get_by_role("button", name="Everything").click()
    expect(page.locator("#second")).to_be_hidden()
    expect(page.locator("#feed")).to_contain_text("walker_0 killed walker_3")
    page.keyboard.press("Home")
    plan, defender, blue = Plan(tiny), rounds[0].position[0, 2], [0x56, 0xB4, 0xE9]
    assert pixel(page, plan, defender) == blue
    page.get_by_role("button", name="T knows", exact=True).click()
    page.click("#truth")
    assert pixel(page, plan, defender) != blue
    expect(page.locator("#roster")).not_to_contain_text("walker_2")

    page.keyboard.press("]")
    expect(page.locator("#round")).to_have_value("Round 2 · T won (time)")
    scrub = page.locator("#scrub").bounding_box()
    page.mouse.click(scrub["x"] + scrub["width"] * 0.75, scrub["y"] + scrub["height"] / 2)
    expect(page.locator("#time")).to_have_text("0:07 / 0:10")
    page.select_option("#speed", "8×")
    page.keyboard.press("Space")
    expect(page.locator("#time")).to_have_text("0:10 / 0:10")
    expect(page.locator("#play")).to_have_text("Play")

    page.click("#zoom-in")
    page.mouse.move(200, 300)
    page.mouse.down()
    page.mouse.move(260, 300)
    page.mouse.up()
    zoom, x = page.evaluate("[boards[1].camera.zoom, boards[1].camera.x]")
    assert zoom == 1.4 and x < plan.width / 2


@pytest.mark.slow
def test_names_stay_text_in_a_notebook(page, tiny, rounds):
    from playwright.sync_api import expect

    players = tuple(Player(HOSTILE, str(k), side=k // 2, team=HOSTILE) for k in range(4))
    named = Rounds([replace(rounds[0], players=players, match=HOSTILE), rounds[1]])
    page.set_content(replay_page(tiny, named, title=HOSTILE)._repr_html_())
    inline = page.frame_locator("iframe")
    expect(inline.locator("#roster bdi")).to_have_count(4)
    inline.locator("#scrub").fill("5")
    assert inline.locator("#roster bdi").first.text_content() == HOSTILE
    assert f"{HOSTILE} killed" in inline.locator("#feed").text_content()
    assert inline.locator("#title").text_content() == HOSTILE
    assert inline.locator("img").count() == 0


@pytest.mark.slow
def test_every_view_shows_how_the_round_ended(page, visit, tiny, late_elimination):
    from playwright.sync_api import expect

    visit(replay_page(tiny, late_elimination))
    for view in ("Everything", "CT knows", "T knows"):
        page.get_by_role("button", name=view, exact=True).click()
        page.keyboard.press("Home")
        expect(page.locator("#outcome")).to_be_hidden()
        expect(page.locator("#feed")).not_to_contain_text("won")
        scrub = page.locator("#scrub").bounding_box()
        page.mouse.click(scrub["x"] + scrub["width"] - 1, scrub["y"] + scrub["height"] / 2)
        expect(page.locator("#outcome")).to_have_text("T won (elimination)")
        expect(page.locator("#feed li").first).to_contain_text("T won (elimination)")
    expect(page.locator("#roster")).to_contain_text("0 alive")


@pytest.mark.slow
@pytest.mark.parametrize("width", [1100, 360])
def test_a_long_match_name_leaves_room_for_the_round_and_its_winner(page, visit, tiny, rounds, width):
    from playwright.sync_api import expect

    names = [f"{'a_long_tournament_' * 6}{final}" for final in ("semi", "semi", "final")]
    played = [
        replace(one, match=name, reason="elimination") for one, name in zip(rounds, names, strict=False)
    ]
    page.set_viewport_size({"width": width, "height": 640})
    visit(replay_page(tiny, Rounds(played)))
    page.select_option("#round", index=2)
    expect(page.locator("#match")).to_have_text(names[2])
    groups = page.evaluate("[...$('round').children].map((group) => [group.label, group.children.length])")
    assert groups == [[names[0], 2], [names[2], 1]]
    expect(page.locator("#round")).to_have_value("Round 3 · T won (elimination)")
    spare = """() => {
        const pen = element("canvas").getContext("2d");
        const { fontSize, fontFamily } = getComputedStyle($("round"));
        pen.font = `${fontSize} ${fontFamily}`;
        return $("round").clientWidth - pen.measureText($("round").value).width;
    }"""
    assert page.evaluate(spare) > 24  # its padding and its arrow
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.slow
def test_choosing_a_belief_keeps_the_side_and_truth(page, visit, tiny, rounds, predictors):
    from playwright.sync_api import expect

    visit(replay_page(tiny, rounds[0], predictors))
    side = page.get_by_role("button", name="CT knows")
    side.click()
    page.click("#truth")
    for choose in (lambda: page.select_option("#belief-0", "hsmm"), lambda: page.keyboard.press("b")):
        page.get_by_role("button", name="Everything").click()
        choose()
        expect(side).to_have_attribute("aria-pressed", "true")
        expect(page.locator("#truth")).to_have_attribute("aria-pressed", "false")
        expect(page.locator("#caption-0")).to_contain_text("error")
