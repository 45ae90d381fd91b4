"""A figure: a measurement, the versions that it depends on, and the data file that holds its result."""

import ast
import hashlib
import inspect
import json
import platform
import re
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from joblib import cpu_count

FOLDER = Path(__file__).parent
DATA, VERSIONS = FOLDER / "data", FOLDER / "versions.json"
CONDITIONS = "conditions.json"  # in DATA: the hardware and the settings that each figure was measured with
MAPS = ("dust2", "mirage", "nuke")
LOGS = ("rounds/reading", "maps/building")  # the parts that a data set depends on


def read_json(path):
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def write_json(path, values):
    path.write_text(json.dumps(values, indent=1, default=lambda array: array.tolist()) + "\n", "utf-8")


def digest(values):
    return hashlib.sha256(json.dumps(values, default=lambda _: None).encode()).hexdigest()[:12]


def current_versions():
    """The version of each part of the product whose behaviour has one, such as "beliefs/tactical"."""
    return {part: entry["version"] for part, entry in read_json(VERSIONS).items()}


def current_commit():
    return subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=FOLDER, text=True).strip()


def hardware():
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    return f"{cpu_count()} cores of {named[1] if named else platform.processor() or platform.machine()}"


@dataclass(frozen=True)
class Figure:
    """One measurement, and how the manual shows it.

    Attributes:
        name: of the figure and its data file.
        depends: the parts in versions.json that could change its result. "tasks" stands for every task.
        measure: gives the result as JSON values, and may keep unfinished work in the folder that it is given.
        blocks: functions from the result to Markdown, by the name of the marker in docs/results.md.
        headlines: from the result to rows of the README's table.
        charts: functions from the result to a matplotlib figure, by the file's name in docs/.
        alone: whether it needs every core, because it is timed or has workers of its own.
    """

    name: str
    depends: tuple[str, ...]
    measure: Callable[[Path], dict]
    blocks: Mapping[str, Callable[[dict], str]] = field(default_factory=dict)
    headlines: Callable[[dict], list] = lambda result: []
    charts: Mapping[str, Callable] = field(default_factory=dict)
    alone: bool = False

    @property
    def path(self):
        return DATA / f"{self.name}.json"

    def versions(self):
        every = current_versions()
        return {
            part: version for part, version in every.items() if {part, part.split("/")[0]} & set(self.depends)
        }

    def settings(self):
        """A hash of the literals in `measure` and of the constants that it names, but not of its comments."""
        (function,) = ast.parse(inspect.getsource(self.measure).strip()).body
        function.body = function.body[bool(ast.get_docstring(function)) :]
        values = [
            node.value if isinstance(node, ast.Constant) else self.measure.__globals__[node.id]
            for node in ast.walk(function)
            if isinstance(node, ast.Constant) or (isinstance(node, ast.Name) and node.id.isupper())
        ]
        return digest([value for value in values if value != ""])  # Python 3.12 finds more in f-strings

    def stored(self):
        """Its "versions", "commit", "result", "hardware" and "settings"; none if it was never measured."""
        record, conditions = read_json(self.path), read_json(DATA / CONDITIONS).get(self.name)
        return record | conditions if record and conditions else {}

    def why_stale(self):
        """Why it has to be measured, or None."""
        if not (stored := self.stored()):
            return "it is missing"
        if changed := {part for part, _ in stored["versions"].items() ^ self.versions().items()}:
            return f"{', '.join(sorted(changed))} changed"
        return "its settings changed" if stored["settings"] != self.settings() else None

    def record(self, folder):
        """Measure, and write the data file."""
        conditions = {self.name: {"hardware": hardware(), "settings": self.settings()}}
        record = {"versions": self.versions(), "commit": current_commit(), "result": self.measure(folder)}
        with FileLock(folder / "recording.lock"):  # another figure may end at the same time
            write_json(self.path, record)
            write_json(DATA / CONDITIONS, dict(sorted((read_json(DATA / CONDITIONS) | conditions).items())))
