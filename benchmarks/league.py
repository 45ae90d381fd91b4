"""What the league gives: a bot that is hard to exploit, a belief that fits it, and what a belief is worth."""

from bots import PLAY, SEED, win_rate
from figure import Figure
from markup import estimate, number, paragraphs, table

from fogstrike.agents import load_bot
from fogstrike.envs import simulate
from fogstrike.evaluation import score_beliefs
from fogstrike.games import Rules
from fogstrike.training import load_dataset, train
from fogstrike.training.data import SENSES, fit_belief, gather
from fogstrike.training.experiments.running import compare_beliefs
from fogstrike.training.refitting import refit
from fogstrike.training.settings import PRESETS, choose_settings

BELIEFS = ("none", "hsmm", "pf", "tactical", "cheating-oracle")
OTHERS = ("rusher", "lurker", "humanlike")
TRAINER = ("trainer", "bots/learned")


def measure_exploits(folder, *, others=(*OTHERS, "strong(belief=none)"), count=500):
    dataset = load_dataset("dust2")
    options = {"count": 1, "against": (), "workers": 1, "device": "cpu", "restart": True}
    trained = train(dataset="dust2", pool={"strong": 1}, out=folder / "exploiter", **options)["bot"]
    rivals = {f"`{name}`": name for name in others} | {"A new bot, trained against it alone": trained}
    strong = load_bot("strong", dataset.map)
    return {
        "count": count,
        "wins": {name: win_rate(dataset, strong, one, count) for name, one in rivals.items()},
    }


def show_exploits(result):
    rows = [
        [name, estimate(own, "mean"), number(own["t"]), number(own["ct"])]
        for name, own in result["wins"].items()
    ]
    return paragraphs(
        f"The win rate of `strong` on dust2, over {result['count']} rounds on each side:",
        table(["Against", "Mean", "As T", "As CT"], rows),
    )


def measure_refitting(folder, *, count=60):
    data = gather(None, None, None, "dust2", Rules())
    strong = load_bot("strong", data.game_map)
    models = {
        "logs": fit_belief(data, "tactical"),
        "mixed": refit(data, "tactical", strong, PRESETS["strong"].pool, 0),
    }
    tests = {"People in the test rounds": data.test} | {
        f"`{name}`, {count} rounds": simulate(data.game_map, name, name, count, SEED)
        for name in ("scripted", "strong")
    }
    rows = {}
    for name, rounds in tests.items():
        found = score_beliefs(data.game_map, rounds, models, data.train, SENSES).to_dict()["models"]
        rows[name] = {
            model: {key: found[model]["mean"][key] for key in ("pae", "pae_interval")} for model in models
        }
    return rows


def show_refitting(result):
    rows = [[name, *(estimate(one, "pae", ".0f") for one in own.values())] for name, own in result.items()]
    return table(["PAE of `tactical` on dust2", "Fitted on the logs", "Refitted"], rows)


def measure_worth(folder, *, beliefs=BELIEFS, seeds=3, count=500, updates=200, refits=1):
    data = gather(None, None, None, "dust2", Rules())
    settings = choose_settings("strong", {"updates": updates, "refits": refits})
    record = compare_beliefs(data, beliefs, settings, seeds, count, folder / "worth", 2, against=["hunter"])
    return {key: record[key] for key in ("settings", "seeds", "rounds", "opponents", "win_rates")}


def show_worth(result):
    rates, settings = result["win_rates"], result["settings"]

    def against(rivals):
        rows = [
            [f"`{name}`", *(estimate(own[rival], "mean") if rival in own else "" for rival in rivals)]
            for name, own in rates.items()
            if own.keys() & rivals
        ]
        return table(["Belief", *(f"Against `{rival}`" for rival in rivals)], rows)

    return paragraphs(
        f"Each belief had {result['seeds']} runs of {settings['updates']} updates. The win rate, over "
        f"{result['rounds']} rounds a side and seed:",
        against(result["opponents"]),
        "And against the bot of the same seed that has another belief:",
        against(list(rates)[:-1]),
    )


def headline_worth(result):
    ours, oracle = (result["win_rates"][name]["none"] for name in ("tactical", "cheating-oracle"))
    text = (
        f"Against a bot trained with none, one trained with `tactical` wins {estimate(ours, 'mean')}, "
        f"and one that is told the true positions {estimate(oracle, 'mean')}; {result['seeds']} seeds"
    )
    return [("What a belief is worth", text)]


FIGURES = [
    Figure(
        "exploits",
        (*PLAY, *TRAINER, "bots/strong", *(f"bots/{name}" for name in OTHERS)),
        measure_exploits,
        {"exploits": show_exploits},
    ),
    Figure(
        "refitting",
        (*PLAY, "measures/beliefs", "bots/rusher", "bots/strong"),
        measure_refitting,
        {"refitting": show_refitting},
    ),
    Figure(
        "worth",
        (*PLAY, *TRAINER, "bots/rusher", "beliefs/hsmm", "beliefs/pf"),
        measure_worth,
        {"worth": show_worth},
        headline_worth,
        alone=True,
    ),
]
