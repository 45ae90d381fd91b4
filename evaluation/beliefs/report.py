"""The report of `belief score`: tables, plots, and beliefs drawn against the true positions."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.streams import branch
from ...predictors import Predictor
from ...viewer.reports.document import Document, listed
from ...viewer.reports.plots import PALETTE, chart_label, legend_below, new_charts, plot_intervals, plot_map
from .measures import NLL_FLOOR
from .results import CONTROL, MEAN, ScoreTables, show
from .trials import OPENING_SECONDS, PHASES, SINCE, Perfect, Trial, batches

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ...rounds import Round

MOST_PICTURES = 4
MOMENT = 0.45  # of the example round: late enough that the teams have spread, and most still live
GIF_SECONDS = 120.0
#: The models that make no use of sound, even where they are given it.
DEAF_MODELS = ("uniform", "hsmm", "pf", "clock")
BELIEF = "A model's estimate of where a team's opponents are, from what that team has sensed."
PAE = (
    "Prediction accuracy error: the mean walking distance, in world units, from the predicted points to the "
    "true opponents, paired as well as they can be. Lower is better."
)
HSE = "Human similarity error: the same distance as PAE, to people's guesses in place of the truth."
CLOCK = "The control. It knows only the time and who is in sight, so a belief should beat it."
_SOURCES = {"human": "human", "simulated": "simulated", "mixed": "human and simulated", "unknown": "logged"}
_MARKERS = "osD^vP*X"
_MODELS = {
    "hsmm": "Hladky's hidden semi-Markov model, which learns how players move over a coarse grid.",
    "pf": "Hladky's particle filter, which follows sampled tracks over a coarse grid.",
    "uniform": "A filter that has learned nothing of how players move.",
    "tactical": "This library's own filter, over the map's cells.",
    CONTROL: CLOCK,
}


def belief_report(scores: ScoreTables, animation: bool = True) -> Document:
    page = Document("Belief scores").heading("How well each belief knows where opponents are")
    page.summary([*_findings(scores), _hearing(scores), describe_test(scores)])
    page.table(*scores.table()).terms(_terms(scores))
    if len(scores.rounds.matches) < 2:
        page.note("Intervals come from a bootstrap of matches, so they need two matches or more.")
    page.charts(_overview(scores), "Means over the sides, with 95% intervals from a bootstrap of matches.")
    page.charts(
        _breakdown(scores),
        "PAE by how long ago the opponent was last seen, and by the round's phase. "
        f"The opening is its first {OPENING_SECONDS:g} s.",
    )
    if scores.people():
        page.extend(_people(scores))
    ranked = sorted(scores.models, key=scores.value)
    drawn = {name: model for name in ranked if isinstance(model := scores.predictors.get(name), Predictor)}
    if drawn:
        page.extend(_example(scores, dict(list(drawn.items())[:MOST_PICTURES]), animation))
    return page


def describe_deaf(names: Iterable[str]) -> str:
    """Say that these beliefs use no sound; or nothing, if there are none."""
    deaf = list(names)
    return f"{listed(deaf)} use{'s' * (len(deaf) == 1)} no sound." if deaf else ""


def _beliefs(scores: ScoreTables) -> list[str]:
    """List the models, but for those that are told the truth."""
    return [name for name in scores.models if not isinstance(scores.predictors.get(name), Perfect)]


def _findings(scores: ScoreTables) -> list[str]:
    ranked = sorted(
        (name for name in _beliefs(scores) if math.isfinite(scores.value(name))), key=scores.value
    )
    if not ranked:
        return ["No belief was scored that has to find its opponents."]
    best = ranked[0]
    which = f"Of {len(ranked)} beliefs, {best} comes nearest: it" if ranked[1:] else f"The belief {best}"
    said = [f"{which} places opponents {scores.value(best):.0f} units' walk from where they are, on average."]
    if best == CONTROL and ranked[1:]:
        said.append("It is the control, which knows only the time and who is in sight: no belief beat it.")
    elif best != CONTROL and CONTROL in ranked:
        gain, interval = scores.difference(CONTROL, best)
        if interval is None:
            trust = "one match cannot show that this is more than luck"
        else:
            trust = "the gap is more than luck explains" if interval[0] > 0 else "so small a gap may be luck"
        said.append(
            f"That is {gain:.0f} nearer than {CONTROL}, a control that knows only the time and who is in "
            f"sight; {trust}."
        )
    return said


def _hearing(scores: ScoreTables) -> str:
    if scores.senses == "sight":
        return "No belief here uses sound."
    models = {name: model for name, model in scores.predictors.items() if isinstance(model, Predictor)}
    deaf = [
        name
        for name, model in models.items()
        if model.name in DEAF_MODELS or (model.name == "tactical" and model.senses == "sight")
    ]
    if hearing := [name for name in models if name not in deaf]:
        return f"Sound was given to {listed(hearing)}{'; ' if deaf else '.'}{describe_deaf(deaf)}"
    return "No belief here uses sound."


def _terms(scores: ScoreTables) -> dict[str, str]:
    terms = {"Belief": BELIEF}
    for name, model in scores.predictors.items():
        if isinstance(model, Perfect):
            terms[name] = f"No belief, but a yardstick: the truth, with {model.noise:g} units of noise."
        elif model.name in _MODELS:
            terms[name] = _MODELS[model.name]
    terms["PAE"] = f"{PAE} A side's column is for predicting that side."
    terms["World units"] = f"The map's own lengths. A cell is {scores.game_map.cell_size:g} wide."
    terms["95% interval"] = "The range in which the figure for many more such matches plausibly lies."
    terms[f"Minus {CONTROL}"] = "The PAE less the control's on the same rounds. Below zero beats it."
    terms["Hidden only"] = "The PAE of opponents who are out of sight."
    terms["NLL"] = (
        "Negative log-likelihood, in nats, of an opponent's true cell, with "
        f"{NLL_FLOOR:.0%} of the belief spread over the map. Lower is better."
    )
    terms["50% region, 90% region"] = (
        "Coverage: how often an opponent is in the likeliest cells that hold that much of the belief. "
        "A calibrated belief, neither too sure nor too vague, scores 50% and 90%."
    )
    return terms | {"HSE": HSE}


def describe_test(scores: ScoreTables) -> str:
    facts = scores.facts()
    senses = "sight alone" if scores.senses == "sight" else "sight and hearing"
    return (
        f"Scored on {facts['rounds']} {_SOURCES[facts['source']]} round{'s' * (facts['rounds'] > 1)} of "
        f"{facts['matches']} match{'es' * (facts['matches'] > 1)} on {facts['map']}, with {senses}."
    )


def _style(index: int) -> dict[str, Any]:
    return {"color": PALETTE[index % len(PALETTE)], "marker": _MARKERS[index % len(_MARKERS)]}


def _overview(scores: ScoreTables) -> list[Axes]:
    titles = {
        "pae": "PAE (world units)",
        "nll": "NLL (nats)",
        "coverage_50": "Share in the 50% region",
        "coverage_90": "Share in the 90% region",
    }
    charts = new_charts(len(titles))
    for ax, (measure, title) in zip(charts, titles.items(), strict=True):
        values = [scores.value(model, MEAN, measure) for model in scores.models]
        plot_intervals(ax, scores.models, values, [scores.interval(m, MEAN, measure) for m in scores.models])
        ax.set_title(title, fontsize=11)
    for ax, level in zip(charts[2:], (0.5, 0.9), strict=True):
        ax.axvline(level, color="grey", linestyle=":", zorder=0)
        ax.set_xlim(0, 1.02)
    return charts


def _breakdown(scores: ScoreTables) -> list[Axes]:
    charts = new_charts(2, sharey=True)
    for ax, groups in zip(charts, (SINCE, PHASES), strict=True):
        for index, model in enumerate(scores.models):
            errors = [scores.value(model, among=group) for group in groups]
            ax.plot(range(len(groups)), errors, label=chart_label(model), **_style(index))
        ax.set_xticks(range(len(groups)), [chart_label(group, 45 // len(groups)) for group in groups])
        ax.set_ylabel("PAE (world units)")
        legend_below(ax)
    charts[0].set_ylim(0, None)
    return charts


def _people(scores: ScoreTables) -> Document:
    page = Document("").heading("Against people's guesses", 3)
    charts = new_charts(len(scores.sides))
    for ax, side in zip(charts, scores.sides, strict=True):
        errors = {m: [scores.value(m, side, key) for key in ("guessed_pae", "hse")] for m in scores.models}
        for index, (model, point) in enumerate(errors.items()):
            ax.plot(*point, linestyle="", label=chart_label(model), **_style(index))
        front = np.reshape(sorted(errors[model] for model in scores.pareto(side)), (-1, 2))
        ax.plot(*front.T, color="grey", zorder=0, label="Pareto front")
        own = scores.people(side)[""]
        ax.plot([0, own], [own, 0], color="grey", linestyle=":")
        ax.set(
            xlabel="PAE on the guessed frames", ylabel="HSE", title=f"Predicting {chart_label(side.upper())}"
        )
        legend_below(ax)
    page.charts(
        charts,
        "No predictor can lie below the diagonal, which meets both axes at the people's own PAE "
        "(Hladky's theorem 6.4.1).",
    )
    page.terms({"HSE": HSE, "Pareto front": "The beliefs that no other beats on both PAE and HSE."})
    rows = [
        (f"Participant {name}" if name else "All participants", pae) for name, pae in scores.people().items()
    ]
    rows += [(model, scores.value(model, MEAN, "guessed_pae")) for model in scores.models]
    ranking = [(name, show(pae)) for name, pae in sorted(rows, key=lambda row: row[1])]
    page.table(["Who", "PAE on the guessed frames"], ranking)
    return page.note("Predictors are scored on all participants' frames, and each participant on their own.")


def _example(scores: ScoreTables, predictors: dict[str, Predictor], animation: bool) -> Document:
    """Draw the beliefs in the round of median length, so that no model's luck chooses it."""
    from ...viewer.frames.animation import round_gif

    one = sorted(scores.rounds, key=lambda played: played.duration)[len(scores.rounds) // 2]
    side = max(side for side in range(len(one.sides)) if any(batches([one], side)))
    where = f"Round {one.number} of {one.match}, as {one.sides[side].upper()} knew it"
    page = Document("").heading("Beliefs against the true positions", 3)
    page.charts(
        _snapshot(scores, predictors, one, side),
        f"{where}, at {MOMENT * one.duration:.0f} s. Darker cells are likelier to hold an opponent.",
    )
    if animation:
        name, best = next(iter(predictors.items()))
        gif = round_gif(scores.game_map, one, side, best, width=520, speed=8, end=GIF_SECONDS)
        page.image(gif, "image/gif", f"{where}, with the belief {name}. Lines join its points to the truth.")
    return page


def _snapshot(scores: ScoreTables, predictors: dict[str, Predictor], one: Round, side: int) -> list[Axes]:
    from matplotlib.colors import PowerNorm

    game_map, charts = scores.game_map, new_charts(len(predictors), 4.4)
    for ax, (name, predictor) in zip(charts, predictors.items(), strict=True):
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
            x, y = places[:, :2].T
            ax.scatter(x, y, 60, colour, marker=marker, edgecolors="black", label=label, zorder=5)
        legend_below(ax)
    return charts
