"""Every part behaves as it did when its version was pinned, and a small change to a rule would not."""

import json
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from fogstrike.agents.registry import BUILT_IN, FOR_A_MAP
from fogstrike.envs import TASKS
from fogstrike.games import Physics, Rules
from fogstrike.rounds import Event

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from figure import VERSIONS, read_json
from pins import PINS, Pin, defuse_pin, play, task_env, task_pin
from versions import differences, pin_anew, pinned_rows, take

PINNED = {part: pinned_rows(entry) for part, entry in read_json(VERSIONS).items()}
WORK = {
    "plant-v1": [Event.PLANT],
    "hold-v1": [Event.KILL, Event.DEFUSE],
    "tiny-scripted-v1": [Event.KILL, Event.PLANT],
}
PHYSICS = Physics()
SMALL_CHANGES = {
    "a speed": {
        "physics": replace(PHYSICS, speeds=(*PHYSICS.speeds[:3], PHYSICS.speeds[3] + 1, PHYSICS.speeds[4]))
    },
    "a hit weight": {"physics": replace(PHYSICS, hit=replace(PHYSICS.hit, ready=PHYSICS.hit.ready + 0.05))},
    "the round's clock": {"round_seconds": Rules.round_seconds + 1},
    "the time to plant": {"plant_seconds": Rules.plant_seconds + 0.5},
    "the field of view": {"field_of_view": Rules.field_of_view + 2},
}


@pytest.mark.parametrize(
    "part",
    [pytest.param(part, marks=[pytest.mark.slow] * (pin.slow or pin.data)) for part, pin in PINS.items()],
)
def test_a_part_behaves_as_pinned(part, request):
    if PINS[part].data:
        request.getfixturevalue("data_dir")
    found = differences(PINS[part], PINNED[part], take(PINS[part]))
    assert not found, f"If {part} was meant to change, run: python benchmarks/versions.py {part}"


def test_every_task_and_built_in_bot_has_a_pin():
    assert list(PINNED) == list(PINS)
    assert {part for part in PINS if part.startswith("tasks/")} == {f"tasks/{name}" for name in TASKS}
    for game, bots in BUILT_IN.items():
        for name in (*bots, *FOR_A_MAP):
            assert f"bots/{name if game == 'defuse' or name != 'scripted' else f'{game}-{name}'}" in PINS


@pytest.mark.parametrize("name", [name for name, task in TASKS.items() if not task.downloads])
def test_a_tasks_trajectory_holds_the_fights_and_bomb_work_that_the_task_has(name):
    env = task_env(TASKS[name], record=True)
    play(env)
    kinds = [set(one.events["kind"]) for one in env.take_rounds()]
    counts = {kind.name: sum(kind in one for one in kinds) for kind in WORK.get(name, [Event.KILL])}
    assert min(counts.values()) >= env.num_envs / 2, counts


@pytest.mark.parametrize("change", SMALL_CHANGES)
@pytest.mark.parametrize("part", ["rules/defuse", "tasks/tiny-scripted-v1"])
def test_a_small_change_of_rules_shows_in_the_trajectory_alone(part, change):
    rules = Rules(**SMALL_CHANGES[change])
    changed = (
        partial(defuse_pin, rules)
        if part == "rules/defuse"
        else partial(task_pin, replace(TASKS["tiny-scripted-v1"], rules=rules))
    )
    rows = take(Pin(changed)) | {"definition": PINNED[part]["definition"]}
    assert differences(PINS[part], PINNED[part], rows)


def test_a_tasks_budget_is_part_of_its_pin():
    rows = take(Pin(partial(task_pin, replace(TASKS["plant-v1"], samples=1))))
    found = differences(PINS["tasks/plant-v1"], PINNED["tasks/plant-v1"], rows)
    assert found == [f"samples is 1, and was {TASKS['plant-v1'].samples}"]


def pin_of(*numbers):
    return Pin(lambda: {"games": numbers})


def test_pinning_anew_raises_the_version_of_what_changed_and_no_other(tmp_path):
    path, pins = tmp_path / "versions.json", dict.fromkeys(("bots/a", "bots/b", "bots/c"), pin_of(1, 2, 3, 4))
    assert pin_anew(pins, path, pins) == 0
    pins |= {"bots/a": pin_of(1, 2, 0, 0), "bots/b": pin_of(1.00001, 2, 3, 0)}
    assert pin_anew(pins, path, pins, check=True) == 1
    assert pin_anew(pins, path, pins) == 0
    assert json.loads(path.read_text()) == {
        "bots/a": {"version": 2, "games": [1, 2, 0, 0]},
        "bots/b": {"version": 1, "games": [1, 2, 3, 4]},
        "bots/c": {"version": 1, "games": [1, 2, 3, 4]},
    }


def test_a_changed_task_is_refused_until_it_has_a_new_name(tmp_path, capsys):
    path = tmp_path / "versions.json"
    pin_anew({"tasks/duel-v1": pin_of(1)}, path, ["tasks/duel-v1"])
    before = path.read_text()
    assert pin_anew({"tasks/duel-v1": pin_of(2)}, path, ["tasks/duel-v1"]) == 1
    assert "needs a new name: duel-v2" in capsys.readouterr().err
    assert path.read_text() == before
    assert pin_anew({"tasks/duel-v2": pin_of(2)}, path, ["tasks/duel-v2"]) == 0
    assert json.loads(path.read_text()) == {"tasks/duel-v2": {"version": 1, "games": [2]}}
