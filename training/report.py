"""The page that `fogstrike train` writes."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..agents.bot import CHEATING_ORACLE, NO_BELIEF, training_pool
from ..evaluation.beliefs.results import CONTROL, MEAN
from ..evaluation.intervals import show_share
from ..evaluation.tournaments.report import BRACKETS, describe_lead, describe_pool
from ..viewer.reports.document import Document, listed
from ..viewer.reports.plots import PALETTE, chart_label, legend_below, new_charts
from .settings import LOGGED, SELF

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CURVE_POINTS = 20
_SKILL_TERMS = {
    "T, CT": "The side that plants the bomb, and the defenders.",
    "scripted": "The built-in bot that follows written rules.",
    "hunter, veteran": "Built in: written rules, with aim by a belief.",
    LOGGED: "The players of the test rounds. They keep to their tracks, and fight back by written rules "
    "once a round departs from its log. Training meets only those of the training rounds.",
    "Trained against": "Whether the bot met that opponent in training. If so, winning says little about "
    "how it would fare against others. The rounds here come from seeds that training never used.",
    "Brackets": BRACKETS,
}
_LEARNING_TERMS = {
    "Cloned": "Trained by behaviour cloning to choose what the players in the training rounds chose.",
    "Corrected": "Then rewarded, in self-play, for steps that a discriminator takes for those of the "
    "training rounds (adversarial imitation).",
    "Improved": "Then rewarded for winning, against the pool of opponents.",
    "Initial": "The bot that the run was given to go on from, once it has taken in any new rounds' plans "
    "and places.",
    "PPO": "Proximal policy optimisation: learning from the rewards of its own play.",
    "Decision": "One player's choice of action at one step.",
    "KL": "Kullback-Leibler divergence, in nats: how far the bot's policy has moved from the clone's.",
}
_UNMEASURED = "Not measured, since the run has no test rounds."


def win_table(win_rates: Mapping[str, Mapping[str, Any]]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [rival, *(show_share(rates, side) for side in ("t", "ct", "mean")), str(rates["rounds"])]
        for rival, rates in win_rates.items()
    ]
    return ["Against", "Wins as T", "Wins as CT", "Mean", "Rounds a side"], rows


def training_report(
    record: Mapping[str, Any], curve: Sequence[Mapping[str, Any]], beliefs: Document, likeness: Document
) -> Document:
    """Build the page from `record`, which run.json holds, each update's figures, and two finished reports."""
    data = record["data"]
    pool = training_pool(record)
    page = Document(f"A bot trained on {data['map']}").points(
        {
            "Skill": _skill(record["win_rates"], pool),
            "Likeness": likeness.findings[0] if likeness.findings else _UNMEASURED,
            "Belief": _belief(record["belief"], record["beliefs"]),
        }
    )
    for note in record["notes"]:
        page.note(note)
    page.paragraph(
        f"Training rounds: {_described(data['train'])}. Test rounds: {_described(data['test'])}. "
        f"The bot's belief, its estimate of where opponents are: {record['belief']}. "
        f"Physics: {data['physics']}."
    )
    header, rows = win_table(record["win_rates"])
    rows = [[*row, _met(row[0], pool)] for row in rows]
    page.heading("Skill").paragraph(_leads(record["win_rates"]))
    page.table([*header, "Trained against"], rows).terms(_SKILL_TERMS)
    header, rows = win_table(record["stages"])
    page.heading("Learning", 3).paragraph(_way(record)).table(["Stage, against scripted", *header[1:]], rows)
    if curve:
        page.charts(
            _learning_curve(curve), "Rounds won during training, and how far the bot is from the clone."
        )
    page.terms(_LEARNING_TERMS)
    page.extend(beliefs).extend(likeness).heading("Settings and versions")
    return page.code(json.dumps({key: record[key] for key in ("settings", "versions")}, indent=2))


def _met(rival: str, pool: Sequence[str]) -> str:
    return "no" if rival not in pool else "in other rounds" if rival == LOGGED else "yes"


def _way(record: Mapping[str, Any]) -> str:
    steps, init = f"{record['clone'].get('steps', 0):,} recorded steps", record["init"]
    began = f"The network was cloned from {steps}."
    if init:
        anchor = f"a clone of {steps}" if record["clone"] else "itself"
        began = f"The network went on from the bot {init['name']}, with a KL penalty towards {anchor}."
    return f"{began} PPO learned from {record['decisions']:,} decisions."


def _skill(win_rates: Mapping[str, Mapping[str, Any]], pool: Sequence[str]) -> str:
    wins = listed([f"{rates['mean']:.0%} against {rival}" for rival, rates in win_rates.items()])
    untested = pool and not set(win_rates) - set(pool)
    return (
        f"The bot wins {wins}. It was trained against {describe_pool(pool) or 'no opponent'}"
        f"{', and was tested against no opponent that was new to it' if untested else ''}."
    )


def _leads(win_rates: Mapping[str, Mapping[str, Any]]) -> str:
    return " ".join(
        f"Against {rival}, {rates['mean']:.0%} of the rounds is {describe_lead(rates['mean_interval'])}."
        for rival, rates in win_rates.items()
    )


def _belief(name: str, scores: Mapping[str, Any] | None) -> str:
    """Say how good the bot's own belief is, which need not be the best of those that were scored."""
    if name == NO_BELIEF:
        return "The bot has no belief about where its opponents are."
    if name == CHEATING_ORACLE:
        return "The bot cheats: it is told where its opponents are."
    if not scores:
        return _UNMEASURED
    own = next((model for model in scores["models"] if model.endswith("(stored)")), name)
    error, control = (scores["models"][model][MEAN]["pae"] for model in (own, CONTROL))
    said = (
        f"The bot's belief, {own}, places opponents {error:.0f} units' walk from where they are, on average."
    )
    if own == CONTROL:
        return said
    return f"{said} A control that knows only the time and who is in sight errs by {control:.0f}."


def _described(rounds: Mapping[str, Any]) -> str:
    if not rounds["rounds"]:
        return "none"
    matches = f"{rounds['matches']} match{'es' * (rounds['matches'] > 1)}"
    return f"{rounds['rounds']} of {matches} ({rounds['source']})"


def _learning_curve(curve: Sequence[Mapping[str, Any]]) -> list[Axes]:
    skill, drift = new_charts(2)
    millions = np.cumsum([update["decisions"] for update in curve]) / 1e6
    spans = np.array_split(np.arange(len(curve)), min(CURVE_POINTS, len(curve)))
    rivals = sorted({name.rpartition("/")[0] for update in curve for name in update["wins"]} - {SELF})
    for index, rival in enumerate(rivals):
        for side, dashes in (("t", "-"), ("ct", "--")):
            tallies = np.array([update["wins"].get(f"{rival}/{side}", (0, 0)) for update in curve])
            won, played = np.array([tallies[span].sum(axis=0) for span in spans]).T
            rates = 100 * won / np.where(played > 0, played, np.nan)
            label = chart_label(f"as {side.upper()} against {rival}", 24)
            skill.plot(
                [millions[span].mean() for span in spans],
                rates,
                dashes,
                color=PALETTE[index % len(PALETTE)],
                label=label,
            )
    skill.axhline(50, color="grey", linestyle=":", zorder=0)
    skill.set(xlabel="Decisions (millions)", ylabel="Rounds won (%)", ylim=(0, 100))
    legend_below(skill)
    drift.plot(millions, [update["kl"] for update in curve])
    drift.set(xlabel="Decisions (millions)", ylabel="KL from the clone (nats a decision)", ylim=(0, None))
    for ax in (skill, drift):
        ax.locator_params(axis="x", nbins=5)  # a short run's labels are long, and would overlap
    return [skill, drift]
