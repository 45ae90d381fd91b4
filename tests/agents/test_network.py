"""The executor against numpy, and stored bots whose inputs and outputs are not today's."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fogstrike
from fogstrike._base.archives import load_arrays, save_arrays
from fogstrike.agents import LearnedBot, load_bot
from fogstrike.agents.kronis import features as kronis_features
from fogstrike.agents.learned.network import NETWORK, PLACE
from fogstrike.agents.network import Layer, Network, run_layers
from fogstrike.envs import simulate
from fogstrike.rounds import Event, InputError

FIXTURES = Path(__file__).parents[1] / "fixtures"
ROOT = Path(fogstrike.__file__).parent


def played(bot, count=3):
    return [one.fingerprint for one in simulate("tiny", bot, bot, count, seed=1)]


def edited(path, folder, edit):
    """A copy of a stored bot, after `edit(its own header, arrays)`."""
    header, arrays = load_arrays(path, "bot", 2)
    arrays = {name: array.copy() for name, array in arrays.items()}
    edit(header["own"], arrays)
    save_arrays(folder / edit.__name__, "bot", header["version"], header, arrays)
    return folder / edit.__name__


@pytest.fixture
def stored(tmp_path):
    load_bot(FIXTURES / "learned-v1.bot", "tiny").save(tmp_path / "bot")
    return tmp_path / "bot"


def test_the_executor_computes_what_the_table_of_layers_says():
    network = Network(
        {"a": range(7), "b": range(3)},
        trunk=Layer(("b", "a")),
        value=Layer(("trunk",), ["v"]),
        head=Layer(("a", "trunk"), width=0.5),
        logits=Layer(("head", "value"), ["x", "y"]),
    )
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(size=shape).astype("f4") for name, shape in network.shapes(11).items()}
    a, b = rng.normal(size=7) * [1, 0, 1, 1, 0, 1, 1], rng.normal(size=3)
    trunk = np.maximum(np.r_[b, a, 1] @ weights["trunk"], 0)
    value = np.r_[trunk, 1] @ weights["value"]
    logits = np.r_[np.maximum(np.r_[a, trunk, 1] @ weights["head"], 0), value, 1] @ weights["logits"]

    layers = tuple(weights.values())
    executor = network.executor(layers)
    executor.signals[:10] = np.r_[a, b]
    for stage, wanted in zip(network.stages, (value, logits), strict=True):
        start = run_layers(layers, executor, stage)
        np.testing.assert_allclose(executor.signals[start : start + len(wanted)], wanted, rtol=1e-4)


def test_the_order_in_which_a_file_lists_them_changes_nothing(stored, tmp_path):
    def reverse(header, arrays):
        header["inputs"]["features"].reverse()
        arrays["first"][PLACE:-1] = arrays["first"][PLACE:-1][::-1]
        for name, outputs in header["outputs"].items():
            outputs.reverse()
            arrays[name] = arrays[name][:, ::-1]

    shuffled, bot = load_bot(edited(stored, tmp_path, reverse), "tiny"), load_bot(stored, "tiny")
    for ours, theirs in zip(shuffled.weights, bot.weights, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_an_input_that_a_bot_lacks_weighs_nothing(stored, tmp_path):
    row = PLACE + NETWORK.inputs["features"].index("past.speed")
    column = NETWORK.outputs["move_out"].index("to_first")

    def without(header, arrays):
        header["inputs"]["features"].remove("past.speed")
        header["outputs"]["move_out"].remove("to_first")
        arrays["first"] = np.delete(arrays["first"], row, axis=0)
        arrays["move_out"] = np.delete(arrays["move_out"], column, axis=1)

    def zeroed(header, arrays):
        arrays["first"][row] = arrays["move_out"][:, column] = 0

    assert played(edited(stored, tmp_path, without)) == played(edited(stored, tmp_path, zeroed))
    assert played(tmp_path / "without") != played(stored)


def test_a_choice_that_a_bot_lacks_is_never_made(tmp_path):
    def without(header, arrays):
        column = header["outputs"]["plain"].index("use.flash")
        del header["outputs"]["plain"][column]
        arrays["plain"] = np.delete(arrays["plain"], column, axis=1)

    def flashes(bot):
        return sum((one.events["kind"] == Event.FLASH).sum() for one in simulate("tiny", bot, bot, 5))

    LearnedBot("tiny", 4).save(tmp_path / "bot")
    assert flashes(tmp_path / "bot") > 5 and flashes(edited(tmp_path / "bot", tmp_path, without)) == 0


def test_a_stored_veteran_finds_its_inputs_by_name_too(tmp_path):
    def reverse(header, arrays):
        header["inputs"].reverse()
        arrays["first"][:-1] = arrays["first"][:-1][::-1]

    assert played(edited(FIXTURES / "policy-v1.bot", tmp_path, reverse)) == played(FIXTURES / "policy-v1.bot")


def test_and_so_does_a_kronis_bot(tmp_path):
    def reverse(header, arrays):
        header["inputs"] = kronis_features.FEATURES.names[::-1]
        arrays["scale"] = arrays["scale"][:, ::-1]
        for name in ("move", "weapon", "shoot"):
            arrays[f"{name}.hidden"][:-1] = arrays[f"{name}.hidden"][:-1][::-1]

    paths = FIXTURES / "kronis-v1.bot", edited(FIXTURES / "kronis-v1.bot", tmp_path, reverse)
    bot, shuffled = (load_bot(path, "arena", "deathmatch") for path in paths)
    np.testing.assert_equal((shuffled.scale, shuffled.networks), (bot.scale, bot.networks))


def _extra_layer(header, arrays):
    header["layers"].append("extra")


def _narrow_layer(header, arrays):
    arrays["first"], arrays["second"] = arrays["first"][:, 1:], arrays["second"][1:]


def _repeated_name(header, arrays):
    header["inputs"]["features"][1] = header["inputs"]["features"][0]


def _no_choices(header, arrays):
    del header["outputs"]["plain"]
    arrays["plain"] = arrays["plain"][:, :0]


@pytest.mark.parametrize("edit", [_extra_layer, _narrow_layer, _repeated_name, _no_choices])
def test_a_network_that_cannot_be_matched_is_refused(stored, tmp_path, edit):
    with pytest.raises(InputError, match="damaged"):
        load_bot(edited(stored, tmp_path, edit), "tiny")


def test_a_bot_that_needs_a_later_feature_is_refused_by_its_name(stored, tmp_path):
    def later(header, arrays):
        header["inputs"]["features"][0] = "fire.nearest"

    with pytest.raises(InputError, match="uses fire.nearest.*Upgrade"):
        load_bot(edited(stored, tmp_path, later), "tiny")


def test_version_2_opens_and_plays():
    bot = load_bot(FIXTURES / "learned-v2.bot", "tiny")
    assert np.mean([one.winner == 0 for one in simulate("tiny", bot, "random", 30)]) > 0.8


@pytest.mark.slow
def test_the_manuals_new_feature_is_one_edit_and_stored_bots_play_on(tmp_path):
    manual = (ROOT / "docs" / "design.md").read_text(encoding="utf-8")
    (feature,) = [block.split("```")[0] for block in manual.split("```py\n") if block.startswith("@FEATURES")]
    copy = tmp_path / "fogstrike"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "tests", "runs", "site", "docs"))
    source = copy / "agents" / "learned" / "features.py"
    last = "put_features = "
    source.write_text(source.read_text(encoding="utf-8").replace(last, f"{feature}\n\n{last}"), "utf-8")
    code = (
        "from fogstrike.agents import LearnedBot; from fogstrike.envs import simulate; "
        f"print(LearnedBot.layout.features[-1], *(one.fingerprint for one in simulate('tiny', "
        f"*[{str(FIXTURES / 'learned-v1.bot')!r}] * 2, 3, seed=1)))"
    )
    added, *rounds = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert added not in LearnedBot.layout.features and rounds == played(FIXTURES / "learned-v1.bot")
