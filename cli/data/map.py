"""`fogstrike map build` and `fogstrike map show`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..._base.errors import InputError
from .._outputs import MAP, SHEET, check_outputs
from .._shared import JsonFlag, emit, output

if TYPE_CHECKING:
    from ...maps import GameMap

RoundsOption = Annotated[
    list[Path] | None,
    typer.Option("--rounds", help="Logs, a folder of them, or stored rounds. May be repeated."),
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Build maps, and look at them.", no_args_is_help=True)
    group.command()(build)
    group.command()(show)
    app.add_typer(group, name="map")


def build(
    out: Annotated[Path, typer.Option("-o", "--out", help="Where to store the map.")],
    nav: Annotated[Path | None, typer.Option(help="A nav mesh: .nav of CS:GO or CS2, or JSON.")] = None,
    rounds: RoundsOption = None,
    plan: Annotated[Path | None, typer.Option(help="An image of white floor and black walls.")] = None,
    plan_scale: Annotated[float | None, typer.Option(help="World units to a pixel of the plan.")] = None,
    plan_origin: Annotated[str, typer.Option(metavar="X,Y", help="The plan's top left corner.")] = "0,0",
    drawing: Annotated[
        Path | None, typer.Option(help="A text drawing, in place of all other sources.")
    ] = None,
    triangles: Annotated[
        Path | None, typer.Option(help="The walls, for exact sight: .tri, .mesh, .obj or .stl.")
    ] = None,
    spawn: Annotated[
        list[str] | None, typer.Option(metavar="SIDE=X,Y[,Z]", help="Where t or ct start. May be repeated.")
    ] = None,
    site: Annotated[
        list[str] | None, typer.Option(metavar="NAME=X,Y[,Z]", help="A bomb site's middle. May be repeated.")
    ] = None,
    cell_size: Annotated[float, typer.Option(help="The side of a cell, in world units.")] = 64.0,
    name: Annotated[str | None, typer.Option(help="The map's name, if not that of its source.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Build a map from a nav mesh or a floor plan, improved by rounds, or from rounds alone."""
    from dataclasses import replace

    from ...maps import build_map
    from ...maps.loading import read_drawing

    check_outputs((out, MAP), reads=[nav, plan, drawing, triangles, *(rounds or ())])
    if drawing is None:
        game_map = build_map(
            nav,
            rounds or None,
            plan=plan,
            plan_scale=plan_scale,
            plan_origin=_point(plan_origin, "--plan-origin"),
            triangles=triangles,
            spawns=_named_points(spawn, "--spawn"),
            sites=_named_points(site, "--site"),
            cell_size=cell_size,
            name=name,
        )
    elif any((nav, rounds, plan, triangles, spawn, site, cell_size != 64.0)):
        raise InputError(
            f"{drawing}: a drawing holds its own walls, spawns, sites and cell size. Give it alone."
        )
    else:
        game_map = read_drawing(drawing)
        game_map = replace(game_map, name=name or game_map.name)
    game_map.save(out)
    _report(game_map, None, out, as_json)


def show(
    map_argument: Annotated[
        str | None, typer.Argument(metavar="MAP", help="A stored map, a drawing, or a bundled map's name.")
    ] = None,
    map_option: Annotated[str | None, typer.Option("--map", help="The same as MAP.")] = None,
    rounds: RoundsOption = None,
    seen_from: Annotated[
        str | None,
        typer.Option("--from", metavar="X,Y[,Z]", help="Draw what this point, or a named place, sees."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", help="A .png, .svg, .pdf or .html file; NAME-sheet.png by default."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Draw a map's floors, places, sites and sight, and report how well rounds fit it."""
    from ...maps import load_map
    from ...maps.building.fit import measure_fit
    from ...rounds import read_rounds
    from ...viewer.reports.map_sheet import save_map_sheet

    if map_argument and map_option:
        raise InputError("Give the map once: as MAP or with --map.")
    given = map_argument or map_option or "default"
    out = out or Path(f"{Path(given).stem}-sheet.png")
    check_outputs((out, SHEET), reads=[given, *(rounds or ())])
    game_map = load_map(given)
    viewpoint = None if seen_from is None else _viewpoint(game_map, seen_from)
    played = read_rounds(rounds) if rounds else None
    fit = None if played is None else measure_fit(game_map, played)
    save_map_sheet(out, game_map, viewpoint, played, _describe(game_map, fit))
    _report(game_map, fit, out, as_json)


def _point(text: str, option: str) -> tuple[float, ...]:
    try:
        return tuple(float(number) for number in text.split(","))
    except ValueError:
        raise InputError(f"{option} takes numbers such as 120,-480, not {text!r}.") from None


def _named_points(entries: list[str] | None, option: str) -> dict[str, tuple[float, ...]]:
    points = {}
    for entry in entries or ():
        name, equals, point = (part.strip() for part in entry.partition("="))
        if not name or not equals or name in points:
            raise InputError(f"{option} takes NAME=X,Y or NAME=X,Y,Z, each name once, not {entry!r}.")
        points[name] = _point(point, option)
    return points


def _viewpoint(game_map: GameMap, text: str) -> int:
    from ...maps.building.landmarks import given_cell, most_central

    names = [name.casefold() for name in game_map.place_names]
    if text.casefold() in names:
        return int(most_central(game_map, (game_map.place == names.index(text.casefold())).nonzero()[0])[0])
    if "," not in text:
        raise InputError(f"--from takes X,Y or one of the places: {', '.join(game_map.place_names)}.")
    return given_cell(game_map, _point(text, "--from"), "--from")


def _describe(game_map: GameMap, fit: dict[str, float] | None) -> list[tuple[str, str]]:
    """Return rows of a label and its value, for the terminal and the page alike."""
    from ...maps.building.fit import sight_density
    from ...maps.game_map import ANY_SIDE, LEAST_SHARE_ON_MAP

    sides = {"T": 0, "CT": 1, "for any side": ANY_SIDE}
    spawns = [
        f"{count} {name}" for name, side in sides.items() if (count := sum(game_map.spawn_side == side))
    ]
    rows = [
        ("Map", f"{game_map.name} ({game_map.hash})"),
        ("Cells", f"{game_map.n_cells:,} of {game_map.cell_size:g} units"),
        ("Sight", f"{sight_density(game_map):.1%} of all pairs of cells"),
        ("Spawns", ", ".join(spawns) or "none"),
        ("Sites", ", ".join(game_map.site_names) or "none"),
        ("Places", ", ".join(game_map.place_names)),
    ]
    if fit is not None:
        shares = (
            ("On the map", "on_map", f"{fit['positions']:,} positions in {fit['rounds']:,} rounds"),
            ("Walkable", "walkable", "changes of cell"),
            ("In sight", "kills_in_sight", f"{fit['kills']:,} gun kills through no wall"),
            ("By chance", "shuffled_in_sight", "shuffled killers and victims"),
            ("On a site", "plants_on_site", "plants"),
        )
        rows += [(label, f"{fit[key]:.2%} of {what}") for label, key, what in shares if fit[key] >= 0]
        if fit["on_map"] < LEAST_SHARE_ON_MAP:
            rows.append(("Note", "These rounds do not lie on this map: check the map and the units."))
    return rows + [("Note", note) for note in game_map.notes]


def _report(game_map: GameMap, fit: dict[str, float] | None, out: Path, as_json: bool) -> None:
    from ...maps.building.fit import sight_density

    for label, value in [*_describe(game_map, fit), ("Wrote", str(out))]:
        output(as_json).print(f"{label:<11}{value}")
    result: dict[str, Any] = {
        "name": game_map.name,
        "hash": game_map.hash,
        "cells": game_map.n_cells,
        "cell_size": game_map.cell_size,
        "sight_density": sight_density(game_map),
        "spawns": len(game_map.spawns),
        "sites": game_map.site_names,
        "places": game_map.place_names,
        "notes": game_map.notes,
        "out": out,
    }
    emit(result if fit is None else {**result, "fit": fit}, as_json)
