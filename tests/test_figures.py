"""The README and docs/results.md show what the data files hold, and no data file is stale."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
import figure
import figures
import pages

EVERY = list(figures.FIGURES.values())
COUNT = 3


@pytest.mark.parametrize("one", EVERY, ids=lambda one: one.name)
def test_a_figure_is_measured_and_not_stale(one):
    assert one.why_stale() is None, "Run: python benchmarks/figures.py"


@pytest.mark.parametrize("page", pages.PAGES)
def test_a_page_is_as_the_data_files_give_it(page):
    text = (pages.ROOT / page).read_text("utf-8")
    assert text == pages.rewritten(text, EVERY), "Run: python benchmarks/figures.py --pages"


def test_the_charts_were_drawn_from_the_data_files():
    assert [path for path, *_ in pages.outdated_charts(EVERY)] == []


def test_every_block_is_on_a_page_and_every_data_file_has_a_figure():
    texts = "".join((pages.ROOT / page).read_text("utf-8") for page in pages.PAGES)
    marked = [found["name"] for found in pages.BLOCK.finditer(texts)]
    assert sorted(marked) == sorted([pages.HEADLINES, *(name for one in EVERY for name in one.blocks)])
    assert {path.name for path in figure.DATA.iterdir()} <= {
        figure.CONDITIONS,
        *(one.path.name for one in EVERY),
    }


def test_figures_depend_on_parts_that_have_a_version():
    known = {name for part in figure.current_versions() for name in (part, part.split("/")[0])}
    assert {part for one in EVERY for part in one.depends} <= known


def measure_wins(folder, *, seed=0):
    return {"wins": COUNT}


def measure_wins_explained(folder, *, seed=0):
    """The same settings, in other words."""
    found = {"wins": COUNT}
    return found  # noqa: RET504


def measure_wins_by_another_seed(folder, *, seed=1):
    return {"wins": COUNT}


@pytest.fixture
def wins(tmp_path, monkeypatch):
    """A figure that has just been measured, in a folder of its own."""
    monkeypatch.setattr(figure, "DATA", tmp_path)
    monkeypatch.setattr(figure, "VERSIONS", tmp_path / "versions.json")
    monkeypatch.setattr(figure, "current_commit", lambda: "abc1234")
    figure.write_json(figure.VERSIONS, {"bots/a": {"version": 1}, "rules/b": {"version": 1}})
    one = figure.Figure("wins", ("bots",), measure_wins, {"wins": "It wins {wins}.".format_map})
    assert one.why_stale() == "it is missing"
    one.record(tmp_path)
    return one


def test_a_new_version_makes_stale_only_what_depends_on_it_and_takes_its_numbers_off_the_page(wins):
    page = "Before.\n<!-- figure: wins -->\nIt wins 44.\n<!-- end -->\nAfter.\n"
    figure.write_json(figure.VERSIONS, {"bots/a": {"version": 1}, "rules/b": {"version": 2}})
    assert pages.rewritten(page, [wins]) == page.replace(
        "It wins 44.", f"\nIt wins 3.\n\n*Measured at commit abc1234, on {figure.hardware()}.*\n"
    )
    figure.write_json(figure.VERSIONS, {"bots/a": {"version": 2}, "rules/b": {"version": 2}})
    assert wins.why_stale() == "bots/a changed"
    assert "It wins" not in pages.rewritten(page, [wins])


def test_a_figure_goes_stale_with_its_settings_but_not_with_its_wording(wins, monkeypatch):
    assert replace(wins, measure=measure_wins_explained).why_stale() is None
    assert replace(wins, measure=measure_wins_by_another_seed).why_stale() == "its settings changed"
    monkeypatch.setitem(globals(), "COUNT", 4)
    assert wins.why_stale() == "its settings changed"


def test_a_failure_stops_no_other_figure_and_those_that_need_every_core_come_last(
    wins, tmp_path, monkeypatch
):
    started = []
    monkeypatch.setattr(figures, "WORK", tmp_path)
    monkeypatch.setattr(figures, "measure_apart", lambda one: started.append(one.name) or one.name != "bad")
    assert figures.measure([replace(wins, name="timed", alone=True), replace(wins, name="bad"), wins]) == [
        "bad"
    ]
    assert sorted(started[:2]) == ["bad", "wins"] and started[2:] == ["timed"]


@pytest.mark.slow
def test_sight_and_throws_on_unseen_matches_are_near_the_real_games(dust2, dust2_test):
    import sight

    pairs = sight.opposed_pairs(dust2_test[::2])
    found = sight.agreement(dust2, pairs, sight.yardstick(sight.collision_triangles("dust2"))(*pairs))
    assert min(found["precision"], found["recall"]) >= 0.85 and found["pairs_past_the_table"] < 0.08
    assert sight.recovered_throws(dust2, dust2_test)[0] >= 0.8
