"""Other simulators, in an environment of their own, and the timing of ours in turn with them."""

import os
import subprocess
import sysconfig
import tarfile
import venv
from contextlib import contextmanager

import numpy as np
from figure import FOLDER

REQUIREMENTS = FOLDER / "requirements-speed.txt"
MAGENT, PUFFERLIB = REQUIREMENTS.read_text("utf-8").split()[0], "pufferlib==3.0.0"


def peer_programs(folder):
    """The folder of programs of an environment that holds what is no dependency of ours."""
    programs = folder / "peer-venv" / "bin"
    if not programs.exists():
        venv.create(programs.parent, with_pip=True)
    subprocess.run([programs / "python", "-m", "pip", "install", "--quiet", "-r", REQUIREMENTS], check=True)
    return programs


def build_pufferlib(folder, python):
    """Unpack it, and compile two games with its own options. Its setup.py would download from elsewhere."""
    source = folder / PUFFERLIB.replace("==", "-")
    if not source.exists():
        download = [python, "-m", "unearth", "--no-binary", PUFFERLIB, "--download", folder]
        subprocess.run(download, check=True, stdout=subprocess.DEVNULL)
        with tarfile.open(f"{source}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
    numpy = subprocess.check_output([python, "-c", "import numpy; print(numpy.get_include())"], text=True)
    raylib = source / "raylib-5.5_linux_amd64"
    includes = [f"-I{one}" for one in (sysconfig.get_path("include"), numpy.strip(), raylib / "include")]
    for game in ("breakout", "moba"):
        binding = source / "pufferlib" / "ocean" / game / "binding.c"
        options = ["-shared", "-fPIC", "-w", "-O2", "-flto", "-fwrapv", "-DNDEBUG", "-DPLATFORM_DESKTOP"]
        files = [binding, raylib / "lib" / "libraylib.a", "-o", binding.with_suffix(".so")]
        subprocess.run(["gcc", *options, *includes, *files], check=True)
    return source


@contextmanager
def peer(python, pufferlib, game, size):
    """Yields a function that times one of the games of speed_peer.py for a second."""
    words, pipe = [python, FOLDER / "speed_peer.py", game, str(size)], subprocess.PIPE
    (work := pufferlib.parent / "peer").mkdir(exist_ok=True)  # where it links to its maps
    settings = os.environ | {"PYTHONPATH": str(pufferlib), "PYTHONSAFEPATH": "1"}
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True, cwd=work, env=settings) as process:

        def rate():
            print(file=process.stdin, flush=True)
            return next(float(line.split()[1]) for line in process.stdout if line.startswith("rate "))

        yield rate


def in_turns(references, contenders, turns):
    """Each contender's rate, and its ratios to the references' in the same turn. A first turn warms up."""
    every = (*references, *contenders.values())
    rates = np.array([[rate() for rate in every] for _ in range(turns + 1)])[1:].T
    theirs, ours = np.split(rates, [len(references)])
    return {
        name: {"rate": np.median(own), "ratios": np.percentile(own / theirs, [0, 50, 100], axis=1).T}
        for name, own in zip(contenders, ours, strict=True)
    }
