"""How often bots win, and how like people they play."""

import time

import numpy as np
from figure import LOGS, MAPS, Figure
from markup import estimate, number, paragraphs, table
from realism import LIKENESS_HEADER, likeness, likeness_cells

from fogstrike.agents import load_bot
from fogstrike.envs import simulate
from fogstrike.evaluation.fidelity.fights import measure_fights
from fogstrike.evaluation.intervals import wilson
from fogstrike.rounds.types import Event
from fogstrike.training import load_dataset, train

OPPONENTS = ("scripted", "hunter", "veteran", "logged")
PLAY = (*LOGS, "rules/defuse", "beliefs/tactical", *(f"bots/{name}" for name in OPPONENTS))
SHIPPED = ("bots/strong", "bots/humanlike", "measures/likeness")
SEED = 101
CONDUCT = {
    "t_wins": ("T wins", ".0%"),
    "clumped": ("T are clumped at the first death", ".0%"),
    "first_death": ("First death, seconds", ".0f"),
    "plants": ("Plants", ".0%"),
    "rarer_site": ("Of those, at the rarer site", ".0%"),
}


def win_rate(dataset, bot, opponent, count):
    """Over `count` rounds on each side. The opponent "logged" follows the test rounds."""
    logs = {"rounds": dataset.test} if opponent == "logged" else {}
    wins = [
        sum(one.winner == side for one in simulate(dataset.map, *teams, count, SEED + side, **logs))
        for side, teams in enumerate([(bot, opponent), (opponent, bot)])
    ]
    mean = {"mean": sum(wins) / count / 2, "mean_interval": wilson(sum(wins), 2 * count)}
    return {"t": wins[0] / count, "ct": wins[1] / count, **mean}


def self_play_likeness(dataset, bot, count):
    return likeness(dataset, simulate(dataset.map, bot, bot, count, SEED))


def conduct(game_map, rounds):
    """The figures of CONDUCT."""
    plants = np.concatenate([one.events["position"][one.events["kind"] == Event.PLANT] for one in rounds])
    sites = game_map.site[game_map.locate(plants)]
    by_site = np.bincount(sites[sites >= 0], minlength=len(game_map.site_names))
    fights = measure_fights(game_map, rounds)
    return {
        "t_wins": np.mean([one.winner == 0 for one in rounds]),
        "plants": len(plants) / len(rounds),
        "rarer_site": by_site.min() / max(by_site.sum(), 1),
        **{key: fights[key]["value"] for key in ("clumped", "first_death")},
    }


def judge(dataset, bot, opponents, count, self_play):
    wins = {name: win_rate(dataset, bot, name, count) for name in opponents}
    return {"wins": wins, "likeness": self_play_likeness(dataset, bot, self_play)}


def measure_shipped(folder, *, maps=MAPS, opponents=OPPONENTS, count=500, self_play=120):
    rows, habits = {}, {}
    for name in maps:
        dataset = load_dataset(name)
        for bot in ("strong", "humanlike"):
            loaded, label = load_bot(bot, dataset.map), f"`{bot}`, {name}"
            rows[label] = judge(dataset, loaded, opponents, count, self_play)
            habits[label] = conduct(dataset.map, simulate(dataset.map, loaded, loaded, count, SEED))
        habits[f"People in the test rounds, {name}"] = conduct(dataset.map, dataset.test)
    return {"count": count, "self_play": self_play, "bots": rows, "conduct": habits}


def measure_written(folder, *, opponents=OPPONENTS, count=500, self_play=120):
    dataset, rows = load_dataset("dust2"), {}
    dataset.train.save(tracks := folder / "dust2-train.parquet")
    for name, bot in (("veteran", "veteran"), ("spliced", f"spliced(rounds={str(tracks)!r})")):
        rows[f"`{name}`, dust2"] = judge(dataset, load_bot(bot, dataset.map), opponents, count, self_play)
    return {"count": count, "self_play": self_play, "bots": rows}


def measure_trained(folder, *, opponents=OPPONENTS, count=500, self_play=120, **changes):
    dataset, start = load_dataset("dust2"), time.monotonic()
    record = train(dataset="dust2", out=folder / "trained", device="cpu", restart=True, **changes)
    seconds = time.monotonic() - start
    found = judge(dataset, load_bot(record["bot"], dataset.map), opponents, count, self_play)
    return {"count": count, "self_play": self_play, "seconds": seconds, "bots": {"`quick`, dust2": found}}


def show_bots(result):
    opponents = list(next(iter(result["bots"].values()))["wins"])
    wins = [
        [bot, *(estimate(own["wins"][name], "mean") for name in opponents)]
        + [", ".join(number(own["wins"]["scripted"][side]) for side in ("t", "ct"))]
        for bot, own in result["bots"].items()
    ]
    alike = [[bot, *likeness_cells(own["likeness"])] for bot, own in result["bots"].items()]
    return paragraphs(
        f"The win rate against each opponent, over {result['count']} rounds on each side:",
        table(["Bot, map", *(f"`{name}`" for name in opponents), "`scripted`: as T, as CT"], wins),
        f"Likeness, over {result['self_play']} rounds of self-play:",
        table(["Bot, map", *LIKENESS_HEADER], alike),
    )


def show_shipped(result):
    rows = [
        [bot, *(number(own[key], form) for key, (_, form) in CONDUCT.items())]
        for bot, own in result["conduct"].items()
    ]
    return paragraphs(
        show_bots(result),
        f"How {result['count']} rounds of self-play go:",
        table(["Bot, map", *(label for label, _ in CONDUCT.values())], rows),
    )


def show_trained(result):
    took = f"The run took {result['seconds']:.0f} s with its report, after the map had been built."
    return paragraphs(took, show_bots(result))


def headline(found):
    wins, auc = found["wins"], number(found["likeness"]["detector_auc"], ".2f")
    return (
        f"Wins {wins['scripted']['mean']:.0%} against `scripted`, and {wins['logged']['mean']:.0%} against "
        f"held-out logged rounds whose players fight back. A classifier tells it from people with AUC {auc}"
    )


def headline_shipped(result):
    return [
        (f"The shipped `{bot}`", headline(result["bots"][f"`{bot}`, dust2"]))
        for bot in ("strong", "humanlike")
    ]


def headline_trained(result):
    (found,) = result["bots"].values()
    return [("`train --dataset dust2`", f"Takes {result['seconds'] / 60:.1f} minutes. {headline(found)}")]


def measure_difficulty(
    folder,
    *,
    bots=("scripted", "hunter", "veteran", "humanlike", "strong"),
    skills=(0.0, 0.2, 0.6, 1.0),
    count=200,
    self_play=120,
):
    dataset, wins, aucs = load_dataset("dust2"), {}, []
    for name in bots:
        for skill in skills:
            bot = load_bot(name, dataset.map, skill=skill)
            wins.setdefault(name, []).append(win_rate(dataset, bot, "scripted", count))
            if name == "humanlike":
                aucs.append(self_play_likeness(dataset, bot, self_play))
    return {"count": count, "skills": skills, "wins": wins, "likeness": aucs}


def show_difficulty(result):
    rows = [[f"`{bot}`", *(estimate(one, "mean") for one in own)] for bot, own in result["wins"].items()]
    aucs = [
        "Detector AUC of `humanlike`",
        *(estimate(one, "detector_auc", ".2f") for one in result["likeness"]),
    ]
    return paragraphs(
        f"The win rate against `scripted` on dust2, over {result['count']} rounds on each side:",
        table(["Bot", *(f"`skill={skill:g}`" for skill in result["skills"])], [*rows, aucs]),
    )


def measure_scripted(folder, *, maps=MAPS, count=500):
    pairs = [("scripted", opponent) for opponent in ("random", "rusher", "logged")]
    pairs += [("hunter", opponent) for opponent in ("scripted", "hunter(belief=uniform)")]
    datasets = {name: load_dataset(name) for name in maps}
    rows = [
        {"pair": pair, "wins": [win_rate(dataset, *pair, count) for dataset in datasets.values()]}
        for pair in pairs
    ]
    return {"count": count, "maps": maps, "rows": rows}


def show_scripted(result):
    rows = [
        [*(f"`{bot}`" for bot in row["pair"]), *(estimate(one, "mean") for one in row["wins"])]
        for row in result["rows"]
    ]
    return paragraphs(
        f"The win rate over {result['count']} rounds on each side:",
        table(["Bot", "Against", *result["maps"]], rows),
    )


FIGURES = [
    Figure(
        "trained",
        (*PLAY, "trainer", "bots/learned", "measures/likeness"),
        measure_trained,
        {"trained": show_trained},
        headline_trained,
        alone=True,
    ),
    Figure(
        "shipped",
        (*PLAY, *SHIPPED),
        measure_shipped,
        {"shipped": show_shipped},
        headline_shipped,
    ),
    Figure("written", (*PLAY, "measures/likeness", "bots/spliced"), measure_written, {"written": show_bots}),
    Figure(
        "difficulty", (*PLAY, *SHIPPED, "bots/skill"), measure_difficulty, {"difficulty": show_difficulty}
    ),
    Figure(
        "scripted",
        (*PLAY, "bots/random", "bots/rusher", "beliefs/uniform"),
        measure_scripted,
        {"scripted": show_scripted},
    ),
]
