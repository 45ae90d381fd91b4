"""Hashes that tell whether something cached was made by this code, from these files."""

from __future__ import annotations

import hashlib
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[1]
_LAYERS = (
    "_base",
    "rounds",
    "maps",
    "senses",
    "predictors",
    "games",
    "agents",
    "envs",
    "evaluation",
    "training",
)


@cache
def code_digest(through: str) -> str:
    """Hash the source of the folder `through`, and of all the folders that it builds on."""
    digest = hashlib.sha256()
    for layer in _LAYERS[: _LAYERS.index(through) + 1]:
        for module in sorted((_ROOT / layer).rglob("*.py")):
            digest.update(module.read_bytes())
    return digest.hexdigest()[:16]


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file, in hexadecimal."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
