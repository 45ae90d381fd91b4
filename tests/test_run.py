"""The `run` script, as each system sees it. Its programs are stubs, so nothing is installed or fetched."""

import os
import runpy
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[1]
CPU_INDEX = "https://download.pytorch.org/whl/cpu"


class Machine:
    """Stands in for Python, venv and pip. `offers` maps an index, or None for the usual one, to its torch."""

    def __init__(self, folder, system, offers):
        self.script = runpy.run_path(str(ROOT / "run"))["main"].__globals__
        self.script.update(ROOT=folder, VENV=folder / ".venv", SYSTEM=system)
        self.release = self.script["TORCH"]
        self.offers = {index: self.release + build for index, build in offers.items()}
        self.torch, self.commands, self.indexes, self.project_installs = "", [], [], True
        self.complaint = ""

    def __call__(self, *arguments):
        self.commands.clear()
        with pytest.raises(SystemExit) as stop:
            self.script["main"](list(arguments))
            raise SystemExit(0)
        return stop.value.code

    def run(self, command, **options):
        self.commands.append(list(command))
        status = 0
        if command[1:3] == ("-m", "venv"):
            pip = Path(self.script["program"]("pip"))
            pip.parent.mkdir(parents=True)
            pip.touch()
        elif "--editable" in command:
            assert f"torch==={self.torch}" in command
            status = not self.project_installs
        elif "install" in command:
            index = command[command.index("--index-url") + 1] if "--index-url" in command else None
            self.indexes.append(index)
            wanted = next(word for word in command if word.startswith("torch"))
            offer = self.offers.get(index, "none")
            status = wanted not in (f"torch=={offer}", f"torch==={offer}", f"torch=={offer.split('+')[0]}")
            if status:
                return SimpleNamespace(returncode=1, stdout=self.complaint)
            self.torch = offer
        return SimpleNamespace(returncode=int(status), stdout=self.torch)

    def execv(self, path, command):
        raise SystemExit(self.run(command).returncode)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text("[project]")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {})

    def make(system, offers):
        made = Machine(tmp_path, system, offers)
        monkeypatch.setattr(subprocess, "run", made.run)
        monkeypatch.setattr(os, "execv", made.execv)
        return made

    handler = signal.getsignal(signal.SIGINT)
    yield make
    signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize(
    ("system", "place"), [("linux", "bin/{}"), ("darwin", "bin/{}"), ("win32", "Scripts/{}.exe")]
)
def test_each_system_sets_up_once_and_finds_its_programs(machine, tmp_path, system, place):
    run = machine(system, {None: "", CPU_INDEX: "+cpu"})
    assert run("train", "--out", "a b") == 0
    assert run.indexes == ([None, CPU_INDEX] if system == "linux" else [None])
    assert run.torch.endswith("+cpu") == (system == "linux")

    assert run("train", "--out", "a b") == 0
    assert run.commands == [[str(tmp_path / ".venv" / place.format("fogstrike")), "train", "--out", "a b"]]

    assert run("test", "-m", "slow") == 0
    assert f"{tmp_path}[test]" in run.commands[-2]
    assert run.commands[-1][0] == str(tmp_path / ".venv" / place.format("pytest"))
    assert run.commands[-1][-2:] == ["-m", "slow"]


def test_docs_sets_up_its_extra_and_builds_in_the_checkout(machine, tmp_path, monkeypatch):
    run = machine("linux", {None: "+cpu"})
    monkeypatch.chdir(tmp_path.parent)
    assert run("docs", "--quiet") == 0
    assert f"{tmp_path}[docs]" in run.commands[-2]
    assert run.commands[-1] == [str(tmp_path / ".venv" / "bin" / "mkdocs"), "build", "--quiet"]
    assert Path.cwd() == tmp_path


def test_a_cpu_build_on_offer_needs_no_other_index(machine):
    run = machine("linux", {None: "+cpu"})
    assert run("setup") == 0
    assert run.indexes == [None]


def test_without_a_cpu_build_linux_stops_and_takes_no_other(machine):
    run = machine("linux", {None: ""})
    assert "FOGSTRIKE_TORCH" in run("train")
    assert not run.torch
    assert not any("--editable" in command for command in run.commands)


def test_a_chosen_build_replaces_the_cpu_build_and_stays(machine):
    run = machine("linux", {None: "", CPU_INDEX: "+cpu", "file:///mirror": "+cu130"})
    run("setup")
    for choice, build in [("gpu", ""), ("file:///mirror", "+cu130"), ("", "+cu130")]:
        os.environ["FOGSTRIKE_TORCH"] = choice
        assert run("setup", "test,ray") == run("setup") == 0
        assert run.torch == run.release + build
    assert run.indexes == [None, CPU_INDEX, None, "file:///mirror"]


@pytest.mark.parametrize(("system", "choice"), [("linux", "cuda"), ("win32", "gpu")])
def test_a_choice_that_cannot_be_met_is_refused_at_once(machine, system, choice):
    run = machine(system, {None: ""})
    os.environ["FOGSTRIKE_TORCH"] = choice
    assert choice in run("setup")
    assert not run.commands


def test_a_failed_or_outdated_set_up_is_done_again(machine, tmp_path):
    run = machine("linux", {None: "+cpu"})
    run.project_installs = False
    assert "failed" in run("setup")
    run.project_installs = True
    for text in ("[project]", "[project] # changed"):
        (tmp_path / "pyproject.toml").write_text(text)
        assert run("setup") == 0
        assert "--editable" in run.commands[-1]
    assert run.indexes == [None]


@pytest.mark.parametrize(
    ("complaint", "cause"),
    [
        ("ERROR: No matching distribution found for torch", "no wheel for Python"),
        ("WARNING: Retrying (Retry(total=0))\nERROR: No matching distribution found", "Check the connection"),
        ("OSError: No space left on device", "pip says why"),
    ],
)
def test_a_failure_to_get_torch_is_given_its_own_cause(machine, complaint, cause):
    run = machine("darwin", {})
    run.complaint = complaint
    said = run("setup")
    assert cause in said and complaint in said and ("connection" in said) == ("connection" in cause)
