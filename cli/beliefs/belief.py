"""`fogstrike belief`: fit, score and sweep predictors."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from ..._base.errors import InputError
from ..._base.folders import check_results_folder, store_results
from .._outputs import BELIEF, REPORT, TABLE, check_outputs
from .._shared import JsonFlag, MapOption, RayOption, SeedOption, WorkersOption, console, emit, output
from .._tables import print_table
from .track import register_track

Senses = Annotated[str, typer.Option(metavar="sight|all", help="`all` adds sounds, hits and the kill feed.")]
Test = Annotated[Path, typer.Option(help="Rounds to score on, from other matches than the training rounds.")]
GuessesOption = Annotated[
    Path | None, typer.Option(help="People's guesses, to add the human similarity error.")
]
Experience = Annotated[
    float, typer.Option(min=0, help="Use only guesses by people with this many years' play.")
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        help="Fit, score and compare beliefs about where opponents are.", no_args_is_help=True
    )
    for command in (fit, score, sweep):
        group.command()(command)
    register_track(group)
    app.add_typer(group, name="belief")


def fit(
    map_name: MapOption,
    rounds: Annotated[Path, typer.Option(help="Rounds to learn from.")],
    out: Annotated[Path, typer.Option("-o", "--out", help="The belief file to write.")],
    model: Annotated[
        str, typer.Option(help="uniform, hsmm, pf, clock or tactical, with any options: 'hsmm(grid=300)'.")
    ] = "tactical",
    senses: Senses = "sight",
    team: Annotated[str | None, typer.Option(help="Learn from this team's play alone, to scout it.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Fit a belief on rounds, and store it."""
    from ...maps import load_map
    from ...predictors import fit_predictor
    from ...rounds import read_rounds

    check_outputs((out, BELIEF), reads=[map_name, rounds])
    game_map, played = load_map(map_name), read_rounds(rounds)
    predictor = fit_predictor(model, game_map, played, senses, **({} if team is None else {"team": team}))
    predictor.save(out)
    used = len(predictor.trained_on)
    output(as_json).print(f"Fitted {model} on {used} rounds of {game_map.name}, and stored it in {out}.")
    emit({"model": model, "map": game_map.name, "senses": senses, "rounds": used, "path": out}, as_json)


def score(
    map_name: MapOption,
    test: Test,
    train: Annotated[
        Path | None, typer.Option(help="Rounds to fit the models on, and the clock control.")
    ] = None,
    models: Annotated[
        str,
        typer.Option(
            help="Names, stored beliefs and module:Class, with commas between and any arguments in brackets."
        ),
    ] = "hsmm,pf,clock,tactical",
    senses: Senses = "sight",
    team: Annotated[str | None, typer.Option(help="Score only the predictions of this team.")] = None,
    guesses: GuessesOption = None,
    experience: Experience = 1.0,
    report: Annotated[Path | None, typer.Option(help="Write a page with plots and an animation.")] = None,
    seed: SeedOption = 0,
    workers: WorkersOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Score beliefs on test rounds, side by side."""
    from ...evaluation.beliefs.report import describe_test
    from ...evaluation.beliefs.scoring import score_beliefs
    from ...maps import load_map
    from ...predictors.specs import split_specs
    from ...rounds import read_rounds

    check_outputs((report, REPORT), reads=[map_name, test, train, guesses, *split_specs(models)])
    scores = score_beliefs(
        load_map(map_name),
        read_rounds(test),
        models,
        None if train is None else read_rounds(train),
        senses,
        guesses=guesses,
        experience=experience,
        team=team,
        seed=seed,
        workers=workers,
    )
    output(as_json).print(describe_test(scores))
    print_table(output(as_json), *scores.table())
    if train is None:
        console.print("Give --train to set these beside the clock control.")
    if report is not None:
        scores.report().save(report)
        console.print(f"Wrote {report}.")
    emit(scores.to_dict(), as_json)


def sweep(
    map_name: MapOption,
    train: Annotated[Path, typer.Option(help="Rounds to fit the models on.")],
    test: Test,
    out: Annotated[
        Path,
        typer.Option("-o", "--out", help="The folder for results. A sweep that was stopped goes on from it."),
    ] = Path("runs/sweep"),
    grids: Annotated[
        str, typer.Option(help="Grid sizes, in world units.")
    ] = "550,450,400,350,325,300,275,255",
    particles: Annotated[str, typer.Option(help="Sizes of the particle filters.")] = "500,1000,2000",
    max_stay: Annotated[int, typer.Option(min=1, help="The longest stay in a square, in steps.")] = 10,
    guesses: GuessesOption = None,
    experience: Experience = 1.0,
    seed: SeedOption = 0,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes to use; by default, one a core.")
    ] = None,
    ray: RayOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Score the 384 configurations of Hladky's thesis, and test his findings."""
    from joblib import cpu_count

    from ...evaluation.beliefs.sweep import sweep_beliefs
    from ...maps import load_map
    from ...rounds import read_rounds

    table, report = out / "sweep.csv", out / "report.html"
    check_outputs((table, TABLE), (report, REPORT), reads=[map_name, train, test, guesses])
    check_results_folder(out, table.name)
    result = sweep_beliefs(
        load_map(map_name),
        read_rounds(train),
        read_rounds(test),
        out,
        grids=_numbers("--grids", grids),
        particles=_numbers("--particles", particles),
        max_stay=max_stay,
        guesses=guesses,
        experience=experience,
        seed=seed,
        workers=workers or cpu_count(),
        ray_address=ray,
    )
    store_results(out, table.name, result.save_csv, result.report().save)
    print_table(output(as_json), *result.summary())
    print_table(output(as_json), *result.findings_table())
    console.print(f"Wrote {table} and {report}.")
    emit(result.to_dict(), as_json)


def _numbers(option: str, text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",") if part.strip()]
    except ValueError:
        raise InputError(f"{option} is {text!r}. Give whole numbers with commas between: 500,1000.") from None
