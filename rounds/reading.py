"""`read_rounds`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._base.errors import InputError
from .types import Round, Rounds


def read_rounds(source: Any) -> Rounds:
    """Read logs, a folder of them, or a stored file."""
    from .cs2df import read_archive
    from .draft import Draft
    from .matches import join_parts
    from .repair import finish
    from .storage import open_parquet, read_stored

    if isinstance(source, Rounds):
        return source
    if isinstance(source, Round):
        return Rounds([source])
    if isinstance(source, list | tuple):
        return Rounds(one for part in source for one in read_rounds(part))
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file() and path.suffix != ".zip":
        return Rounds(read_stored(open_parquet(path)))
    files = sorted(path.rglob("*.zip")) if path.is_dir() else [path]
    found = [finish(d) for file in files for d in read_archive(file) if isinstance(d, Draft)]
    return Rounds(join_parts(found)[0])
