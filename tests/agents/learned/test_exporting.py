"""The ONNX graph, run by onnxruntime, against the bot's own play."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest

from fogstrike._base.streams import uniform
from fogstrike.agents import LearnedBot, export_bot, load_bot
from fogstrike.cli import main
from fogstrike.envs import defuse_v0
from fogstrike.games import ACTION_PARTS
from fogstrike.rounds import InputError


def check_same_choices(bot, game_map, path):
    """With the same random numbers, it draws every part of every action as the bot did."""
    onnx.checker.check_model(path, full_check=True)
    session, layout = onnxruntime.InferenceSession(path), bot.layout
    facts = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    assert facts["features"] == list(layout.features) and facts["map"]["hash"] == game_map.hash
    env = defuse_v0.batch_env(1, game_map, bot.belief, bots={"ct": "scripted"})
    player, (observations, _), same = bot.player(game_map), env.reset(seed=0), []
    player(observations[:, :5])
    for _ in range(300):
        stream, actions = player.policy.stream.copy(), np.zeros((1, 10, 7), int)
        actions[:, :5] = player(observations[:, :5], [False])
        values, fields = (part[0].astype("f4") for part in player.policy.inputs)
        inputs = {
            name: values[:, layout.blocks[name.removeprefix("chosen_")]]
            for name in ("features", "offers", "chosen_speed", "cues")
        }
        inputs["move_fields"], inputs["turn_fields"] = np.split(fields, [len(facts["move_fields"])], axis=1)
        probabilities = dict(zip(ACTION_PARTS, session.run(list(ACTION_PARTS), inputs), strict=True))
        for mate in np.flatnonzero(observations[0, :5, 0]):
            taken = dict(zip(ACTION_PARTS, actions[0, mate], strict=True))
            for name in sum(facts["order"], []):
                assert probabilities[name].shape[1] == len(facts["actions"][name])
                if name != "direction" or taken["speed"]:
                    same.append(
                        np.searchsorted(probabilities[name][mate].cumsum(), uniform(stream, 0)) == taken[name]
                    )
        observations = env.step(actions)[0]
    assert len(same) > 3000 and np.mean(same) > 0.9995


def test_an_exported_bot_chooses_as_it_does_here(tmp_path, capfd):
    bot, rng = LearnedBot("default", 24), np.random.default_rng(0)
    bot.set_weights(
        {
            name: one + rng.normal(0, 0.4 if name == "places" else 0.1, one.shape)
            for name, one in bot.weights._asdict().items()
        }
    )
    bot.save(tmp_path / "bot")
    assert (
        main(["bot", "export", tmp_path / "bot", "--map", "default", "-o", tmp_path / "bot.onnx", "--json"])
        == 0
    )
    said, written = capfd.readouterr(), (tmp_path / "bot.onnx").read_bytes()
    assert json.loads(said.out)["bytes"] == len(written) and "torch" not in said.err
    assert b".py" not in written and onnx.load_from_string(written).ir_version == 8  # as older runtimes need
    check_same_choices(bot, defuse_v0.batch_env(1, "default").game_map, tmp_path / "bot.onnx")


def test_a_shipped_one_does(dust2, tmp_path):
    export_bot("humanlike", dust2, tmp_path / "bot.onnx")
    check_same_choices(load_bot("humanlike", dust2), dust2, tmp_path / "bot.onnx")


def test_a_users_own_network_is_sent_to_its_own_library(tmp_path):
    class Network:
        def predict(self, observation):
            return observation, None

    with pytest.raises(InputError, match="is your own code"):
        export_bot(Network(), "tiny", tmp_path / "bot.onnx")


@pytest.mark.parametrize(
    ("bot", "game_map", "out", "message"),
    [
        ("scripted", "tiny", "bot.onnx", "written rules"),
        ("{}(skill=0.5)", "tiny", "bot.onnx", "Leave it out"),
        ("{}", "default", "bot.onnx", "was made on the map"),
        ("{}", "tiny", "bot.json", "End its name in .onnx"),
    ],
)
def test_what_cannot_be_exported_is_refused(tmp_path, capsys, bot, game_map, out, message):
    LearnedBot("tiny", 8).save(tmp_path / "bot")
    assert main(["bot", "export", bot.format(tmp_path / "bot"), "--map", game_map, "-o", tmp_path / out]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / out).exists()
