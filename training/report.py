"""The page that `fogstrike train` writes."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..evaluation.intervals import show_share
from ..viewer.document import Document
from ..viewer.plots import PALETTE, new_figure
from .settings import SELF

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CURVE_POINTS = 20


def win_table(win_rates: Mapping[str, Mapping[str, Any]]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [rival, *(show_share(rates, side) for side in ("t", "ct", "mean")), str(rates["rounds"])]
        for rival, rates in win_rates.items()
    ]
    return ["Against", "Wins as T", "Wins as CT", "Mean", "Rounds a side"], rows


def training_report(
    record: Mapping[str, Any], curve: Sequence[Mapping[str, Any]], beliefs: Document, likeness: Document
) -> Document:
    """`record` is what run.json holds."""
    data, clone = record["data"], record["clone"]
    page = Document(f"A bot trained on {data['map']}")
    for note in record["notes"]:
        page.note(note)
    page.paragraph(
        f"Training rounds: {_described(data['train'])}. Test rounds: {_described(data['test'])}. "
        f"The bot's belief: {record['belief']}."
    )
    page.heading("Skill").table(*win_table(record["win_rates"]))
    page.paragraph("The rounds come from seeds that training never used. Brackets hold 95% intervals.")
    page.heading("Learning", 3).paragraph(
        f"The network was cloned from {clone['steps']:,} logged steps, with {clone['held_out_matches']} of "
        "the matches held out, and then drilled in a few written rules. The curve starts there. "
        f"PPO learned from {record['decisions']:,} decisions."
    )
    if curve:
        page.figure(
            _learning_curve(curve),
            "Rounds won during training, and how far the policy is from its start.",
        )
    page.extend(beliefs).extend(likeness).heading("Settings and versions")
    return page.code(json.dumps({key: record[key] for key in ("settings", "versions")}, indent=2))


def _described(rounds: Mapping[str, Any]) -> str:
    if not rounds["rounds"]:
        return "none"
    matches = f"{rounds['matches']} match{'es' * (rounds['matches'] > 1)}"
    return f"{rounds['rounds']} of {matches} ({rounds['source']})"


def _learning_curve(curve: Sequence[Mapping[str, Any]]) -> Figure:
    figure, (skill, drift) = new_figure(1, 2, (11, 3.8), width_ratios=(3, 2))
    millions = np.cumsum([update["decisions"] for update in curve]) / 1e6
    spans = np.array_split(np.arange(len(curve)), min(CURVE_POINTS, len(curve)))
    rivals = sorted({name.rpartition("/")[0] for update in curve for name in update["wins"]} - {SELF})
    for index, rival in enumerate(rivals):
        for side, dashes in (("t", "-"), ("ct", "--")):
            tallies = np.array([update["wins"].get(f"{rival}/{side}", (0, 0)) for update in curve])
            won, played = np.array([tallies[span].sum(axis=0) for span in spans]).T
            rates = 100 * won / np.where(played > 0, played, np.nan)
            label = f"as {side.upper()} against {rival}".replace("$", r"\$")
            skill.plot(
                [millions[span].mean() for span in spans],
                rates,
                dashes,
                color=PALETTE[index % len(PALETTE)],
                label=label,
            )
    skill.axhline(50, color="grey", linestyle=":", zorder=0)
    skill.set(xlabel="Decisions (millions)", ylabel="Rounds won (%)", ylim=(0, 100))
    if rivals:
        skill.legend(frameon=False, fontsize=9, ncols=2)
    drift.plot(millions, [update["kl"] for update in curve])
    drift.set(xlabel="Decisions (millions)", ylabel="KL from the start (nats a decision)", ylim=(0, None))
    return figure
