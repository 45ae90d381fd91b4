"""A figure: a measurement, the versions that it depends on, and the data file that holds its result."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
DATA, VERSIONS = FOLDER / "data", FOLDER / "versions.json"


def current_versions():
    """The version of each part of the product whose behaviour has one, such as "beliefs/tactical"."""
    return {part: entry["version"] for part, entry in json.loads(VERSIONS.read_text("utf-8")).items()}


@dataclass(frozen=True)
class Figure:
    """`measure(folder)` gives the result as JSON values, and may keep unfinished work in `folder`."""

    name: str
    depends: tuple[str, ...]  # parts; "tasks" stands for every "tasks/..."
    measure: Callable[[Path], dict]

    @property
    def path(self):
        return DATA / f"{self.name}.json"

    def versions(self):
        every = current_versions()
        return {
            part: version for part, version in every.items() if {part, part.split("/")[0]} & set(self.depends)
        }

    def record(self, folder):
        """Measure, and write the data file."""
        commit = subprocess.check_output(
            ["git", "rev-parse", "--short", "HEAD"], cwd=FOLDER, text=True
        ).strip()
        record = {"versions": self.versions(), "commit": commit, "result": self.measure(folder)}
        self.path.write_text(json.dumps(record, indent=1) + "\n", "utf-8")
