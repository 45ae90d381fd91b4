"""A command with empty caches, beside the same command of another commit. Run it on an idle machine.

python benchmarks/first_start.py cc897d5 simulate --map dust2.map --t hunter --ct scripted --count 20
python benchmarks/first_start.py cc897d5 train --dataset dust2

Give paths whole, since each runs in a folder of its own.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def measure(commit, arguments):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "fogstrike"
        source.mkdir()
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=source, check=True)
        environment = {**os.environ, "PYTHONPATH": folder, "FOGSTRIKE_CACHE": f"{folder}/cache"}
        environment.pop("NUMBA_CACHE_DIR", None)
        command = [sys.executable, "-u", "-m", "fogstrike.cli", *arguments]
        times, lines = [time.monotonic()], []
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=-1, stderr=-2, text=True) as run:
            for line in run.stdout:
                times.append(time.monotonic())
                lines.append(line)
        times.append(time.monotonic())
    silence = max(after - before for before, after in zip(times, times[1:], strict=False))
    print(*lines[-16:], f"{commit}: {times[-1] - times[0]:.0f} s, silent for {silence:.1f} s at most", sep="")
    return times[-1] - times[0]


if __name__ == "__main__":
    ours, theirs = (measure(commit, sys.argv[2:]) for commit in ("HEAD", sys.argv[1]))
    print(f"Ratio: {ours / theirs:.2f}")
