"""`fogstrike dataset`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from .._outputs import MAP, ROUNDS, check_outputs
from .._shared import JsonFlag, emit, output


def register(app: typer.Typer) -> None:
    app.command("dataset")(dataset_command)


def dataset_command(
    name: Annotated[str, typer.Argument(help="dust2, mirage or nuke.")],
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", help="A folder for NAME.map, train.parquet and test.parquet."),
    ] = None,
    only_list: Annotated[
        bool, typer.Option("--list", help="List each file's address and place, and download nothing.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Fetch public professional matches, and build the map and splits that `train --dataset` uses."""
    from ...maps import datasets

    screen = output(as_json)
    result: dict[str, Any] = {"name": name.lower(), "credit": datasets.CREDIT}
    if only_list:
        result["files"] = []
        for source in datasets.source_files(name):
            found = datasets.find_file(source)
            path = found or datasets.download_folder() / source.file
            result["files"].append({**source._asdict(), "path": path, "present": found is not None})
            screen.print(f"{'present' if found else 'missing'}  {source.url}  {path}")
    else:
        files = {"map": f"{name.lower()}.map", "train": "train.parquet", "test": "test.parquet"}
        if out is not None:
            check_outputs(*((out / file, MAP if key == "map" else ROUNDS) for key, file in files.items()))
        game_map, train, test = datasets.load_dataset(name)
        result |= {"map_hash": game_map.hash, "cells": game_map.n_cells}
        screen.print(f"map: {game_map.name}, {game_map.n_cells} cells")
        for split, rounds in (("train", train), ("test", test)):
            result |= {f"{split}_rounds": len(rounds), f"{split}_matches": len(rounds.matches)}
            screen.print(f"{split}: {len(rounds)} rounds in {len(rounds.matches)} matches")
        if out is None:
            screen.print(
                "The files and the map are cached. Give -o to write the map and the splits to a folder."
            )
        else:
            for (key, file), save in zip(files.items(), (game_map.save, train.save, test.save), strict=True):
                save(out / file)
                result[key] = out / file
                screen.print(f"Wrote {out / file}")
    screen.print(datasets.CREDIT)
    emit(result, as_json)
