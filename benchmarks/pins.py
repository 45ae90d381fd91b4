"""Pins: for each part of the product, a short seeded run whose numbers change when its behaviour does.

A pin is rows of numbers. Most rows have one checksum for each of several independent games. A change of rules
or of a bot moves most of a row. Another CPU or library moves the last bits, and seldom makes a game diverge.

Whatever is fitted here learns from pinned-rounds.parquet: simulated rounds of `scripted` on the default map.
Rounds that were simulated anew would carry one diverged game into every number of the fit.
"""

import io
import json
import tempfile
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial

import numpy as np
from figure import FOLDER
from speed import logged_frames

from fogstrike.agents import Driver, adapt_bot, fit_book_bot, fit_kronis_bot, load_bot
from fogstrike.cli import main
from fogstrike.envs import TASKS, course_v0, deathmatch_v0, defuse_v0, retrace, simulate
from fogstrike.evaluation import analyse_openings, check_fidelity, compare, score_beliefs
from fogstrike.games import CourseRules, DeathmatchRules, Rules, Scenario, Start, level_map
from fogstrike.maps import build_map, load_map
from fogstrike.predictors import fit_predictor
from fogstrike.rounds import Rounds, read_rounds
from fogstrike.training import load_dataset, train
from fogstrike.training.settings import PRESETS

ROUNDS = FOLDER / "pinned-rounds.parquet"
GAMES, STEPS = 12, 240
TOLERANCE = 2e-5
# How much the pins' own policy favours an action, by the start of its name. Any other has a weight of 1.
URGES = {"interact": 2000, "engage": 200, "run_to_sighting": 30, "run_to_sound": 150}
URGES |= {"run_to_bomb": 300, "run_to_goal": 300, "run_to_switch": 600, "run_to_door": 300}
GOAL_URGE, GOAL_STEPS = 150, 40  # for a goal that each game draws anew after so many steps
GOALS = ("run_to_site", "run_to_likeliest", "run_to_health", "run_to_rifle", "run_to_sniper")
SHORT_DEATHMATCH = DeathmatchRules(round_seconds=40)
# A network that samples its actions diverges more often than written rules do, so its games are shorter.
SHORT_DEFUSE, OPENING = Rules(round_seconds=35, fuse_seconds=10), Rules(round_seconds=20)
SHORT_COURSE = CourseRules(round_seconds=60)
BOMB_WORK = Scenario(players={"t": Start(at="site", weapon="pistol", health=20)})  # T plant, and CT defuse


@dataclass(frozen=True)
class Pin:
    """`take()` gives the rows by name. The row "definition" is a dict of settings, which must stay equal.

    Attributes:
        tolerances: for rows that need more than TOLERANCE, by the start of their names.
        diverging: the share of a row's numbers that may differ by more.
        data: whether it needs the data sets. Such a pin is also `slow`.
    """

    take: Callable[[], dict]
    tolerances: Mapping[str, float] = field(default_factory=dict)
    diverging: float = 1 / 3
    slow: bool = False
    data: bool = False

    def tolerance(self, row):
        return next((own for start, own in self.tolerances.items() if row.startswith(start)), TOLERANCE)


def checksum(*arrays):
    """r·x / |x| + log(1 + |x|), for fixed random r. A change dx moves it by about |dx| / |x|."""
    x = np.concatenate([np.ravel(array) for array in arrays], dtype=np.float64)
    norm = np.linalg.norm(x)
    return projection()[: len(x)] @ x / (norm or 1.0) + np.log1p(norm)


@cache
def projection():
    return np.random.RandomState(0).standard_normal(2**20)  # a stream that numpy promises not to change


def logs(values):
    """So that a tolerance is a share of each value."""
    return np.log(np.array(values, float))


def play(env):
    """Arrays (steps, games, ...) of the learners' play by a fixed random policy that seeks fights and goals.

    No built-in bot plays for them, so that a change to one is no change to the rules.
    """
    rng, names = np.random.RandomState(0), env.action_names
    usual = np.array([next((URGES[key] for key in URGES if name.startswith(key)), 1) for name in names])
    goals, districts = (
        [index for index, name in enumerate(names) if name.startswith(start)]
        for start in (GOALS, "run_to_district")
    )
    mask, seen = env.reset(seed=0)[1]["action_mask"], []
    for step in range(STEPS):
        if step % GOAL_STEPS == 0:
            drawn_goals = np.where(
                rng.rand(GAMES) < 0.5, rng.choice(goals, GAMES), rng.choice(districts, GAMES)
            )
            urges = usual + GOAL_URGE * np.eye(len(names))[drawn_goals, None]
        actions = (urges * mask / rng.standard_exponential(mask.shape)).argmax(axis=-1)
        observations, rewards, _, _, info = env.step(actions)
        mask, views = info["action_mask"], [env.view(side) for side in env.sides]
        seen.append(
            {
                "positions": np.hstack([view.position for view in views]),
                "health": np.hstack([view.health for view in views]),
                "events": np.dstack([info["events"], env.take_luck()]),  # which shows the odds of each shot
                "observations": np.dstack([observations, mask])[:, env.learners],
                "rewards": rewards[:, env.learners],
            }
        )
    return {key: np.array([step[key] for step in seen]) for key in seen[0]}


def trajectory(env, prefix=""):
    return {prefix + key: [*map(checksum, np.swapaxes(values, 0, 1))] for key, values in play(env).items()}


@cache
def drawn(name="default"):
    """A bundled map, or the level of that number."""
    return load_map(name) if isinstance(name, str) else level_map(name)


def discrete(game, **options):
    return game.batch_env(GAMES, actions="discrete", **options)


def settings_of(rules):
    return {key: value for key, value in rules.to_dict().items() if key != "physics"} | {
        "physics": rules.physics.hash
    }


def task_env(task, **options):
    return discrete(defuse_v0, task=task, **options)


def task_pin(task):
    fields = ("map", "side", "opponent", "held_out", "samples")
    definition = {name: getattr(task, name) for name in fields} | settings_of(task.rules)
    return {"definition": definition} | trajectory(task_env(task))


def defuse_pin(rules):
    return (
        {"definition": settings_of(rules)}
        | trajectory(discrete(defuse_v0, map=drawn(), rules=rules, belief="cheating-oracle"))
        | trajectory(discrete(defuse_v0, map=drawn(), rules=rules, scenario=BOMB_WORK), "bomb ")
    )


def game_pin(game, rules, map_name):
    return {"definition": settings_of(rules)} | trajectory(discrete(game, map=drawn(map_name), rules=rules))


@cache
def stored(half):
    """Half 0 to fit on, and half 1 to score on. Each has three matches."""
    rounds = read_rounds(ROUNDS)
    return rounds.filter(lambda one: rounds.matches.index(one.match) // 3 == half)


@cache
def fitted(model):
    return fit_predictor(model, drawn(), stored(0), "all")


def checksums(rounds):
    """One for each round. Facings count by their sines and cosines, since -180 degrees is 180."""
    return [
        checksum(
            one.position / 1000,
            np.sin(np.radians(one.yaw)),
            np.cos(np.radians(one.yaw)),
            one.health / 100,
            one.weapon,
        )
        for one in rounds
    ]


def self_play(bot, game_map="default", **options):
    game_map = drawn(game_map) if isinstance(game_map, str) else game_map
    return checksums(simulate(game_map, count=GAMES, bots=bot, **options))


def bot_pin(bot, game_map="default", **options):
    return Pin(lambda: {"rounds": self_play(bot, game_map, **options)})


def course_rows(bot):
    """A run of each of several levels, since a bot may play one level the same way whatever the seed."""
    levels = map(drawn, np.linspace(1, 100, GAMES).astype(int).tolist())
    runs = [simulate(level, count=1, game="course", bots=bot, rules=SHORT_COURSE)[0] for level in levels]
    return {"rounds": checksums(runs)}


def with_belief(bot, **options):
    """On the default map, with a belief that is quick to fit."""
    return load_bot(bot, belief=fitted("tactical"), **options)


def learned(name):
    """With `hsmm`, whose fit is exact: a network that samples would show the last bits of `tactical`'s."""
    return load_bot(adapt_bot(name, drawn()), belief=fitted("hsmm"))


def learned_rows():
    return {name: self_play(learned(name), rules=SHORT_DEFUSE) for name in ("humanlike", "strong")}


def shipped_rows(name):
    rows = {}
    for map_name in ("dust2", "mirage", "nuke"):
        game_map, rounds, _ = dataset(map_name)
        bot = load_bot(name, game_map, belief=fit_predictor("hsmm", game_map, rounds[:20], "all"))
        rows[map_name] = self_play(bot, game_map, rules=OPENING)
    return rows


dataset = cache(load_dataset)


def belief_rows(model):
    """What it believes, and what a learner observes of that, in games whose course it does not change."""
    env = defuse_v0.batch_env(GAMES, drawn(), fitted(model), bots={"t": "rusher", "ct": "rusher"})
    idle, beliefs = np.zeros((GAMES, len(env.agents), len(env.action_names)), int), []
    columns = np.r_[env.observation_slices["threat"], env.observation_slices["places"]]
    env.reset(seed=0)
    for step in range(80):
        observations = env.step(idle)[0]
        if step % 4 == 0:
            seen = observations[:, :, columns].reshape(GAMES, -1)
            beliefs.append(np.hstack([*(np.sqrt(env.belief(side).sum(axis=1)) for side in env.sides), seen]))
    return {"beliefs": [*map(checksum, np.swapaxes(beliefs, 0, 1))]}


def scoring_rows():
    found = score_beliefs(drawn(), stored(1)[::3], {"hsmm": fitted("hsmm")}, senses="all")
    measures = ("pae", "nll", "coverage_50", "coverage_90")
    return {key: logs([found.value("hsmm", side, key) for side in ("t", "ct")]) for key in measures}


def likeness_rows():
    found = compare(drawn(), stored(1), stored(0), train=stored(1)).to_dict()
    copies = found["copy_check"]
    return {
        "detector": [found["detector_auc"]],
        "tells": [tell["auc"] for tell in found["tells"]],
        "openings": [found["opening_accuracy"]],
        "occupancy": logs([found["occupancy_emd"], found["occupancy_emd_floor"]]),
        "copies": [copies["copied"], copies["spliced"], *copies["variety"].values()],
    }


def fidelity_rows():
    rounds = stored(1)[:GAMES]
    found = check_fidelity(drawn(), rounds, repeats=1)
    return {
        "fights": np.log1p([one["value"] or 0 for one in found.fights["logged"].values()]),
        "duels": list(found.to_dict()["duel_log_loss"].values()),
        "replays": checksums(found.replayed),
        "rigid replays": checksums(found.rigid),
        "retraced": checksums(retrace(drawn(), rounds)),
    }


def openings_rows():
    found = analyse_openings(drawn(), stored(0), bots=stored(1), count=2, sizes=[1]).to_dict()
    scores = {
        task: [one["best_score"] for one in found[task].values()] for task in ("prediction", "classification")
    }
    return {task: logs(values) for task, values in scores.items()} | {
        "entropy": [*found["mean_entropy"].values()]
    }


def time_score_rows():
    with redirect_stdout(io.StringIO()) as printed:
        main(["course", "experiment", "--bots", "scripted", "--levels", "1,40,70,100", "--json"])
    found = json.loads(printed.getvalue())["bots"]["scripted"]
    return {key: logs([found[key]]) for key in ("time_score", "round_seconds")}


def driver_rows():
    game_map, rows = drawn(), {}
    for name, bot in (
        ("scripted", "scripted"),
        ("veteran", with_belief("veteran")),
        ("learned", learned("strong")),
    ):
        driver, rows[name] = Driver(bot, game_map, "t"), []
        for one in stored(1)[:6]:
            driver.reset()
            commands = [own for frame in logged_frames(game_map, one, 0.25) for own in driver.update(*frame)]
            rows[name].append(
                checksum([[*own.velocity / 250, np.sin(np.radians(own.yaw)), own.fire] for own in commands])
            )
    return rows


def kronis_rows():
    bot = fit_kronis_bot(drawn(), stored(0)[:2], hidden=[2, 4], folds=2)
    errors = [error for network in bot.training["networks"].values() for error in network["rmse"].values()]
    stored_bot = FOLDER.parent / "tests" / "fixtures" / "kronis-v1.bot"
    return {
        "fit": errors,
        "rounds": self_play(stored_bot, "arena", game="deathmatch", rules=SHORT_DEATHMATCH),
    }


def trained(rounds, **options):
    """The record of a short run. With one match to learn from, no time goes on judging the bot."""
    small = {"belief": "none", "count": 1, "against": [], "workers": 1, "device": "cpu"}
    with tempfile.TemporaryDirectory() as out:
        return train(drawn(), rounds, out=out, **small, **options)


def trainer_rows():
    """Cloning magnifies the last bits, so PPO is pinned apart: from a shipped bot, with nothing to clone."""
    rounds = stored(0)[:4]
    clone = trained(rounds, updates=0)["clone"]
    unfit = Rounds(replace(one, extra=one.extra | {"missing": ["yaw"]}) for one in rounds)
    last = [trained(unfit, init="strong", seed=seed, updates=2, games=4)["curve"][-1] for seed in range(6)]
    return {
        "definition": asdict(PRESETS["quick"]),
        **{f"clone {key}": logs([clone[key]]) for key in ("steps", "untrained_loss", "loss")},
        **{f"ppo {key}": logs([update[key] for update in last]) for key in ("kl", "value_loss")},
    }


def building_rows():
    built = {"from rounds": build_map(rounds=stored(0)), "from a mesh": dataset("dust2").map}
    return {name: self_play("rusher", game_map) for name, game_map in built.items()}


PINS = {
    "rules/defuse": Pin(partial(defuse_pin, Rules())),
    "rules/deathmatch": Pin(partial(game_pin, deathmatch_v0, DeathmatchRules(), "arena")),
    "rules/course": Pin(partial(game_pin, course_v0, CourseRules(), 45)),
    "rounds/reading": Pin(
        lambda: {"replays": self_play("logged", dataset("dust2").map, rounds=dataset("dust2").test)},
        data=True,
    ),
    "maps/building": Pin(building_rows, data=True),
    **{f"tasks/{name}": Pin(partial(task_pin, task), data=task.downloads) for name, task in TASKS.items()},
    **{
        f"beliefs/{name}": Pin(partial(belief_rows, name), {"": 3e-4})
        for name in ("uniform", "clock", "hsmm", "pf", "tactical")
    },
    **{f"bots/{name}": bot_pin(name) for name in ("scripted", "rusher", "lurker")},
    "bots/idle": bot_pin({"t": "rusher", "ct": "idle"}),
    "bots/random": Pin(
        lambda: {"rounds": self_play("random"), "discrete": self_play("random(actions=discrete)")}
    ),
    "bots/logged": Pin(lambda: {"rounds": self_play("logged", rounds=stored(1))}),
    "bots/hunter": Pin(lambda: {"rounds": self_play(with_belief("hunter"))}),
    "bots/veteran": Pin(lambda: {"rounds": self_play(with_belief("veteran"))}),
    "bots/spliced": bot_pin(f"spliced(rounds={str(ROUNDS)!r}, belief=hsmm)"),
    "bots/book": Pin(lambda: {"rounds": self_play(fit_book_bot(drawn(), stored(0), count=2))}),
    "bots/learned": Pin(learned_rows, diverging=0.5),
    **{
        f"bots/{name}": Pin(partial(shipped_rows, name), diverging=0.5, data=True)
        for name in ("humanlike", "strong")
    },
    "bots/skill": Pin(lambda: {"hunter": self_play(with_belief("hunter", skill=0.3))}),
    "bots/kronis": Pin(kronis_rows, {"fit": 0.005}),
    "bots/deathmatch-scripted": bot_pin("scripted", "arena", game="deathmatch", rules=SHORT_DEATHMATCH),
    "bots/modeller": bot_pin("modeller", "arena", game="deathmatch", rules=DeathmatchRules(players=2)),
    "bots/course-scripted": Pin(partial(course_rows, "scripted")),
    **{f"bots/{name}": Pin(partial(course_rows, name)) for name in ("reflex", "reflex-random")},
    "driver": Pin(driver_rows, {"": 0.001}),
    "trainer": Pin(trainer_rows, {"clone loss": 0.015, "ppo kl": 0.1, "ppo value_loss": 0.005}, slow=True),
    "measures/beliefs": Pin(scoring_rows, {"": 0.002}),
    "measures/likeness": Pin(likeness_rows, {"detector": 0.02, "": 0.002}),
    "measures/fidelity": Pin(fidelity_rows, {"fights": 0.002, "duels": 0.002}),
    "measures/openings": Pin(openings_rows, {"": 0.02}),
    "measures/course": Pin(time_score_rows, {"": 0.002}),
}
