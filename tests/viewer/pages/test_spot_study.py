"""The "people" here are random walks with the human flag set, and the answers are made up."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

from fogstrike._base.errors import InputError
from fogstrike.cli import main
from fogstrike.evaluation.studies.spot import Track, draw_alike, spot_study
from fogstrike.evaluation.studies.spot_scores import score_spotting
from fogstrike.rounds import Rounds

SHORT = {"lineup_seconds": 6, "clip_seconds": 4}


@pytest.fixture(scope="module")
def people(wander):
    return wander(24, first=200, human=True, name="person")


@pytest.fixture(scope="module")
def bots(wander):
    return wander(4, name="alpha") + wander(4, first=40, name="beta")


def write_answers(folder, tasks, choices):
    """A key, and a file for each row of `choices` (participants, tasks)."""
    folder.mkdir(exist_ok=True)
    header = {"version": 1, "study": "s"}
    (folder / "key.json").write_text(json.dumps({"format": "fogstrike spot key", **header, "tasks": tasks}))
    for index, row in enumerate(np.asarray(choices).tolist()):
        content = {"format": "fogstrike spot answers", **header, "participant": f"p{index}"}
        content["experience"] = {"years_game": index, "years_shooters": index}
        content["answers"] = [{"task": task, "choice": choice} for task, choice in enumerate(row)]
        (folder / f"{index}.json").write_text(json.dumps(content))
    return folder, folder / "key.json"


def lineups(count):
    return [{"kind": "lineup", "bot": "b", "answer": 0, "choices": 10}] * count


def test_the_key_is_true_and_the_page_holds_no_answer(tiny, people, bots, reader):
    study = spot_study(tiny, people, bots, lineups=2, clips=2, seed=1, **SHORT)
    data, key = reader.data(study.page.html), study.key["tasks"]
    tasks = [reader.unpack(text) for text in data["tasks"]]
    assert sorted((entry["kind"], entry["bot"] or "") for entry in key) == sorted(
        [("clip", "")] * 4 + [(kind, bot) for kind in ("clip", "lineup") for bot in ("alpha", "beta")] * 2
    )
    for entry, task in zip(key, tasks, strict=True):
        who = [match.split("-")[0] for match, _, _ in entry["tracks"]]
        if entry["kind"] == "lineup":
            assert who == [entry["bot"] if k == entry["answer"] else "person" for k in range(10)]
            assert len({(match, number) for match, number, _ in entry["tracks"]}) == 10
            assert sum(task["clip"]["side"]) == 5
        else:
            assert who == [entry["bot"] or "person"] * 2 and entry["answer"] == (entry["bot"] is not None)
        assert task["answer"] is None and task["duration"] == SHORT[f"{entry['kind']}_seconds"]
        assert set(task["clip"]) == set(tasks[0]["clip"]) and not {"names", "health"} & set(task["clip"])
    shown = [tuple(track) for entry in key for track in entry["tracks"]]
    assert len(shown) == len(set(shown))
    assert not any(word in json.dumps([data, tasks], default=str) for word in ("alpha", "beta", "person"))
    assert all(reader.unpack(text)["answer"] is not None for text in data["practice"])


def test_the_bot_takes_every_place_in_the_line(tiny, people, bots):
    keys = [
        spot_study(tiny, people, bots, clips=0, practice=False, seed=seed, **SHORT).key for seed in range(8)
    ]
    assert len({task["answer"] for key in keys for task in key["tasks"]}) >= 9


def test_a_track_looks_the_same_whatever_its_source_recorded(tiny, rounds):
    one = rounds[0]
    dense = one.resample(0.125)
    dense = replace(dense, position=dense.position + (0, 0, 9), yaw=np.where(dense.alive, dense.yaw, 0))
    drawn = [draw_alike(tiny, [Track(source, 0), Track(source, 3)], 12) for source in (one, dense)]
    for name in ("time", "position", "yaw", "alive"):
        assert np.allclose(*(getattr(each, name) for each in drawn), atol=1e-3)
    outside = replace(one, position=one.position + np.float32([40, 40, 0]))
    assert tiny.on_map(draw_alike(tiny, [Track(outside, k) for k in range(4)], 10).position).all()


def test_a_round_of_nine_people_and_a_bot_is_shown_as_it_is(tiny, people, wander):
    one = wander(1, team=5, human=True, name="met")[0]
    mixed = replace(one, players=(replace(one.players[0], human=False), *one.players[1:]))
    (task,) = spot_study(tiny, people, Rounds([mixed]), lineups=1, clips=0, practice=False, **SHORT).key[
        "tasks"
    ]
    assert {match for match, _, _ in task["tracks"]} == {"met-0"} and task["tracks"][task["answer"]][2] == 0


def test_unfit_rounds_are_refused_and_a_key_is_never_overwritten(tiny, people, bots, tmp_path):
    for humans, others, message in [
        (bots, bots, "all simulated"),
        (people, people, "hold no bot"),
        (people[:8], bots, "take 9 rounds each"),
    ]:
        with pytest.raises(InputError, match=message):
            spot_study(tiny, humans, others, clips=0, **SHORT)
    first, second = (
        spot_study(tiny, people, bots, lineups=0, clips=1, seed=seed, **SHORT) for seed in (0, 1)
    )
    first.save(tmp_path / "spot.html")
    with pytest.raises(InputError, match="key of another study"):
        second.save(tmp_path / "spot.html")
    assert (tmp_path / "spot.html").read_text(encoding="utf-8") == first.page.html


def test_two_of_ten_is_not_told_from_chance_but_nine_of_ten_is(tmp_path):
    """Kronis et al. report that 2 of their 10 people found the bot."""
    for found, verdict in [(2, "not told from chance"), (9, "above chance")]:
        choices = [[0]] * found + [[3]] * (10 - found)
        result = score_spotting(*write_answers(tmp_path, lineups(1), choices))["bots"]["b"]["lineup"]
        exact = binomtest(found, 10).proportion_ci()
        assert (result["caught"], result["verdict"]) == (found / 10, verdict)
        assert result["chance"] == pytest.approx(0.1)
        assert result["interval"][0] <= exact.low + 1e-9 and result["interval"][1] >= exact.high - 1e-9


def test_a_verdict_needs_an_exact_test(tmp_path):
    def score(name, tasks, choices):
        (found,) = score_spotting(*write_answers(tmp_path / name, tasks, [choices]))["bots"]["b"].values()
        return found["p"], found["verdict"], found["interval"][0]

    def clips(count):
        return [
            {"kind": "clip", "bot": bot, "answer": int(bot == "b"), "choices": 2}
            for bot in ["b", None] * count
        ]

    untold, above = "not told from chance", "above chance"
    assert score("one", lineups(1), [0]) == pytest.approx((2 * 0.1, untold, 0.025))
    assert score("two", lineups(2), [0, 0]) == pytest.approx((2 * 0.1**2, above, 0.025**0.5))
    assert score("three", clips(3), [1, 0] * 3)[:2] == pytest.approx((2 / math.comb(6, 3), untold))
    assert score("four", clips(4), [1, 0] * 4)[:2] == pytest.approx((2 / math.comb(8, 4), above))
    assert score("wrong", clips(4), [0, 1] * 4)[1] == "below chance"
    assert score("no people", clips(1), [1])[:2] == (None, untold)


def test_many_people_on_few_line_ups_do_not_make_the_interval_narrow(tmp_path):
    result = score_spotting(*write_answers(tmp_path, lineups(3), [[0, 5, 5]] * 60))["bots"]["b"]["lineup"]
    assert result["interval"][0] == 0 and result["verdict"] == "not told from chance"


def test_calling_everyone_a_bot_catches_nobody(tmp_path):
    clips = [{"kind": "clip", "bot": bot, "answer": int(bot == "b"), "choices": 2} for bot in ["b", None] * 5]
    for row, chance, verdict in [([1, 1], 1, "not told from chance"), ([1, 0], 0, "above chance")]:
        result = score_spotting(*write_answers(tmp_path, clips, [row * 5] * 6))["bots"]["b"]["clip"]
        assert (result["caught"], result["chance"], result["verdict"]) == (1, chance, verdict)
    assert score_spotting(tmp_path, tmp_path / "key.json", min_years=4)["participants"] == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"s"', '"t"', "answers study t"),
        ('"choice": 0', '"choice": 10', "is damaged"),
        ("}]}", "", "cut short"),
    ],
)
def test_a_bad_file_is_named(tmp_path, capsys, old, new, message):
    folder, key = write_answers(tmp_path, lineups(1), [[0], [0]])
    (folder / "1.json").write_text((folder / "1.json").read_text().replace(old, new))
    assert main(["study", "score-spot", folder, "--key", key]) == 1
    assert f"1.json {'is ' * (message == 'cut short')}{message}" in capsys.readouterr().err


def test_version_1_files_open():
    folder = Path(__file__).parents[2] / "fixtures"
    result = score_spotting(folder / "made-up-spot-answers-v1.json", folder / "made-up-spot-key-v1.json")
    assert result["answers"] == 3 and [own["caught"] for own in result["bots"]["mine"].values()] == [1, 1]


@pytest.mark.slow
def test_from_opening_the_page_to_scoring_its_file(
    page, download_answers, people, bots, tmp_path, monkeypatch, capsys
):
    from playwright.sync_api import expect

    monkeypatch.chdir(tmp_path)
    people.save("people.parquet")
    bots.save("bots.parquet")
    command = ["study", "spot", "--map", "tiny", "--humans", "people.parquet", "--bots", "mine=bots.parquet"]
    command += [
        "--lineups",
        "1",
        "--clips",
        "1",
        "--lineup-seconds",
        "3",
        "--clip-seconds",
        "3",
        "--seed",
        "0",
    ]
    assert main([*command, "-o", "spot.html"]) == 0
    key = json.loads((tmp_path / "spot.key.json").read_text())["tasks"]
    page.goto((tmp_path / "spot.html").as_uri())
    page.click("#practise")
    page.select_option("#speed", "4")
    page.locator("#options button").first.click()
    page.click("#confirm")
    expect(page.locator("#prompt")).to_contain_text(
        "Right." if page.evaluate("study.task.answer") == 0 else "Wrong."
    )
    page.click("#leave")
    page.fill("#years-game", "0")
    page.fill("#years-shooters", "0")
    page.click("#begin")
    for number in (1, 2, 3):
        expect(page.locator("#heading")).to_contain_text(f"{number} of 3")
        page.select_option("#speed", "4")
        entry = key[page.evaluate("study.index")]
        if number == 1:
            page.evaluate("study.open(), study.seek(0)")  # paused at the start, however slow the machine
            page.locator("#options button").first.click()
            page.locator("#scrub").fill("3")
            assert page.evaluate("study.time") < 3 and page.is_disabled("#confirm")
            page.click("#play")
        expect(page.locator("#prompt")).not_to_contain_text("Watch to the end")
        if entry["kind"] == "lineup":
            left, top = page.evaluate(
                "(k) => study.board.toScreen(study.board.scene.players[k])", entry["answer"]
            )
            page.click("#board", position={"x": left, "y": top})
        else:
            page.get_by_role("button", name="Bots" if entry["bot"] else "People").click()
        page.keyboard.press("Enter")
        if number == 1:
            page.reload()
            page.get_by_role("button", name="Continue").click()
    expect(page.locator("#progress")).to_contain_text("3 of 3")
    download_answers().rename("sent.json")
    capsys.readouterr()
    assert main(["study", "score-spot", "sent.json", "--key", "spot.key.json", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)["bots"]["mine"]
    assert [(own["caught"], own["chance"]) for own in result.values()] == [(1, 0.1), (1, 0)]


@pytest.mark.slow
def test_enter_submits_however_the_answer_was_chosen(page, begin_study, tiny, people, bots):
    from playwright.sync_api import expect

    def by_tab():
        page.locator("#options button").first.focus()
        page.keyboard.press("Tab")
        page.keyboard.press("Space")

    def by_mouse():
        page.locator("#options button").nth(1).click()

    def by_digit():
        page.keyboard.press("2")

    def before_the_speed():
        by_mouse()
        page.focus("#speed")

    begin_study(spot_study(tiny, people, bots, lineups=0, clips=1, clip_seconds=2, practice=False).page)
    for number, choose in enumerate([by_tab, by_mouse, by_digit, before_the_speed], 1):
        expect(page.locator("#heading")).to_contain_text(f"{number} of 4")
        expect(page.locator("#prompt")).to_have_text("People or bots?")
        choose()
        page.keyboard.press("Enter")
    expect(page.locator("#progress")).to_contain_text("4 of 4")
    assert page.evaluate("Object.values(study.progress.finished).map(({ choice }) => choice)") == [1] * 4
