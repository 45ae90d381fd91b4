"""Work on a local Ray instance, which listens on loopback alone and reports to nobody."""

import importlib.util
import json
import os
import re
import socket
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
ROOT = Path(__file__).parents[2]
# Every Python process of the tests loads this. It notes, and stops, whatever is bound for another machine.
GUARD = """
import os, socket, sys

def guard(event, arguments):
    if event == "socket.getaddrinfo" or (event == "socket.connect" and isinstance(arguments[1], tuple)):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host not in (None, "localhost", "127.0.0.1", "::1", socket.gethostname()):
            with open(os.path.join(os.path.dirname(__file__), "attempts"), "a") as attempts:
                print(host, file=attempts)
            raise OSError("stopped by the tests")

sys.addaudithook(guard)
"""


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """Options for processes that have a home of their own and can reach nothing, and the file of attempts."""
    home = tmp_path_factory.mktemp("guard")
    (home / "sitecustomize.py").write_text(GUARD)
    (home / "attempts").touch()
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    env |= {"PYTHONPATH": str(home), "PATH": f"{Path(sys.executable).parent}:{env['PATH']}"}
    probe = (
        "import sys; sys.audit('socket.getaddrinfo', 'example.invalid')"  # an event alone, with no look-up
    )
    assert subprocess.run([sys.executable, "-c", probe], env=env, capture_output=True).returncode
    assert (home / "attempts").read_text() == "example.invalid\n"
    (home / "attempts").write_text("")
    return env, home / "attempts"


def python(env, *arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=env, check=True, timeout=900, text=True, stdout=subprocess.PIPE).stdout


def test_a_local_ray_sends_nothing_and_leaves_the_home_folder_alone(guarded, tmp_path):
    env, attempts = guarded
    command = ["-m", "fogstrike.cli", "simulate", "--map", "tiny", "--count", 210, "--json"]
    env = env | {"HOME": str(tmp_path)}
    assert python(env, *command, "--ray", "local") == python(env, *command)
    assert attempts.read_text() == "" and not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def on_ray(guarded, tmp_path_factory):
    """Starts Ray as the manual says. Gives a function that runs Python with its address last."""
    env, attempts = guarded
    env = env | {
        "HOME": str(tmp_path_factory.mktemp("home")),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }  # loopback
    manual = (ROOT / "docs" / "rl.md").read_text(encoding="utf-8")
    *before, start = re.search(r"```sh\n(touch .*?ray start[^\n]*)", manual, re.DOTALL)[1].splitlines()
    subprocess.run("\n".join(before), shell=True, env=env, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    small = f"--block --port {port} --num-cpus 2 --object-store-memory {2**28} --include-dashboard false"
    options = {"env": env | {"PYTHONUNBUFFERED": "1"}, "text": True, "stdout": subprocess.PIPE}
    with subprocess.Popen(f"exec env {start} {small}", shell=True, **options) as cluster:
        try:
            assert any("Ray runtime started" in line for line in cluster.stdout)
            yield lambda *arguments: python(env, *arguments, f"127.0.0.1:{port}")
        finally:
            cluster.terminate()
            cluster.communicate()
    assert attempts.read_text() == ""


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


def test_the_baselines_give_the_local_figures(on_ray, capsys, tmp_path):
    command = ["baselines", "--tasks", "duel-v1", "--samples", 1024, "--count", 20, "--seeds", 2]
    here, there = here_and_there(on_ray, capsys, tmp_path, [*command, "--workers", 1])
    assert all(one["rows"][-1].pop("seconds") > 0 for one in (here, there))  # the time that training took
    assert here["rows"][-1]["curve"] and here == there


def test_the_rllib_example_learns(on_ray):
    out = on_ray(ROOT / "examples" / "rllib_training.py", 12)
    before, after = map(int, re.findall(r"(?:before|after): won (\d+) of 100", out))
    assert before < 35 and after > 65
