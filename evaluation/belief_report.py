"""The report of `belief score`: tables, plots, and beliefs drawn against the true positions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.streams import branch
from ..predictors import Predictor
from ..viewer.document import Document
from ..viewer.plots import PALETTE, new_figure, plot_map
from .belief_measures import NLL_FLOOR
from .belief_tables import CONTROL, MEAN, BeliefScores, show
from .belief_trials import PHASES, SINCE, Trial, batches

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..rounds import Round

MOST_PICTURES = 4
MOMENT = 0.45  # of the example round: late enough that the teams have spread, and most still live
GIF_SECONDS = 120.0
_SOURCES = {"human": "human", "simulated": "simulated", "mixed": "human and simulated", "unknown": "logged"}
_MARKERS = "osD^vP*X"


def belief_report(scores: BeliefScores, animation: bool = True) -> Document:
    page = Document("Belief scores").heading("How well each belief knows where opponents are")
    page.paragraph(
        f"{describe_test(scores)} PAE is the walking distance, in world units, between predicted and true "
        "positions under their best matching. NLL is the negative log-likelihood of the true cell, in nats, "
        f"with {NLL_FLOOR:.0%} of each belief spread over the map. Lower is better for both. A calibrated "
        "belief's 50% and 90% regions hold the truth that often."
    )
    page.table(*scores.table())
    if CONTROL in scores.models:
        page.note(f"{CONTROL} knows only the time and who is in sight: a belief should beat it.")
    if len(scores.rounds.matches) < 2:
        page.note("Intervals come from resampling matches, so they need two matches or more.")
    page.figure(_overview(scores), "Means over the sides, with 95% intervals from resampling matches.")
    page.figure(_breakdown(scores), "PAE by how long ago the opponent was last seen, and by round phase.")
    if scores.people():
        page.extend(_people(scores))
    ranked = sorted(scores.models, key=scores.value)
    drawn = {name: model for name in ranked if isinstance(model := scores.predictors.get(name), Predictor)}
    if drawn:
        page.extend(_example(scores, dict(list(drawn.items())[:MOST_PICTURES]), animation))
    return page


def describe_test(scores: BeliefScores) -> str:
    facts = scores.facts()
    senses = "sight alone" if scores.senses == "sight" else "sight and hearing"
    return (
        f"Scored on {facts['rounds']} {_SOURCES[facts['source']]} round{'s' * (facts['rounds'] > 1)} of "
        f"{facts['matches']} match{'es' * (facts['matches'] > 1)} on {facts['map']}, with {senses}."
    )


def _style(index: int) -> dict[str, Any]:
    return {"color": PALETTE[index % len(PALETTE)], "marker": _MARKERS[index % len(_MARKERS)]}


def _plain(text: str) -> str:
    """Matplotlib reads text between dollar signs as a formula, and hides labels that begin with _."""
    return text.replace("$", r"\$").replace("_", " _", text.startswith("_"))


def _overview(scores: BeliefScores) -> Figure:
    figure, axes = new_figure(1, 3, (11, 1.4 + 0.4 * len(scores.models)), sharey=True)
    panels = (["pae"], ["nll"], ["coverage_50", "coverage_90"])
    titles = ("PAE (world units)", "NLL (nats)", "Truth inside the 50% and 90% regions")
    for ax, measures, title in zip(axes, panels, titles, strict=True):
        for row, model in enumerate(scores.models):
            for measure in measures:
                ax.plot(scores.value(model, MEAN, measure), row, **_style(row))
                if interval := scores.interval(model, MEAN, measure):
                    ax.plot(interval, [row, row], color=_style(row)["color"])
        ax.set_title(title, fontsize=11)
    for level in (0.5, 0.9):
        axes[2].axvline(level, color="grey", linestyle=":", zorder=0)
    axes[2].set_xlim(0, 1.02)
    axes[0].set_yticks(range(len(scores.models)), map(_plain, scores.models))
    axes[0].set_ylim(len(scores.models) - 0.5, -0.5)
    return figure


def _breakdown(scores: BeliefScores) -> Figure:
    figure, axes = new_figure(1, 2, (11, 3.8), sharey=True, width_ratios=(7, 3))
    for ax, groups in zip(axes, (SINCE, PHASES), strict=True):
        for index, model in enumerate(scores.models):
            errors = [scores.value(model, among=group) for group in groups]
            ax.plot(range(len(groups)), errors, label=_plain(model), **_style(index))
        ax.set_xticks(range(len(groups)), groups)
    axes[0].set(ylabel="PAE (world units)", ylim=(0, None))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure


def _people(scores: BeliefScores) -> Document:
    page = Document("").heading("Against people's guesses", 3)
    page.paragraph(
        "HSE is the same distance, to people's guesses in place of the truth. No predictor can lie below "
        "the diagonal, which meets both axes at the people's own PAE (Hladky's theorem 6.4.1)."
    )
    figure, axes = new_figure(1, len(scores.sides), squeeze=False)
    for ax, side in zip(axes[0], scores.sides, strict=True):
        errors = {m: [scores.value(m, side, key) for key in ("guessed_pae", "hse")] for m in scores.models}
        for index, (model, point) in enumerate(errors.items()):
            ax.plot(*point, linestyle="", label=_plain(model), **_style(index))
        front = np.reshape(sorted(errors[model] for model in scores.pareto(side)), (-1, 2))
        ax.plot(*front.T, color="grey", zorder=0, label="Pareto front")
        own = scores.people(side)[""]
        ax.plot([0, own], [own, 0], color="grey", linestyle=":")
        ax.set(xlabel="PAE on the guessed frames", ylabel="HSE", title=_plain(f"Predicting {side.upper()}"))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    rows = [
        (f"Participant {name}" if name else "All participants", pae) for name, pae in scores.people().items()
    ]
    rows += [(model, scores.value(model, MEAN, "guessed_pae")) for model in scores.models]
    ranking = [(name, show(pae)) for name, pae in sorted(rows, key=lambda row: row[1])]
    page.figure(figure).table(["Who", "PAE on the guessed frames"], ranking)
    return page.note("Predictors are scored on all participants' frames, and each participant on their own.")


def _example(scores: BeliefScores, predictors: dict[str, Predictor], animation: bool) -> Document:
    """The round is the one of median length, so that no model's luck chooses it."""
    from ..viewer.animation import round_gif

    one = sorted(scores.rounds, key=lambda played: played.duration)[len(scores.rounds) // 2]
    side = max(side for side in range(len(one.sides)) if any(batches([one], side)))
    where = f"Round {one.number} of {one.match}, as {one.sides[side].upper()} knew it"
    page = Document("").heading("Beliefs against the true positions", 3)
    page.figure(
        _snapshot(scores, predictors, one, side),
        f"{where}, at {MOMENT * one.duration:.0f} s. Darker cells are likelier to hold an opponent.",
    )
    if animation:
        name, best = next(iter(predictors.items()))
        gif = round_gif(scores.game_map, one, side, best, width=520, speed=8, end=GIF_SECONDS)
        page.image(gif, "image/gif", f"{where}, with the belief {name}. Lines join its points to the truth.")
    return page


def _snapshot(scores: BeliefScores, predictors: dict[str, Predictor], one: Round, side: int) -> Figure:
    from matplotlib.colors import PowerNorm

    game_map, columns = scores.game_map, min(len(predictors), 3 if len(predictors) == 3 else 2)
    rows = -(-len(predictors) // columns)
    figure, axes = new_figure(rows, columns, (4.8 * columns, 4.8 * rows), squeeze=False)
    for ax, (name, predictor) in zip(axes.flat, predictors.items(), strict=True):
        trial = Trial(game_map, [one], side, scores.senses, predictor.step)
        belief = predictor.start(game_map, side, trial.opponents, branch(trial.seeds))
        last = int(MOMENT * (len(trial.views) - 1))
        for view in trial.views[: last + 1]:
            belief.update(view)
        density, points = belief.density()[0], belief.points()[0]
        darkest = max(float(np.quantile(density, 0.998)), 1e-3)
        scale = PowerNorm(0.5, 0, darkest)
        plot_map(ax, game_map, np.where(density > 1e-4 * darkest, density, np.nan), title=name, norm=scale)
        marks = (
            (view.position[0][view.alive[0]], "o", PALETTE[1], "observing team"),
            (trial.truth.position[last, 0][trial.living[last, 0]], "o", "white", "true opponents"),
            (game_map.centers[points[points >= 0]], "X", PALETTE[2], "predicted points"),
        )
        for places, marker, colour, label in marks:
            ax.scatter(*places[:, :2].T, 60, colour, marker=marker, edgecolors="black", label=label, zorder=5)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure
