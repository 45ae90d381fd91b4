"""The page of a training run. The records are made up, and the rounds are simulated."""

import re
from dataclasses import replace
from html import unescape

import pytest
from matplotlib.text import Text

from fogstrike.envs import simulate
from fogstrike.evaluation import compare, score_beliefs
from fogstrike.evaluation.likeness import compare as likeness
from fogstrike.evaluation.likeness.detector import Detector
from fogstrike.evaluation.likeness.nearest import CopyCheck
from fogstrike.maps import load_map
from fogstrike.rounds import Rounds
from fogstrike.training.report import training_report
from fogstrike.viewer.reports import document
from fogstrike.viewer.reports.document import Document

PEOPLE = re.compile(r"\w*(?:human|people|person|participant)\w*", re.IGNORECASE)
CURVE = [{"decisions": 4, "kl": 0.1, "wins": {"scripted/t": (1, 2)}}] * 2


def rate(mean):
    shares = dict.fromkeys(("t", "ct", "mean"), mean)
    return {"rounds": 100, **shares, **{f"{key}_interval": (mean - 0.05, mean + 0.05) for key in shares}}


def errors(**by_model):
    return {"models": {model: {"mean": {"pae": error}} for model, error in by_model.items()}}


def report(curve=(), belief_page=None, likeness_page=None, **changes):
    rounds = {"rounds": 9, "matches": 3, "source": "simulated"}
    record = {
        "data": {"map": "tiny", "train": rounds, "test": rounds, "physics": "0123abcd"},
        "clone": {"steps": 10},
        "init": None,
        "stages": {"cloned": rate(0.1), "improved": rate(0.52)},
        "win_rates": {"scripted": rate(0.52), "hunter": rate(0.7)},
        "settings": {"updates": 2, "pool": {"scripted": 1, "self": 1}},
        "versions": {},
        "notes": [],
        "belief": "hsmm",
        "beliefs": errors(hsmm=310, pf=200, clock=250),
        "decisions": 8,
    }
    sections = belief_page or Document(""), likeness_page or Document("")
    return training_report(record | changes, curve, *sections)


def defined(page):
    return [unescape(term) for term in re.findall(r"<dt>(.*?)</dt>", page.to_html())]


@pytest.fixture(autouse=True)
def charts_as_words(monkeypatch):
    """A chart's labels stand on the page in place of its picture, which is slow to draw."""
    monkeypatch.setattr(
        document, "_figure_tag", lambda figure, _: " ".join(one.get_text() for one in figure.findobj(Text))
    )


def test_it_opens_with_skill_likeness_and_belief():
    page = report(likeness_page=Document("").summary(["They can be told apart.", "A detail."]))
    opening = re.search(r'</h1>\s*<ul class="summary">(.*?)</ul>', page.to_html())[1]
    assert re.findall(r"<li><b>(\w+)\.</b> (.*?)</li>", unescape(opening)) == [
        (
            "Skill",
            "The bot wins 52% against scripted and 70% against hunter. It was trained against scripted and "
            "itself.",
        ),
        ("Likeness", "They can be told apart."),
        (
            "Belief",
            "The bot's belief, hsmm, places opponents 310 units' walk from where they are, on average. A "
            "control that knows only the time and who is in sight errs by 250.",
        ),
    ]


@pytest.mark.parametrize(
    ("belief", "scores", "words"),
    [
        ("none", errors(hsmm=310, clock=250), "has no belief"),
        ("cheating-oracle", errors(hsmm=310, clock=250), "cheats"),
        ("hsmm", None, "Not measured"),
        ("clock", errors(hsmm=310, clock=250), "clock, places opponents 250"),
        ("a.belief", errors(hsmm=310, clock=250, **{"hsmm (stored)": 99}), "(stored), places opponents 99"),
    ],
)
def test_the_third_point_is_about_the_bots_own_belief(belief, scores, words):
    assert words in report(belief=belief, beliefs=scores).findings[2]


def test_it_says_which_opponents_were_trained_against_and_which_leads_are_luck():
    html = report().to_html()
    assert re.findall(r'"Trained against">(\w+)', html) == ["yes", "no"]
    assert "scripted, 52% of the rounds is too near half" in html
    assert "hunter, 70% of the rounds is too far above half" in html
    assert "no opponent that was new to it" in report(win_rates={"scripted": rate(0.7)}).findings[0]
    assert report(updates_done=0).findings[0].endswith("trained against no opponent.")


def test_it_defines_only_the_opponents_stages_and_charts_that_it_has():
    always = ["T, CT", "scripted", "hunter", "Trained against", "Brackets", "Cloned", "Improved", "PPO"]
    assert defined(report()) == [*always, "Decision"]
    rivals, stages = ("veteran", "logged"), ("initial", "corrected")
    fuller = report(
        CURVE, win_rates=dict.fromkeys(rivals, rate(0.5)), stages=dict.fromkeys(stages, rate(0.5))
    )
    assert set(defined(fuller)) - set(defined(report())) == {*rivals, "Initial", "Corrected", "KL"}


def test_too_little_variety_is_not_called_copying(played):
    comparison = compare("tiny", played, played, measures=["copies"])
    comparison.copies = CopyCheck(0.0, 0.0, 0.01, 0.01, {"t": 0.2, "ct": 0.9})
    said = report(likeness_page=comparison.report()).findings[1]
    assert "lack variety" in said and "copy" not in said
    comparison.copies = replace(comparison.copies, copied=0.9, variety={"t": 1.0})
    said = report(likeness_page=comparison.report()).findings[1]
    assert "fail the copy check" in said and "variety" not in said


@pytest.mark.parametrize("count", [2, 12, pytest.param(40, marks=pytest.mark.slow)])
def test_a_run_on_simulated_rounds_never_speaks_of_people(played, monkeypatch, count):
    """With few rounds the page says what each measure lacks, and with enough it has every section."""
    monkeypatch.setattr(likeness, "MATCH_RUNS", 4)
    monkeypatch.setattr(likeness, "FLOOR_HALVINGS", 1)
    test, bots = (
        Rounds(
            replace(one, match=f"{seed}-{index // 10}")
            for index, one in enumerate(simulate("tiny", count=count, seed=seed))
        )
        for seed in (2, 3)
    )
    comparison = compare("tiny", test, bots, train=played)
    scores = score_beliefs(load_map("tiny"), test[:2], ["hsmm"], played)
    page = report(
        CURVE,
        scores.report(animation=False),
        comparison.report(),
        beliefs=scores.to_dict(),
        win_rates={"logged": rate(0.5)},
        stages=dict.fromkeys(("initial", "cloned", "corrected", "improved"), rate(0.5)),
        settings={"updates": 2, "pool": {"logged": 1}},
    )
    assert ("detector" in comparison.skipped) == (count < 40)
    assert PEOPLE.findall(page.to_html()) == []
    # The page shows only the features that tell most, so any of them might turn up on it.
    assert PEOPLE.findall(str(Detector(comparison.discretisation)._count_features)) == []
