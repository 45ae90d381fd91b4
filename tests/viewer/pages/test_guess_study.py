"""All the answers here are made up by the tests."""

import itertools
import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.cli import main
from fogstrike.evaluation.studies.guess import guess_study, merge_guesses, rank_guesses
from fogstrike.rounds import Rounds
from fogstrike.senses import BombState, Sound
from fogstrike.senses.logs import LoggedViews
from fogstrike.viewer.knowledge import first_game, view_marks
from fogstrike.viewer.plan import Plan


def hidden_cells(tiny, one, side):
    """The true cells of the hidden opponents at every fifth step."""
    steps = list(LoggedViews(tiny, [one], side))
    return {
        k / 2: t.cell[t.alive & ~t.sighted].tolist() for k, (_, t) in enumerate(steps) if k and k % 5 == 0
    }


def answer_file(path, tiny, annotated, name="a1", years=2, mark=lambda cell: cell, **changes):
    answers = [
        {
            "round": one.fingerprint,
            "side": side,
            "guesses": [
                {"time": time, "cells": [mark(cell) for cell in cells]}
                for time, cells in hidden_cells(tiny, one, side).items()
            ],
        }
        for one, side in annotated
    ]
    content = {"format": "fogstrike guess answers", "version": 1, "map_hash": tiny.hash, "senses": "sight"}
    content |= {"study": "s", "participant": name, "answers": answers}
    path.write_text(
        json.dumps(content | {"experience": {"years_game": years, "years_shooters": 9}} | changes)
    )
    return path


def test_moving_a_hidden_opponent_changes_nothing_that_a_task_holds(tiny, rounds, reader):
    def task(one):
        packed = reader.data(guess_study(tiny, [one], count=1, practice=0, side="t").html)["tasks"][0]
        content = reader.unpack(packed)
        return json.dumps({**content, "round": ""}, default=np.ndarray.tolist)

    one = rounds[0]
    unseen = np.array([~truth.sighted[0, 0] for _, truth in LoggedViews(tiny, [one], 0)])
    teams = [view.position[0].copy() for view, _ in LoggedViews(tiny, [one], 0)]
    dark = tiny.centers[[tiny.can_see(tiny.centers[:, None], team).any(axis=1).argmin() for team in teams]]
    position, yaw = one.position.copy(), one.yaw.copy()
    position[unseen, 2], yaw[unseen, 2] = dark[unseen], 0
    assert unseen.sum() > 10 and "walker" not in task(one)
    assert task(replace(one, position=position, yaw=yaw)) == task(one)
    position[3, 0] += 8
    assert task(replace(one, position=position)) != task(one)


def seen_cells(view, game_map):
    return np.unpackbits(view.seen[0].view(np.uint8), bitorder="little")[: game_map.n_cells].astype(bool)


def test_sides_take_turns_and_only_practice_holds_opponents(tiny, rounds, reader):
    data = reader.data(guess_study(tiny, rounds + rounds, count=3).html)
    tasks, practice = ([reader.unpack(text) for text in data[key]] for key in ("tasks", "practice"))
    assert [task["clip"]["side"] for task in tasks + practice] == [[0, 0], [1, 1], [0, 0], [0, 0, 1, 1]]
    assert len({task["round"] for task in tasks + practice}) == 4
    assert [question["time"] for question in tasks[0]["questions"]] == [2.5, 5, 7.5, 10]
    with pytest.raises(InputError, match="only 4 have a hidden opponent"):
        guess_study(tiny, rounds + rounds, count=4)


def test_nothing_is_asked_once_the_team_is_dead(tiny, rounds, reader):
    alive = rounds[0].alive.copy()
    alive[12:, 2] = False
    study = guess_study(tiny, [replace(rounds[0], alive=alive)], count=1, practice=0, side="ct")
    task = reader.unpack(reader.data(study.html)["tasks"][0])
    assert [question["time"] for question in task["questions"]] == [2.5, 5]


def test_guesses_made_after_the_team_died_still_score(tiny, rounds, tmp_path):
    alive = rounds[0].alive.copy()
    alive[12:, 2] = False
    lost = Rounds([replace(rounds[0], alive=alive)])
    merged = merge_guesses(answer_file(tmp_path / "a.json", tiny, [(lost[0], 1)]), tiny)
    assert rank_guesses(tiny, lost, merged)["frames"] == 4


def test_people_are_scored_and_ranked_on_their_own_frames(tiny, rounds, predictors, tmp_path):
    answer_file(tmp_path / "early.json", tiny, [(rounds[0], 0)], "seer")
    answer_file(tmp_path / "late.json", tiny, [(rounds[0], 0), (rounds[1], 1)], "seer")
    answer_file(tmp_path / "other.json", tiny, [(rounds[2], 1)], "novice", years=0, mark=lambda cell: 0)
    merged = merge_guesses(tmp_path, tiny)
    result = rank_guesses(tiny, rounds, merged, predictors)
    seer, novice = result["participants"].values()
    assert (result["frames"], seer["rounds"], seer["pae"], seer["rank"]) == (12, 2, 0, 1)

    errors = []
    for step, (_, truth) in enumerate(LoggedViews(tiny, rounds[2:3], 1)):
        if step and step % 5 == 0:
            marks = np.where(truth.sighted, truth.cell, 0)[0]
            errors.append(
                min(tiny.distance[order, truth.cell[0]].mean() for order in itertools.permutations(marks))
            )
    assert novice["pae"] == pytest.approx(np.mean(errors)) and novice["models"] != seer["models"]

    experts = rank_guesses(tiny, rounds, merged, predictors, min_years=1)
    assert list(experts["participants"]) == ["seer"] and experts["ranking"][0]["name"] == "people"
    # Guesses that are the truth make a predictor's HSE its PAE.
    assert all(row["hse"] == pytest.approx(row["pae"]) for row in experts["ranking"][1:])
    assert rank_guesses(tiny, rounds, merged)["participants"]["novice"]["pae"] == novice["pae"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "format version 2, newer"),
        ({"format": "fogstrike spot answers"}, "holds fogstrike spot answers"),
        ({"map_hash": "other"}, "another map"),
        ({"senses": "all"}, "different senses"),
        ({"experience": {}}, "is damaged"),
        ({"years": -1}, "is damaged"),
        ({"mark": lambda cell: 10**6}, "is damaged"),
        ({"mark": lambda cell: 0}, "changes an answer"),
    ],
)
def test_a_bad_file_is_named(tiny, rounds, tmp_path, changes, message):
    files = [answer_file(tmp_path / "good.json", tiny, [(rounds[0], 0)])]
    files.append(answer_file(tmp_path / "bad.json", tiny, [(rounds[0], 0)], **changes))
    with pytest.raises(InputError, match=f"bad.json.*{message}"):
        merge_guesses(files, tiny)


def test_guesses_about_other_rounds_are_refused(tiny, rounds, tmp_path):
    merged = merge_guesses(answer_file(tmp_path / "a.json", tiny, [(rounds[0], 0)]), tiny)
    with pytest.raises(InputError, match="not among the rounds given"):
        rank_guesses(tiny, rounds[1:], merged)


def test_a_version_1_file_opens():
    file = Path(__file__).parents[2] / "fixtures" / "made-up-guess-answers-v1.json"
    content = json.loads(file.read_text())
    # The bundled map may be redrawn one day, and the file must still open.
    game_map = SimpleNamespace(
        hash=content["map_hash"],
        has_hash=content["map_hash"].__eq__,
        n_cells=1000,
        centers=np.arange(3000.0).reshape(-1, 3),
    )
    frames = merge_guesses(file, game_map).guesses.frames
    assert [(frame.time, frame.experience_years) for frame in frames] == [(t, 1.5) for t in (2.5, 5, 7.5, 10)]
    cells = [guess["cells"] for guess in content["answers"][0]["guesses"]]
    assert [[point[0] / 3 for point in frame.points] for frame in frames] == cells


def click_cell(page, plan, cell):
    x, y = plan.square[cell] + 0.5
    left, top = page.evaluate("([x, y]) => study.board.toScreen({ x, y })", [x, plan.height - y])
    page.click("#board", position={"x": left, "y": top})


@pytest.mark.slow
def test_from_opening_the_page_to_scoring_its_file(
    page, download_answers, tiny, rounds, wander, tmp_path, monkeypatch, capsys
):
    from playwright.sync_api import expect

    monkeypatch.chdir(tmp_path)
    rounds.save("test.parquet")
    wander(4, first=100).save("train.parquet")
    assert main(["study", "guess", "test.parquet", "--map", "tiny", "--count", "2", "-o", "study.html"]) == 0
    page.goto((tmp_path / "study.html").as_uri())
    page.click("#practise")
    page.click("#truth")
    assert page.evaluate("study.board.scene.players.length") == 4
    page.click("#leave")
    page.click("#begin")
    expect(page.locator("#task")).to_be_hidden()  # the questions on experience come first
    page.fill("#years-game", "1.5")
    page.fill("#years-shooters", "4")
    page.click("#begin")
    expect(page.locator("#heading")).to_contain_text("1 of 2")
    expect(page.locator("#truth")).to_be_hidden()

    fingerprint, side = page.evaluate("[study.task.round, study.task.knowledge.side]")
    one, plan = next(one for one in rounds if one.fingerprint == fingerprint), Plan(tiny)
    questions = [(time, cells) for time, cells in hidden_cells(tiny, one, side).items() if cells]
    for number, (time, cells) in enumerate(questions):
        page.select_option("#speed", "4")
        expect(page.locator("#prompt")).to_contain_text(f"Mark {len(cells)} hidden")
        page.keyboard.press("ArrowRight")
        assert page.evaluate("study.time") == time
        expect(page.locator("#confirm")).to_be_disabled()
        if number == 1:  # a look back at the last question cannot change it
            page.locator("#scrub").fill(f"{questions[0][0]:g}")
            click_cell(page, plan, 0)
            assert page.evaluate("[study.marks, study.guesses.flat()]") == [[], questions[0][1]]
            page.keyboard.press("Space")
            expect(page.locator("#prompt")).to_contain_text("Mark")
            click_cell(page, plan, 0)
            page.click("#clear")
        for cell in cells:
            click_cell(page, plan, cell)
        page.click("#confirm")
        if number == 0:
            page.reload()
            expect(page.locator("#download")).to_be_disabled()
            page.get_by_role("button", name="Continue").click()
    page.get_by_role("button", name="Done").click()
    expect(page.locator("#progress")).to_contain_text("1 of 2")
    download_answers().rename("sent.json")
    assert set(json.loads((tmp_path / "sent.json").read_text())) == {
        *("format", "version", "map_hash", "senses", "study", "participant", "experience", "answers")
    }

    capsys.readouterr()
    common = ["--map", "tiny", "--train", "train.parquet", "--json"]
    score = ["study", "score-guess", "sent.json", "--rounds", "test.parquet", "--belief", "clock"]
    assert main([*score, *common, "-o", "guesses.json"]) == 0
    people, clock = json.loads(capsys.readouterr().out)["ranking"]
    assert people == {"name": "people", "pae": 0, "hse": None} and clock["pae"] > 0
    hse = ["belief", "score", "--test", "test.parquet", "--models", "clock", "--guesses", "guesses.json"]
    assert main([*hse, *common]) == 0
    assert json.loads(capsys.readouterr().out)["models"]["clock"]["mean"]["hse"] == pytest.approx(
        clock["hse"]
    )


@pytest.fixture(scope="module")
def unseen(tiny, rounds):
    """A study of one round in which T stays at home and sees nobody."""
    still = replace(rounds[0], position=np.broadcast_to(rounds[0].position[0], rounds[0].position.shape))
    assert [len(cells) for cells in hidden_cells(tiny, still, 0).values()] == [2, 1, 1, 1]
    return guess_study(tiny, [still], count=1, practice=0, side="t", senses="all")


@pytest.mark.slow
def test_two_opponents_can_be_marked_on_one_spot(page, begin_study, tiny, unseen):
    from playwright.sync_api import expect

    begin_study(unseen)
    expect(page.locator("#prompt")).to_contain_text("Mark 2 hidden")
    for marks in ([7], [7, 7], [7], [7, 7]):  # with all placed, a click takes one back
        click_cell(page, Plan(tiny), 7)
        assert page.evaluate("study.marks") == marks
    assert page.evaluate("study.board.scene.overlay.map(({ count }) => count)") == [2]
    page.click("#confirm")
    assert page.evaluate("study.guesses") == [[7, 7]]


@pytest.mark.slow
def test_a_round_by_keyboard_alone_with_its_progress(page, begin_study, unseen):
    from playwright.sync_api import expect

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    begin_study(unseen)
    expect(page.locator("#prompt")).to_contain_text("Mark 2 hidden")
    expect(page.locator("#question")).to_have_text("Question 1 of at most 5")
    press("Space")
    assert page.evaluate("[study.time, study.playing]") == [2.5, False]
    press("m")
    start = page.evaluate("study.cursor")
    press("Shift+D", "a", "w")
    assert page.evaluate("study.cursor") == {"x": start["x"] + 4, "y": start["y"] - 1}
    while "off the floor" in page.locator("#cursor-place").text_content():
        press("w")
    press("m", "m", "Backspace")
    expect(page.locator("#prompt")).to_contain_text("Mark 1 more")
    press("m", "Enter")
    cell = page.evaluate("study.sheet.cellAt(study.cursor)")
    for number in (2, 3, 4):
        expect(page.locator("#prompt")).to_contain_text("Mark 1 hidden")
        expect(page.locator("#question")).to_have_text(f"Question {number} of at most 5")
        assert page.evaluate("$('asked').position") == pytest.approx((number - 1) / 5)
        if number == 4:  # with the focus on the map, the arrows and Space are the cursor's
            page.focus("#leave")
            press("Tab", "ArrowLeft", "ArrowRight", "Space", "Enter")
        else:
            press("b", "Enter")
    expect(page.locator("#prompt")).to_have_text("This round is finished.")
    assert page.evaluate("study.guesses") == [[cell, cell], [cell], [cell], [cell]]
    press("Enter")
    expect(page.locator("#progress")).to_contain_text("1 of 1")


@pytest.mark.slow
def test_the_legend_draws_every_symbol_that_a_side_can_be_shown(page, begin_study, tiny, rounds, unseen):
    view = first_game(next(iter(LoggedViews(tiny, rounds[:1], 0)))[0])
    everything = view._replace(smokes=1, sightings=1, sounds=2, bomb_cell=0, death_cell=np.zeros(1, int))
    everything.sound_kind[:2] = Sound.HIT, Sound.FOOTSTEP
    kinds = {
        mark.kind
        for state in BombState
        for mark in view_marks(tiny, everything._replace(bomb_state=state), 0.5, 1, "defuse")
    }
    begin_study(unseen)
    script = (
        """[...$("symbols").children].map((line) => [line.dataset.symbol, line.firstChild.toDataURL()])"""
    )
    pictures = dict(page.evaluate(script))
    assert set(pictures) > kinds | {"player", "guess", "locked", "lit"} and len(kinds) == 8
    assert len(set(pictures.values())) == len(pictures)
    assert page.evaluate("Object.keys(MARKS).filter((kind) => !MEANINGS[kind])") == []
