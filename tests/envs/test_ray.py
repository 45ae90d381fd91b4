"""Work on a local Ray instance, which listens on loopback alone and reports to nobody."""

import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fogstrike.cli import main
from fogstrike.envs import simulate
from fogstrike.rounds import read_rounds

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs Ray: install the `ray` extra"),
]
HOLD_CLUSTER = """
import sys, ray
settings = {"num_cpus": 2, "object_store_memory": 2**28, "log_to_driver": False}
context = ray.init("local", include_dashboard=False, **settings)
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""


@pytest.fixture(scope="module")
def on_ray(tmp_path_factory):
    """Runs Python with the cluster's address as its last argument, and returns what it prints."""
    home = tmp_path_factory.mktemp("home")
    # Without this file, Ray asks the cloud providers' metadata addresses where it is, statistics or not.
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # the second: loopback
    options = {"env": os.environ | quiet | {"HOME": str(home)}, "text": True, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD_CLUSTER], stdin=subprocess.PIPE, **options) as cluster:
        address = next((line.strip() for line in cluster.stdout if re.fullmatch(r"\S+:\d+\n", line)), "")
        assert address.startswith("127.0.0.1:")

        def run(*arguments):
            command = [sys.executable, *map(str, arguments), address]
            return subprocess.run(command, check=True, timeout=900, **options).stdout

        yield run
        cluster.communicate()


def here_and_there(on_ray, capsys, folder, command):
    """The JSON that a command prints here and on Ray. It writes to `here` and `there` in `folder`."""
    assert main([*map(str, command), "--json", "-o", str(folder / "here")]) == 0
    there = on_ray("-m", "fogstrike.cli", *command, "--json", "-o", folder / "there", "--ray")
    return json.loads(capsys.readouterr().out), json.loads(there)


def test_simulate_gives_the_local_rounds(on_ray, capsys, tmp_path):
    command = ["simulate", "--map", "tiny", "--ct", "hunter(belief=pf)", "--count", 210, "--seed", 3]
    here, there = here_and_there(on_ray, capsys, tmp_path, command)
    assert here == there
    here, there = (read_rounds(next(tmp_path.glob(f"{name}*"))) for name in ("here", "there"))
    assert len(here) == 210
    assert [(one.match, one.fingerprint) for one in here] == [(one.match, one.fingerprint) for one in there]


def test_the_sweep_gives_the_local_scores(on_ray, capsys, tmp_path):
    for seed, name in enumerate(("train", "test")):
        simulate("tiny", count=8, seed=seed).save(tmp_path / f"{name}.parquet")
    command = ["belief", "sweep", "--map", "tiny", "--grids", 300, "--particles", 20, "--workers", 1]
    command += ["--train", tmp_path / "train.parquet", "--test", tmp_path / "test.parquet"]
    here, there = here_and_there(on_ray, capsys, tmp_path, command)
    assert here["configurations"] and here == there


def test_the_rllib_example_trains(on_ray):
    out = on_ray(Path(__file__).parents[2] / "examples" / "rllib_training.py", 2)
    assert len(re.findall(r"iteration \d: t earns -?\d\.\d+, ct -?\d", out)) == 2
