"""`fogstrike study`: pages to send to participants, and the scoring of what they send back."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from .._outputs import JSON, PAGE, check_outputs
from .._shared import JsonFlag, SeedOption, emit, output
from .._tables import print_table
from .view import BeliefsOption, RoundsMapOption, TrainOption

study = typer.Typer(no_args_is_help=True, help="Make studies for people to take, and score their answers.")

PageOption = Annotated[Path, typer.Option("-o", "--out", help="The .html page to write.")]
TitleOption = Annotated[str, typer.Option(help="The page's title.")]
NoteOption = Annotated[str, typer.Option(help="For the start page: the game, and where to send the file.")]
AnswersArgument = Annotated[list[Path], typer.Argument(help="Participants' files, or folders of them.")]
ExperienceOption = Annotated[
    float, typer.Option(min=0, help="Score only those with this many years of play.")
]


@study.command()
def guess(
    rounds: Annotated[Path, typer.Argument(help="The rounds to draw from: test rounds, not training ones.")],
    out: PageOption,
    map_name: RoundsMapOption = None,
    count: Annotated[int, typer.Option(min=1, help="Rounds to annotate.")] = 6,
    practice: Annotated[int, typer.Option(min=0, help="Further rounds, for practice.")] = 1,
    side: Annotated[str | None, typer.Option(help="The side to watch. By default they take turns.")] = None,
    senses: Annotated[str, typer.Option(help="sight, or all to show sounds too.")] = "sight",
    seed: SeedOption = 0,
    title: TitleOption = "Guess where they are",
    note: NoteOption = "",
    as_json: JsonFlag = False,
) -> None:
    """Make a page on which people mark where they think hidden opponents are."""
    from ...evaluation.studies.guess import guess_study
    from ...rounds import read_rounds
    from .showing import map_of

    check_outputs((out, PAGE), reads=[rounds, map_name])
    played = read_rounds(rounds)
    game_map = map_of(played, map_name)
    page = guess_study(
        game_map,
        played,
        count=count,
        practice=practice,
        side=side,
        senses=senses,
        seed=seed,
        title=title,
        note=note,
    )
    page.save(out)
    output(as_json).print(
        f"Wrote {out}. Send it out, and score what comes back with `fogstrike study score-guess`."
    )
    emit({"path": out, "rounds": count}, as_json)


@study.command()
def score_guess(
    answers: AnswersArgument,
    rounds: Annotated[Path, typer.Option(help="The rounds that the study was made from.")],
    map_name: RoundsMapOption = None,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="Store the merged guesses, for `belief score`.")
    ] = None,
    belief: BeliefsOption = None,
    train: TrainOption = None,
    experience: ExperienceOption = 0.0,
    as_json: JsonFlag = False,
) -> None:
    """Merge participants' guesses, and rank their PAE against predictors on the same frames."""
    from ...evaluation.studies.guess import merge_guesses, rank_guesses
    from ...rounds import read_rounds
    from .showing import map_of, named_beliefs

    check_outputs((out, JSON), reads=[*answers, rounds, map_name, train, *(belief or ())])
    played = read_rounds(rounds)
    game_map = map_of(played, map_name)
    merged = merge_guesses(answers, game_map)
    predictors = named_beliefs(belief or [], game_map, played[0], train, merged.senses)
    result = rank_guesses(game_map, played, merged, predictors, experience)
    if out is not None:
        merged.guesses.save(out)
    ranking = [(row["name"], _units(row["pae"]), _units(row["hse"])) for row in result["ranking"]]
    people = [
        (name, f"{own['years']:g}", own["rounds"], _units(own["pae"]))
        + tuple(_units(own["models"][model]) for model in predictors)
        + (f"{own['rank']} of {len(predictors) + 1}",)
        for name, own in result["participants"].items()
    ]
    screen = output(as_json)
    screen.print(f"All {result['frames']} guessed frames:")
    print_table(screen, ("Who", "PAE", "HSE"), ranking)
    screen.print("Each participant, beside the predictors on the same frames:")
    print_table(screen, ("Participant", "Years", "Rounds", "PAE", *predictors, "Rank"), people)
    emit(result, as_json)


@study.command()
def spot(
    humans: Annotated[Path, typer.Option(help="Rounds that people played.")],
    bots: Annotated[
        list[str], typer.Option(help="Rounds that bots played, as PATH or NAME=PATH. Repeat it for more.")
    ],
    out: PageOption,
    map_name: RoundsMapOption = None,
    lineups: Annotated[int, typer.Option(min=0, help="Line-ups for each bot.")] = 3,
    clips: Annotated[int, typer.Option(min=0, help="Clips of each bot; people get as many.")] = 4,
    lineup_seconds: Annotated[float, typer.Option(min=1, max=600, help="The length of a line-up.")] = 60.0,
    clip_seconds: Annotated[float, typer.Option(min=1, max=600, help="The length of a clip.")] = 30.0,
    practice: Annotated[bool, typer.Option(help="Add further tasks that show their answers.")] = True,
    seed: Annotated[int | None, typer.Option(min=0, help="Keep it secret: the key follows from it.")] = None,
    title: TitleOption = "Spot the bot",
    note: NoteOption = "",
    as_json: JsonFlag = False,
) -> None:
    """Make a page on which people try to tell bots from people, and its key."""
    from ...evaluation.studies.spot import spot_study
    from ...rounds import Rounds, read_rounds
    from .showing import map_of

    sources = [one.split("=", 1) if "=" in one and not Path(one).exists() else ("", one) for one in bots]
    reads = [humans, map_name, *(Path(path) for _, path in sources)]
    check_outputs((out, PAGE), reads=reads)
    check_outputs((out.with_suffix(".key.json"), JSON), reads=reads)
    named: dict[str, Rounds] = {}
    for name, path in sources:
        named[name] = named.get(name, Rounds()) + read_rounds(path)
    people = read_rounds(humans)
    made = spot_study(
        map_of(people, map_name),
        people,
        named,
        lineups=lineups,
        clips=clips,
        lineup_seconds=lineup_seconds,
        clip_seconds=clip_seconds,
        practice=practice,
        seed=seed,
        title=title,
        note=note,
    )
    key, tasks = made.save(out), len(made.key["tasks"])
    output(as_json).print(
        f"Wrote {out} ({tasks} tasks). Send it out, and keep {key} to yourself for scoring."
    )
    emit({"path": out, "key": key, "tasks": tasks}, as_json)


@study.command()
def score_spot(
    answers: AnswersArgument,
    key: Annotated[Path, typer.Option(help="The key that was written beside the page.")],
    experience: ExperienceOption = 0.0,
    as_json: JsonFlag = False,
) -> None:
    """Merge participants' answers, and tell how often each bot was caught."""
    from ...evaluation.intervals import show_interval
    from ...evaluation.studies.spot_scores import score_spotting

    result = score_spotting(answers, key, experience)
    rows = [
        (
            name,
            kind,
            own["answers"],
            show_interval(own["caught"], own["interval"], ".0%"),
            chance,
            own["verdict"],
        )
        for name, kinds in result["bots"].items()
        for kind, own in kinds.items()
        for chance in ["-" if own["chance"] is None else f"{own['chance']:.0%}"]
    ]
    header = ("Bot", "Task", "Answers", "Caught (95%)", "Chance", "Verdict")
    output(as_json).print(f"Participants: {result['participants']}")
    print_table(output(as_json), header, rows)
    emit(result, as_json)


def _units(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}"


def register(app: typer.Typer) -> None:
    app.add_typer(study, name="study")
