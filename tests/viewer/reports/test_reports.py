"""Every report as a reader meets it. The rounds are simulated or random walks, and the records made up."""

import re
import warnings
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

from fogstrike.agents import LearnedBot
from fogstrike.envs import simulate
from fogstrike.evaluation import compare, score_beliefs, sweep_beliefs, tournament
from fogstrike.evaluation.beliefs.report import DEAF_MODELS
from fogstrike.evaluation.beliefs.scoring import BeliefScores
from fogstrike.evaluation.beliefs.trials import GROUPS, MEASURES
from fogstrike.evaluation.fidelity.check import check_fidelity
from fogstrike.evaluation.openings.analysis import analyse_openings
from fogstrike.predictors.registry import MODELS
from fogstrike.rounds import Rounds
from fogstrike.training.experiments.reports import belief_page, likeness_page
from fogstrike.training.report import training_report
from fogstrike.viewer.reports.document import Document
from fogstrike.viewer.reports.plots import new_charts

HOSTILE = "_<img src=x>$\\frac$\x1b[31m" + "long" * 12
JARGON = (
    "PAE",
    "HSE",
    "NLL",
    "AUC",
    "EMD",
    "PPO",
    "Floor",
    "Time-Score",
    "Log loss",
    "Rating",
    "Pareto front",
)


def rate(mean):
    shares = dict.fromkeys(("t", "ct", "mean"), mean)
    intervals = {f"{key}_interval": (mean - 0.05, mean + 0.05) for key in shares}
    return {"rounds": 100, "by_seed": [mean - 0.01, mean + 0.01], **shares, **intervals}


def record(**changes):
    rounds = {"rounds": 9, "matches": 3, "source": "simulated"}
    settings = {"updates": 2, "steps": 24, "games": 4, "pool": {HOSTILE: 1, "self": 1}}
    return {
        "data": {"map": HOSTILE, "train": rounds, "test": rounds, "physics": "0123abcd"},
        "clone": {"steps": 10},
        "init": None,
        "stages": {"cloned": rate(0.1), "improved": rate(0.52)},
        "win_rates": {"scripted": rate(0.52), HOSTILE: rate(0.7)},
        "settings": settings,
        "versions": {},
        "notes": [],
        "belief": "hsmm",
        "beliefs": None,
        "decisions": 8,
        "rounds": 9,
    } | changes


def belief_experiment():
    rates = {"none": {"scripted": rate(0.4)}, "hsmm": {"scripted": rate(0.6), "none": rate(0.53)}}
    rates[HOSTILE] = {"scripted": rate(0.7), "none": rate(0.3), "hsmm": rate(0.5)}
    return belief_page(record(win_rates=rates, seeds=2, opponents=["scripted"], unmet=[]))


@pytest.fixture(scope="module")
def played(tiny):
    """Two sets of scripted rounds, each in four matches."""
    return [
        Rounds(
            replace(one, match=f"{HOSTILE}{seed}-{k % 4}")
            for k, one in enumerate(simulate(tiny, count=32, seed=seed))
        )
        for seed in (0, 1)
    ]


@pytest.fixture(scope="module")
def comparison(tiny, played):
    return compare(tiny, *played)


@pytest.fixture(scope="module")
def reports(tiny, wander, played, comparison):
    curve = [{"decisions": 4, "kl": 0.1, "wins": {f"{HOSTILE}/t": (1, 2)}}] * 2
    point = {"win_rate": rate(0.6), "copy_check_passed": True, "occupancy_emd": 9, "occupancy_emd_floor": 3}
    points = [point | {"likeness": k, "detector_auc": 0.9 - k, "opening_accuracy": None} for k in (0, 0.1)]
    train = wander(8, first=100)
    results = {
        "beliefs": score_beliefs(tiny, played[0][:4], {HOSTILE: "hsmm", "truth": "perfect"}, train),
        "sweep": sweep_beliefs(tiny, train, wander(8), grids=[300], particles=[20]),
        "likeness": comparison,
        "openings": analyse_openings(tiny, played[0], bots=played[1], count=2, spacing=0.25, sizes=[1, 2]),
        "fidelity": check_fidelity(tiny, played[0], repeats=1),
        "tournament": tournament(tiny, {HOSTILE: "rusher", "b": "random", "c": "scripted"}, count=10),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # a missing glyph, or a chart squeezed to nothing
        made = {name: result.report() for name, result in results.items()}
        return made | {
            "training": training_report(record(), curve, made["beliefs"], made["likeness"]),
            "belief experiment": belief_experiment(),
            "likeness experiment": likeness_page(record(points=points)),
        }


def summary(report):
    return " ".join(report.findings)


@pytest.mark.slow
def test_every_report_opens_with_its_findings_and_defines_its_terms(reports):
    for name, report in reports.items():
        body = re.sub(r"<img[^>]*>", "", report.to_html().partition("</h1>")[2])
        assert re.match(r'\s*(<h2>[^<]*</h2>\s*)?<(p|ul) class="summary">', body), name
        assert not any(term in summary(report) for term in JARGON), name
        terms = " ".join(defined(report))
        assert [term for term in JARGON if term in body and term not in terms] == [], name


@pytest.mark.slow
@pytest.mark.parametrize("width", [1100, 360])
def test_nothing_in_a_report_is_clipped_or_shrunk(page, visit, reports, width):
    page.set_viewport_size({"width": width, "height": 640})
    overflowing = """[document.documentElement, ...document.querySelectorAll(".scroll, pre, figure")]
        .filter((part) => part.scrollWidth > part.clientWidth).map((part) => part.textContent.slice(0, 60))"""
    shares = """[...document.querySelectorAll("img[width]")]
        .map((picture) => picture.naturalWidth && picture.width / picture.getAttribute("width"))"""
    for name, report in reports.items():
        visit(report)
        assert page.evaluate(overflowing) == [], name
        assert min(page.evaluate(shares)) > 0.55, name
        assert page.locator("img:not([src^='data:image/'])").count() == 0, name
    visit(reports["tournament"])
    assert HOSTILE in page.locator("td").all_text_contents()


@pytest.mark.slow
def test_the_time_score_charts_show_the_table_s_shares_and_no_other_band(comparison, monkeypatch):
    drawn = []
    monkeypatch.setattr(Document, "charts", lambda report, charts, caption: drawn.append(charts) or report)
    comparison.report()
    scores, shares = drawn[-1]
    table = comparison.to_dict()["consistency"]
    dots = [line.get_xdata()[0] for line in shares.lines if len(line.get_xdata()) == 1]
    assert dots == pytest.approx([100 * table[name]["within_band"] for name in ("bots", "humans")])
    assert not scores.patches
    assert sum(len(line.get_ydata()) for line in scores.lines) == sum(
        table[name]["completed"] for name in ("bots", "humans")
    )


@pytest.mark.slow
def test_the_beliefs_said_to_use_no_sound_are_those_that_it_does_not_change(tiny, played):
    sight, both = (
        score_beliefs(tiny, played[0][:3], MODELS, played[1][:8], senses) for senses in ("sight", "all")
    )
    assert {name for name in MODELS if sight.value(name) == both.value(name)} == set(DEAF_MODELS)
    said = summary(both.report(animation=False))
    assert "Sound was given to tactical; uniform, hsmm, pf and clock use no sound." in said


@pytest.mark.parametrize(
    ("errors", "words"),
    [
        (
            [100, 110, 90],
            "100 nearer than clock, a control that knows only the time and who is in sight; the gap is more",
        ),
        ([20, 390, 160], "so small a gap may be luck"),
        ([100], "one match cannot show"),
        ([300, 310, 290], "no belief beat it"),
    ],
)
def test_a_belief_is_credited_with_no_more_than_its_interval_shows(tiny, wander, monkeypatch, errors, words):
    def sums(by_match):
        table = np.ones((2, len(errors), len(GROUPS), 1 + len(MEASURES)))
        table[..., 1] = np.reshape(by_match, (-1, 1))
        return table

    monkeypatch.setattr(Document, "charts", lambda report, *_: report)
    matches = wander(4 * len(errors))[::4]
    scores = BeliefScores(tiny, matches, "sight", ("t", "ct"), {"mine": sums(errors), "clock": sums(200)})
    assert words in summary(scores.report())


def defined(report):
    return [unescape(term) for term in re.findall(r"<dt>(.*?)</dt>", report.to_html())]


def test_a_page_defines_only_the_terms_that_it_uses_and_each_once():
    names = ["Round", "PAE", "NLL", "Gap", "hunter, veteran", "p, by round", "Brackets", "Rate", "win", "A&B"]
    meanings = dict.fromkeys(names, "Not the NLL.")
    page = Document("").terms(meanings).paragraph("Two rounds against hunter in a window.").code("rate = 1")
    assert defined(page) == ["Round", "hunter"]
    (chart,) = new_charts()
    chart.set_xlabel("PAE\n(units)")
    section = Document("").table(["p, by round", "A&B"], [["52% (47% to 57%)", 1]]).charts([chart])
    page.extend(section.terms(meanings))
    assert defined(page) == ["Round", "PAE", "hunter", "p, by round", "Brackets", "A&B"]
    assert page.to_html().count("<dl>") == 1


def test_the_belief_experiment_says_what_came_out(monkeypatch):
    monkeypatch.setattr(Document, "charts", lambda report, *_: report)
    said = summary(belief_experiment())
    assert "40% with none, 60% with hsmm" in said and "hsmm uses no sound" in said
    assert "53% against those with none: too near half" in said
    assert "30% against those with none: too far below half" in said


@pytest.mark.slow
def test_a_tournament_says_whom_a_bot_was_trained_against(tiny):
    bot = LearnedBot(tiny, 4)
    bot.training = record(settings={"updates": 2, "pool": {"random": 1}})
    said = summary(tournament(tiny, {"mine": bot, "other": "random"}, count=10).report())
    assert "mine was trained against random." in said and "other was trained" not in said
