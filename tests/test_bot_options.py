"""An argument takes effect or is refused: each way to name a bot, with each option, through each door."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fogstrike.agents import Bot, Driver, load_bot
from fogstrike.agents.seating import RunningBot
from fogstrike.cli import main
from fogstrike.envs import Task, defuse_v0, simulate
from fogstrike.evaluation import protocol, score_task, tournament
from fogstrike.games import Rules
from fogstrike.games.catalogue import game_named
from fogstrike.maps import load_map
from fogstrike.play.offer import make_offer
from fogstrike.play.table import Table
from fogstrike.rounds import InputError

STORED = str(Path(__file__).parent / "fixtures" / "learned-v1.bot")
RULES = Rules(t_players=2, ct_players=2, round_seconds=10, fuse_seconds=3)
OPPONENT = "rusher"  # who is heard
SOURCE = """
import numpy as np
from fogstrike.agents import Bot

def function(rows):
    return np.random.default_rng(rows.view("u4").sum()).integers(3, size=(*rows.shape[:2], 7))

def factory(seat):
    return function

class Mine(Bot):
    def start(self, seat):
        return function

instance = Mine()
"""


def in_an_env(bot, game_map, seed, **options):
    env = defuse_v0.batch_env(2, game_map, rules=RULES, bots={"t": bot, "ct": OPPONENT}, **options)
    env.reset(seed=seed)
    for _ in range(40):
        env.step(np.zeros((2, 4, 7), int))


def simulated(bot, game_map, seed, **options):
    simulate(game_map, bot, OPPONENT, 2, seed, rules=RULES, **options)


def in_a_tournament(bot, game_map, seed, **options):
    tournament(game_map, [bot, OPPONENT], 10, seed, rules=RULES, **options)


def scored(bot, game_map, seed, **options):
    task = Task(summary="", map=game_map, rules=RULES, opponent=OPPONENT, held_out="idle")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(protocol, "SEED", seed)
        score_task(task, bot, count=2, **options)


def served(bot, game_map, seed, **options):
    offer = make_offer(game_named("defuse"), RULES, game_map, mates=bot, opponents=[OPPONENT], **options)
    table = Table(offer, offer.make_env(0, None), seed, None)
    for _ in range(40):
        table.step() and table.begin()


def driven(bot, game_map, seed, **options):
    driver = Driver(bot, game_map, "t", rules=RULES, seed=seed, **options)
    poses = game_map.spawns[game_map.spawn_side == 0][:2]
    for step in range(16):
        sound = {"kind": "footstep", "listener": 0, "bearing": 20 * step, "distance": 600}
        driver.update(step / 2, poses, sounds=[sound])


DOORS = [in_an_env, simulated, in_a_tournament, scored, served, driven]
# Text takes options in brackets, and objects take them in `load_bot`.
NAMED = ["built in", "stored", "class by name", "factory by name", "instance by name"]
OBJECTS = ["class", "instance", "function"]
KINDS = [*NAMED, *OBJECTS, *(pytest.param(one, marks=pytest.mark.slow) for one in ("model", "shipped"))]
OWN_BELIEF = ("built in", "stored", "shipped")


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    path, names = tmp_path_factory.mktemp("bots") / "mine.py", {}
    path.write_text(SOURCE)
    exec(SOURCE, names)
    return path, names


@pytest.fixture
def named(request, kind, mine):
    """The bot, and its map."""
    path, names = mine
    if kind == "shipped":
        return "strong", request.getfixturevalue("dust2")
    if kind == "model":
        from stable_baselines3 import PPO

        return PPO("MlpPolicy", defuse_v0.vec_env(1, "tiny"), seed=0), load_map("tiny")
    word = kind.split()[0].replace("class", "Mine")
    own = f"{path}:{word}" if kind in NAMED else names.get(word)
    return {"built in": "hunter", "stored": STORED}.get(kind, own), load_map("tiny")


@pytest.fixture
def trace(monkeypatch):
    """Goes through a door, and gives a hash of all that the bot in question observed and did."""
    act, hashes = RunningBot.act, []

    def spy(running, observations):
        actions = act(running, observations)
        if running.assigned.bot.name not in (OPPONENT, "idle", "scripted"):  # the last fits beliefs
            hashes[-1].update(observations.tobytes() + actions.tobytes())
        return actions

    def through(door, bot, game_map, seed=0, **options):
        hashes.append(hashlib.sha256())
        door(bot, game_map, seed, **options)
        assert hashes[-1].digest() != hashlib.sha256().digest()
        return hashes[-1].hexdigest()

    monkeypatch.setattr(RunningBot, "act", spy)
    return through


def with_option(bot, game_map, name, value):
    return f"{bot}({name}={value!r})" if isinstance(bot, str) else load_bot(bot, game_map, **{name: value})


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize("kind", KINDS)
def test_each_option_of_a_bot_changes_its_play_and_a_seed_repeats(trace, named, kind, door):
    bot, game_map = named
    plain = trace(door, bot, game_map)
    for name, value in {"belief": "clock", "senses": "sight", "skill": 0.2}.items():
        assert trace(door, with_option(bot, game_map, name, value), game_map) != plain, name
    assert trace(door, bot, game_map) == plain
    if door is not driven or kind in ("stored", "shipped", "model"):  # which draws only for the bot
        assert trace(door, bot, game_map, seed=1) != plain


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_doors_own_belief_and_senses_reach_the_bot_or_are_refused(trace, named, kind, door):
    bot, game_map = named
    plain = trace(door, bot, game_map)
    if door is served:  # whose belief is the people's heat
        assert trace(door, bot, game_map, belief="clock") == plain
    elif kind in OWN_BELIEF and door not in (scored, driven):
        with pytest.raises(InputError, match="No bot would observe the belief clock"):
            door(bot, game_map, 0, belief="clock")
    else:
        assert trace(door, bot, game_map, belief="clock") != plain
    if door is not driven:  # whose senses are its frames
        assert trace(door, bot, game_map, senses="sight") != plain


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize(
    ("bot", "message"),
    [
        ("scripted(belief=hsmm)", "reads no belief"),
        ("hunter(belief=none)", "needs a belief"),
        ("hunter(senses=smell)", "smell"),
        ("hunter(skill=2)", "from 0 to 1"),
        (f"{STORED}(seed=3)", "but no seed"),
    ],
    ids=range(5),
)
def test_an_option_that_can_take_no_effect_is_refused(door, bot, message):
    with pytest.raises(InputError, match=message):
        door(bot, load_map("tiny"), 0)


class Listener(Bot):
    def __init__(self, belief=None):
        self.belief, self.sounds, self.believed = belief, [], []

    def start(self, seat):
        def policy(rows):
            self.sounds.append(seat.view.sounds.sum())
            self.believed.append(rows[..., seat.blocks["threat"]].any())
            return np.zeros((*rows.shape[:2], 7), int)

        return policy


@pytest.mark.parametrize("senses", ["all", "sight"])
def test_an_env_without_sounds_has_none_for_a_bot_that_was_trained_with_them(senses):
    bot = Listener()
    bot.senses = "all"
    in_an_env(bot, "tiny", 0, senses=senses)
    assert any(bot.sounds) == (senses == "all")


@pytest.mark.parametrize(("own", "observes"), [(None, True), ("none", False)])
def test_a_bot_that_brings_no_belief_observes_its_sides(own, observes):
    bot = Listener(own)
    env = defuse_v0.batch_env(1, "tiny", "clock", rules=RULES, bots={"t_1": bot})
    env.reset(seed=0)
    env.step(np.zeros((1, 4, 7), int))
    assert any(bot.believed) == observes and bot.belief == own


def test_what_has_only_observations_refuses_a_skill():
    bot = load_bot(STORED, "tiny", skill=0.5)
    with pytest.raises(InputError, match="more than observations"):
        bot.player("tiny")
    with pytest.raises(InputError, match="skill"):
        defuse_v0.batch_env(1, "tiny").policy(bot, "t")
    with pytest.raises(InputError, match="the course has none"):
        load_bot("scripted(skill=0.5)", game="course")


def test_a_skill_is_stored(tmp_path):
    load_bot(STORED, "tiny", skill=0.25).save(tmp_path / "bot")
    assert load_bot(tmp_path / "bot", "tiny").skill == 0.25


@pytest.mark.parametrize("door", [simulated, scored])
def test_a_bot_that_draws_from_global_generators_repeats_and_leaves_them_as_they_were(trace, door):
    def dice(rows):
        return np.random.randint(3, size=(*rows.shape[:2], 7))

    before = np.random.get_state()[1].copy()
    first = trace(door, dice, load_map("tiny"))
    assert (np.random.get_state()[1] == before).all()
    np.random.random(1000)
    assert trace(door, dice, load_map("tiny")) == first


def test_a_stored_bot_that_cheats_is_marked_wherever_it_plays_and_never_meets_people(tmp_path, capsys):
    path = tmp_path / "bot"
    load_bot(STORED, "tiny", belief="cheating-oracle").save(path)
    result = tournament("tiny", {"mine": path, "idle": "idle"}, 10, rules=RULES)
    assert [bot.get("cheats") for _, bot in sorted(result.to_dict()["bots"].items())] == [None, True]
    assert all("mine (cheating-oracle)" in json.dumps(table) for table in result.tables())
    result.report().save(tmp_path / "report.html")
    assert "mine cheats" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "cheating-oracle" in simulate("tiny", path, count=1, rules=RULES)[0].players[0].team
    task = Task(summary="", map="tiny", rules=RULES, held_out="idle")
    assert score_task(task, path, count=1)["cheats"] and "cheats" not in score_task(task, STORED, count=1)
    assert score_task(replace(task, side="ct"), Listener(), "cheating-oracle", 1)["cheats"]
    for option in ("--against", "--with"):
        assert main(["serve", "--map", "tiny", option, path, "-o", tmp_path / "played"]) == 1
        assert "cheats" in capsys.readouterr().err
    with pytest.raises(InputError, match="only an env has"):
        Driver(path, "tiny", "t")
