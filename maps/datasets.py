"""Public professional matches by name: downloaded, checked, split, and with their map built."""

from __future__ import annotations

import csv
import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .._base.digests import code_digest, file_digest
from .._base.errors import InputError
from .._base.folders import cache_folder
from .._base.progress import progress
from ..rounds import Rounds, read_rounds
from .building.builder import build_map
from .game_map import GameMap
from .loading import load_map

DATASETS = ("dust2", "mirage", "nuke")
CREDIT = (
    "Public professional Counter-Strike 2 matches, as exported by the rival-rating project (Xinyu Du, MIT "
    "licence); nav meshes from cs2-demo-analysis-kit (Starfie1d, MIT licence), derived from Valve's maps."
)
SOURCES = Path(__file__).with_name("sources.tsv")
_TIMEOUT_SECONDS = 30
_RETRIES = 3  # pooch waits 1, 2 and 3 s before them


class Dataset(NamedTuple):
    """Public matches, split by their date.

    Attributes:
        map: built from the nav mesh and the training rounds.
        train, test: the rounds of the earlier matches, and of the later ones.
    """

    map: GameMap
    train: Rounds
    test: Rounds


class SourceFile(NamedTuple):
    """One file of a data set: its path inside the data folder, its SHA-256 and its address."""

    file: str
    sha256: str
    url: str


def load_dataset(name: str) -> Dataset:
    """Load the map, training rounds and test rounds of the data set `name`: "dust2", "mirage" or "nuke".

    Each file is looked for in the folder that `FOGSTRIKE_DATA` names, then in the cache, and otherwise
    downloaded to the cache. Every file's hash is checked. The map is built once and cached.
    """
    sources = source_files(name)
    paths = fetch(sources)
    train, test = ([path for path in paths if path.parent.name == split] for split in ("train", "test"))
    (mesh,) = (path for path in paths if path not in (*train, *test))
    train_rounds = read_rounds(train)
    return Dataset(_cached_map(name, mesh, train_rounds), train_rounds, read_rounds(test))


def training_rounds(name: str) -> Rounds:
    """Load a data set's training rounds, without fetching its other files or building its map."""
    return read_rounds(fetch([one for one in source_files(name) if Path(one.file).parent.name == "train"]))


def source_files(name: str) -> list[SourceFile]:
    """Return the files of a data set, by path."""
    if name.lower() not in DATASETS:
        raise InputError(f"{name!r} is not a data set. Choose one of {', '.join(DATASETS)}.")
    with open(SOURCES, encoding="utf-8", newline="") as table:
        rows = [SourceFile(**row) for row in csv.DictReader(table, delimiter="\t")]
    return sorted(row for row in rows if row.file.startswith(f"{name.lower()}/"))


def download_folder() -> Path:
    """Return where downloads are kept."""
    return cache_folder() / "data"


def find_file(source: SourceFile) -> Path | None:
    """Find a good copy of the file on this machine. A bad one in the user's own folder is an error."""
    if folder := os.environ.get("FOGSTRIKE_DATA"):
        path = Path(folder).expanduser() / source.file
        if path.is_file():
            if file_digest(path) != source.sha256:
                raise InputError(
                    f"{path} is not the published file: its SHA-256 differs. Delete it to have it "
                    f"downloaded, or replace it with {source.url}"
                )
            return path
    path = download_folder() / source.file
    return path if path.is_file() and file_digest(path) == source.sha256 else None


def fetch(sources: Sequence[SourceFile]) -> list[Path]:
    """Return the path of each file, downloading those that are not here."""
    found = {source: find_file(source) for source in sources}
    lacking = [source for source, path in found.items() if path is None]
    for done, source in enumerate(progress(lacking, "Downloading matches")):
        _download(source, others=len(lacking) - done - 1)
    return [path or download_folder() / source.file for source, path in found.items()]


def _download(source: SourceFile, others: int) -> None:
    import pooch
    import requests

    target = download_folder() / source.file
    target.parent.mkdir(parents=True, exist_ok=True)
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")
    try:
        pooch.Pooch(
            target.parent,
            base_url="",
            registry={target.name: f"sha256:{source.sha256}"},
            urls={target.name: source.url},
            retry_if_failed=_RETRIES,
        ).fetch(target.name, downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS))
        return
    except requests.HTTPError as error:
        cause = f"the server answered {error.response.status_code if error.response is not None else 'badly'}"
    except requests.exceptions.ChunkedEncodingError:
        cause = "the reply was cut short"
    except requests.RequestException:
        cause = "the server cannot be reached"
    except ValueError:
        cause = "the reply is not the published file (its SHA-256 differs)"
    finally:
        logger.setLevel(level)
    listing = f"`fogstrike dataset {source.file.split('/')[0]} --list`"
    raise InputError(
        f"Could not download {source.file}: {cause}. Try again, or fetch {source.url} and save it as "
        f"{target}, or as {source.file} in a folder that FOGSTRIKE_DATA names."
        + (f" {others} more files are needed: {listing} lists them." if others else "")
    )


def map_path(name: str) -> Path:
    """Return where the built map is cached.

    The name changes with the files and with the code that builds it.
    """
    digest = hashlib.sha256(
        "".join([code_digest("maps"), *(one.sha256 for one in source_files(name))]).encode()
    )
    return cache_folder() / "maps" / f"{name.lower()}-{digest.hexdigest()[:16]}.map"


def _cached_map(name: str, mesh: Path, train: Rounds) -> GameMap:
    path = map_path(name)
    with suppress(InputError, OSError):
        return load_map(path)
    game_map = build_map(nav=mesh, rounds=train)
    with suppress(InputError, OSError):  # a read-only cache only costs time
        game_map.save(path)
        for stale in set(path.parent.glob(f"{name.lower()}-*.map")) - {path}:
            stale.unlink()
    return game_map
