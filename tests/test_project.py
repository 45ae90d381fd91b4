"""The layout, the public names and the packaging."""

import ast
import importlib
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
FOLDERS = [path.parent.name for path in ROOT.glob("*/__init__.py")]
SOURCE = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")]


def test_the_public_names_are_those_that_the_manual_lists():
    manual = (ROOT / "docs" / "design.md").read_text(encoding="utf-8")
    listed = {
        folder: set(re.findall(r"`(\w+)`", names))
        for folder, names in re.findall(r"^\| `fogstrike\.(\w+)` \| (.*) \|$", manual, re.MULTILINE)
    }
    modules = {folder: importlib.import_module(f"fogstrike.{folder}") for folder in FOLDERS}
    modules = {folder: module for folder, module in modules.items() if hasattr(module, "__all__")}
    assert listed == {folder: set(module.__all__) for folder, module in modules.items()}
    assert all(hasattr(module, name) for module in modules.values() for name in module.__all__)


def test_the_changelog_and_the_citation_have_the_packages_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    releases = re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert releases[0] == version and len(set(releases)) == len(releases)
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")


def test_every_folder_is_packaged():
    found = {".".join(("fogstrike", *path.parent.relative_to(ROOT).parts)) for path in SOURCE}
    assert sorted(PACKAGES) == sorted({"fogstrike", *found})


@pytest.mark.slow
def test_the_wheel_holds_the_source_tree_and_runs_elsewhere(tmp_path):
    source, ignore = tmp_path / "source", shutil.ignore_patterns("__pycache__")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=ignore)
    for name in ("__init__.py", "train.py", "py.typed"):
        shutil.copy(ROOT / name, source)
    wanted = {
        f"fogstrike/{path.relative_to(source).as_posix()}" for path in source.rglob("*") if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted
        wheel.extractall(tmp_path / "site")
    check = "import fogstrike.maps as maps; print(maps.__file__, maps.load_map('tiny').site_names)"
    shown = subprocess.check_output([sys.executable, "-c", check], cwd=tmp_path / "site", text=True)
    assert str(tmp_path / "site") in shown
    assert "('A', 'B')" in shown


def test_every_library_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [one for name, own in project["optional-dependencies"].items() if name != "test" for one in own]
    declared = {re.match(r"[\w-]+", one)[0] for one in project["dependencies"] + extras}
    imported = set()
    for node in (node for path in SOURCE for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
            imported.add(getattr(node, "module", node.names[0].name).partition(".")[0])
    owners = packages_distributions()
    needed = {
        owners.get(name, [name])[0].lower().replace("_", "-") for name in imported - sys.stdlib_module_names
    }
    assert "torch" in needed and needed <= declared
