"""An experiment from each of the five papers."""

import json
import subprocess
import sys

from figure import LOGS, Figure
from markup import number, paragraphs, table

from fogstrike.agents import fit_kronis_bot
from fogstrike.envs import simulate
from fogstrike.evaluation import analyse_openings, sweep_beliefs
from fogstrike.training import load_dataset

OPENING_MODELS = {
    "kmeans": "K-means book",
    "kmedoids": "K-medoids book",
    "markov": "Markov model",
    "neighbours": "Nearest neighbours",
}


def command(*arguments):
    """What `fogstrike ARGUMENTS --json` prints."""
    words = [sys.executable, "-m", "fogstrike.cli", *map(str, arguments), "--json"]
    return json.loads(subprocess.check_output(words))


def measure_hladky(folder, *, grids=(450, 300), particles=(500, 2000)):
    swept = sweep_beliefs(*load_dataset("dust2"), grids=grids, particles=particles)
    return {"grids": grids, "particles": particles, "findings": swept.findings}


def show_hladky(result):
    rows = [
        [one["comparison"], one["side"].upper(), one["thesis"]]
        + [number(one["difference"], "z.0f", one["interval"]), one["verdict"]]
        for one in result["findings"]
    ]
    grids, particles = (" and ".join(f"{size:,}" for size in result[key]) for key in ("grids", "particles"))
    return paragraphs(
        f"With grids of {grids} units, and {particles} particles:",
        table(["Comparison", "Predicting", "In the thesis", "PAE difference here", "Verdict"], rows),
    )


def measure_rayner(folder, *, count=200, sizes=(1, 2, 5, 9, 20, 50)):
    game_map, train, _ = load_dataset("dust2")
    found = analyse_openings(game_map, train, bots=simulate(game_map, count=count), sizes=sizes).to_dict()
    sides = {
        side: {"win_rates": [one["win_rate"] for one in own["openings"]], "p": own["tests"]["rounds_p"]}
        for side, own in found["sides"].items()
    }
    return {"sides": sides} | {key: found[key] for key in ("prediction", "classification", "mean_entropy")}


def show_rayner(result):
    sides = [
        [side.upper(), ", ".join(map(number, own["win_rates"])), number(own["p"], ".2f")]
        for side, own in result["sides"].items()
    ]
    models = [
        [label]
        + [
            f"{result[task][model]['best_score']:{form}} ({result[task][model]['best_size']})"
            for task, form in (("prediction", ".0f"), ("classification", ".2f"))
        ]
        for model, label in OPENING_MODELS.items()
    ]
    return paragraphs(
        table(["Side", "The win rate of each opening", "p, that they do not differ"], sides),
        table(["Model", "Prediction error (best size)", "Accuracy against `scripted` (best size)"], models),
        "The entropy of a move is {rounds:.2f} bits for people and {bots:.2f} for `scripted`.".format(
            **result["mean_entropy"]
        ),
    )


def measure_kronis(folder, *, hidden=30, count=200):
    game_map, train, test = load_dataset("dust2")
    bot, stored_map, people = (folder / name for name in ("kronis.bot", "dust2.map", "dust2-test.parquet"))
    fit_kronis_bot(game_map, train, hidden=[hidden]).save(bot)
    game_map.save(stored_map)
    test.save(people)
    found = command("kronis", "experiment", bot, "--map", stored_map, "--humans", people, "--count", count)
    return {"hidden": hidden, "rows": found["rows"]}


def show_kronis(result):
    rows = [
        [row["player"], row["against"], row["rounds"]]
        + [
            f"{row[key]:{form}} ± {row[f'{key}_margin']:{form}}"
            for key, form in (("seconds_alive", ".1f"), ("kills", ".2f"))
        ]
        + [number(row.get("win_rate"))]
        for row in result["rows"]
    ]
    return paragraphs(
        f"For each player and round, with {result['hidden']} hidden units:",
        table(["Player", "Against", "Rounds", "Seconds alive", "Kills", "Win rate"], rows),
    )


def measure_thomson(folder, *, uses=("hold,seek,chase", "hold,seek", "chase"), series=10, kills=100):
    options = ["--series", series, "--score-limit", kills]
    found = {one: command("modeller", "experiment", "--uses", one, *options)["all_series"] for one in uses}
    return {"series": series, "kills": kills, "uses": found}


def show_thomson(result):
    rows = [
        [f"`{uses}`", *("{mean:.1f} ({sd:.1f})".format(**test[key]) for key in ("plain", "modelling"))]
        + [number(test["t"], ".2f"), number(test["p"], ".1g")]
        for uses, test in result["uses"].items()
    ]
    return paragraphs(
        f"The weaker bot's kills when a match to {result['kills']} ends, as the mean (standard deviation) of "
        f"{result['series']} series of matches:",
        table(["`--uses`", "Without models", "With models", "t", "p"], rows),
    )


def measure_youngblood(folder, *, levels="1-100"):
    found = command("course", "experiment", "--levels", levels)["bots"]
    return {
        "levels": levels,
        "bots": {bot: own | {"completed": len(own["completed"])} for bot, own in found.items()},
    }


def show_youngblood(result):
    rows = [
        [f"`{bot}`", own["completed"], number(own["death_rate"]), number(own["time_score"], ".1f")]
        for bot, own in result["bots"].items()
    ]
    return table(["Bot", f"Completed, of levels {result['levels']}", "Died", "Time-Score"], rows)


DEFUSE = (*LOGS, "rules/defuse", "bots/scripted")
FIGURES = [
    Figure(
        "hladky",
        (*LOGS, "measures/beliefs", "beliefs/hsmm", "beliefs/pf"),
        measure_hladky,
        {"hladky": show_hladky},
    ),
    Figure("rayner", (*DEFUSE, "measures/openings"), measure_rayner, {"rayner": show_rayner}),
    Figure(
        "kronis",
        (*DEFUSE, "bots/kronis", "bots/random", "beliefs/hsmm"),
        measure_kronis,
        {"kronis": show_kronis},
    ),
    Figure(
        "thomson",
        ("rules/deathmatch", "bots/deathmatch-scripted", "bots/modeller"),
        measure_thomson,
        {"thomson": show_thomson},
    ),
    Figure(
        "youngblood",
        (
            "rules/course",
            "bots/course-scripted",
            "bots/reflex",
            "bots/reflex-random",
            "bots/random",
            "measures/course",
        ),
        measure_youngblood,
        {"youngblood": show_youngblood},
    ),
]
