"""What an import kept and dropped, and why."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..draft import Dropped
from ..sequence import Rounds


@dataclass
class FileReport:
    """One file. `error` names it and says why it was skipped."""

    path: str
    format: str = ""
    kept: int = 0
    dropped: list[Dropped] = field(default_factory=list)
    repairs: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


@dataclass
class ImportReport:
    """The files of one import, in the order they were read."""

    files: list[FileReport] = field(default_factory=list)
    joined: dict[str, str] = field(default_factory=dict)  # a resumed recording's id -> its match's

    @property
    def reasons(self) -> Counter[str]:
        """How many rounds were dropped for each reason."""
        return Counter(one.reason for file in self.files for one in file.dropped)

    @property
    def repairs(self) -> Counter[str]:
        """How often each repair was made in the rounds that were kept."""
        return sum((file.repairs for file in self.files), Counter())

    def dropped_summary(self) -> str:
        """List the reasons for dropping rounds with their counts, the commonest first."""
        return "; ".join(f"{reason}: {count}" for reason, count in self.reasons.most_common())

    def warnings(self) -> Iterator[str]:
        """Return each skipped file, and each warning once, however many files it is about."""
        yield from (f"Skipped {file.error}" for file in self.files if file.error)
        paths: dict[str, list[str]] = {}
        for file in self.files:
            for text in file.warnings:
                paths.setdefault(text, []).append(file.path)
        for text, (first, *others) in paths.items():
            yield f"{first} and {len(others)} more: {text}" if others else f"{first}: {text}"

    def to_dict(self, rounds: Rounds) -> dict[str, Any]:
        """Return the report, with a description of the rounds that came of it, for JSON."""
        return {
            "rounds": len(rounds),
            "matches": len(rounds.matches),
            "source": rounds.source,
            "maps": dict(Counter(one.map_name for one in rounds)),
            "dropped": dict(self.reasons),
            "repairs": dict(self.repairs),
            "joined": self.joined,
            "skipped": [file.path for file in self.files if file.error],
            "warnings": list(self.warnings()),
            "files": [
                {
                    "path": file.path,
                    "format": file.format,
                    "kept": file.kept,
                    "dropped": [
                        {"match": one.match, "round": one.number, "reason": one.reason}
                        for one in file.dropped
                    ],
                    "error": file.error,
                }
                for file in self.files
            ],
        }
