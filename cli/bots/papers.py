"""`fogstrike kronis`, `fogstrike modeller` and `fogstrike course`: the papers' bots and experiments."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from ..._base.errors import InputError
from .._outputs import BOT, DRAWING, ROUNDS, check_outputs
from .._shared import JsonFlag, MapOption, SeedOption, WorkersOption, emit, output
from .._tables import print_table

RoundsOption = Annotated[Path, typer.Option("--rounds", help="Logs, a folder of them, or stored rounds.")]
BotOut = Annotated[Path, typer.Option("-o", "--out", help="Store the bot in this file.")]
ScoreLimit = Annotated[int, typer.Option(min=1, help="Kills that win a match.")]
SeriesOption = Annotated[int, typer.Option(min=2, help="Independent repeats.")]


def kronis_fit(
    rounds: RoundsOption,
    out: BotOut,
    map: MapOption = "default",
    game: Annotated[
        str | None, typer.Option(help="defuse or deathmatch; by default, that of the rounds.")
    ] = None,
    belief: Annotated[str, typer.Option(help="A model's name, a stored belief, or none.")] = "hsmm",
    hidden: Annotated[
        str, typer.Option(help="Hidden sizes to choose among.")
    ] = "5,10,15,20,25,30,35,40,45,50",
    horizon: Annotated[float, typer.Option(help="Seconds that a move lasts, outside fights.")] = 5.0,
    greedy: Annotated[
        bool, typer.Option("--greedy", help="Take the best move, in place of sampling one.")
    ] = False,
    seed: SeedOption = 0,
    workers: WorkersOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Fit the networks to rounds, sizing them by 10-fold cross-validation."""
    from ...agents import fit_kronis_bot

    check_outputs((out, BOT), reads=[rounds, map, belief])
    chosen, sizes = None if belief.lower() == "none" else belief, _numbers(hidden, "--hidden")
    bot = fit_kronis_bot(
        map,
        rounds,
        game,
        belief=chosen,
        hidden=sizes,
        horizon=horizon,
        greedy=greedy,
        seed=seed,
        workers=workers,
    )
    bot.save(out)
    training, console = bot.training, output(as_json)
    console.print(f"Stored {out}, which plays {bot.game}. {_learned_from(training)}")
    if len(sizes) > 1:
        rows = [
            [
                name,
                facts["hidden"],
                *(f"{error:.3f}" for error in (facts["constant_rmse"], *facts["rmse"].values())),
            ]
            for name, facts in training["networks"].items()
            if facts["rmse"]
        ]
        print_table(console, ["Held-out RMSE", "Chosen", "Constant", *(str(size) for size in sizes)], rows)
    emit({"game": bot.game, **training}, as_json)


def kronis_experiment(
    bot: Annotated[Path, typer.Argument(help="A bot from `fogstrike kronis fit`.")],
    map: MapOption = "default",
    humans: Annotated[Path | None, typer.Option(help="Rounds whose players get a row of their own.")] = None,
    count: Annotated[int, typer.Option(min=2, help="Rounds for each row.")] = 200,
    seed: SeedOption = 0,
    workers: WorkersOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Set the bot beside a random bot, the scripted one and humans: time alive and kills."""
    from ..._base.archives import load_arrays
    from ...agents.bot import FILE_KIND, FILE_VERSION
    from ...agents.kronis.bot import KronisBot
    from ...agents.registry import load_bot
    from ...evaluation.papers import kronis
    from ...evaluation.summary import MEASURES
    from ...maps import load_map
    from ...rounds import read_rounds

    game_map = load_map(map)
    loaded = load_bot(bot, game_map, load_arrays(bot, FILE_KIND, FILE_VERSION)[0].get("game", "defuse"))
    if not isinstance(loaded, KronisBot):
        raise InputError(f"{bot} holds another kind of bot. Make one with `fogstrike kronis fit`.")
    logged = read_rounds(humans) if humans else None
    found = kronis.kronis_experiment(game_map, loaded, logged, count, seed, workers)
    rows = [
        [row["player"], row["against"], row["rounds"]]
        + [f"{row[key]:.2f} ± {row[f'{key}_margin']:.2f}" for key in MEASURES]
        + [f"{row['win_rate']:.1%}" if "win_rate" in row else ""]
        for row in found["rows"]
    ]
    output(as_json).print(_learned_from(loaded.training))
    header = ["Player", "Against", "Rounds", "Seconds alive", "First life", "Kills", "Wins"]
    print_table(output(as_json), header, rows)
    _emit_fought(found, as_json)


def _emit_fought(found: dict[str, Any], as_json: bool) -> None:
    """Print the figures with the default physics, by which the papers' experiments all fight."""
    from ...games import Physics

    emit(found | {"physics": Physics().hash}, as_json)


def _learned_from(training: dict[str, Any]) -> str:
    source = training["source"] if training["source"] != "unknown" else "unattributed"
    decisions, rounds = training["decisions"], training["rounds"]
    return f"It learned from {decisions:,} decisions in {rounds} rounds of {source} play."


def modeller_fit(
    rounds: RoundsOption,
    out: BotOut,
    player: Annotated[str, typer.Option(help="The name or id of the player whose fights to take.")],
    bot: Annotated[
        str, typer.Option(help="A modeller to add to: its settings, or a stored one.")
    ] = "modeller",
    as_json: JsonFlag = False,
) -> None:
    """Build opponent models from a player's kills and deaths, and store a bot that starts with them."""
    from ...agents import Modeller, load_bot
    from ...rounds import read_rounds

    check_outputs((out, BOT), reads=[rounds])  # `bot` may be `out`, which is then added to
    loaded = load_bot(bot, "arena", "deathmatch")
    if not isinstance(loaded, Modeller):
        raise InputError(f"{bot} keeps no opponent models. Give modeller, or one that was stored.")
    loaded.models.learn(read_rounds(rounds), player)
    loaded.save(out)
    output(as_json).print(str(loaded.models) or f"{player} neither killed nor was killed in these rounds.")
    emit({"models": loaded.models.to_dict()}, as_json)


def modeller_experiment(
    map: MapOption = "arena",
    weaker: Annotated[
        str | None, typer.Option(help="The character to try, such as scripted(favourite=smg).")
    ] = None,
    rival: Annotated[str, typer.Option(help="The bot in every other slot.")] = "scripted",
    players: Annotated[int, typer.Option(min=2)] = 2,
    uses: Annotated[str, typer.Option(help="The decisions that draw on the models.")] = "hold,seek,chase",
    matches: Annotated[int, typer.Option(min=2, help="Matches in a series.")] = 10,
    score_limit: ScoreLimit = 100,
    series: SeriesOption = 10,
    seed: SeedOption = 0,
    workers: WorkersOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Play series of matches without opponent models and with them, and t-test the scores."""
    from ...evaluation.papers.modelling import WEAKER, modelling_experiment
    from ...maps import load_map

    options: dict[str, Any] = {
        "uses": [use.strip() for use in uses.split(",")],
        "matches": matches,
        "score_limit": score_limit,
        "series": series,
        "seed": seed,
        "workers": workers,
    }
    found = modelling_experiment(load_map(map), weaker or WEAKER, rival, players, **options)
    tests = {
        f"First series, {matches} matches": found["first_series"],
        f"Means of {series} series": found["all_series"],
    }
    rows = [
        [name, *(f"{test[key]['mean']:.1f} ({test[key]['sd']:.1f})" for key in ("plain", "modelling"))]
        + [f"{test['t']:.2f}", f"{test['p']:.2g}"]
        for name, test in tests.items()
    ]
    print_table(output(as_json), ["Score (sd)", "No modelling", "Modelling", "t", "p"], rows)
    output(as_json).print(
        f"At p < 0.05, modelling gained in {found['significant_gains']} series and lost in "
        f"{found['significant_losses']}. The first series' models:\n{found['first_models']}"
    )
    _emit_fought(found, as_json)


def modeller_repeatability(
    map: MapOption = "arena",
    score_limit: ScoreLimit = 100,
    series: SeriesOption = 10,
    seed: SeedOption = 0,
    workers: WorkersOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Check that one opponent gives like models, and different opponents different ones."""
    from ...agents.deathmatch.fighter import WEAPONS
    from ...evaluation.papers.modelling import model_repeatability
    from ...maps import load_map

    found = model_repeatability(
        load_map(map), score_limit=score_limit, series=series, seed=seed, workers=workers
    )
    rows = [
        [name, *(f"{value:.3g}" for value in row.values())] for name, row in found["success_values"].items()
    ]
    print_table(output(as_json), ["Success values (geometric mean)", *WEAPONS], rows)
    output(as_json).print(
        f"Models lie {found['same_rival_distance']:.2f} apart for one opponent and "
        f"{found['other_rival_distance']:.2f} for two. The nearest other model is of the same opponent for "
        f"{found['recognised']:.0%} (chance: {found['chance']:.0%})."
    )
    _emit_fought(found, as_json)


def course_level(
    level: Annotated[int, typer.Argument(help="From 1 to 100.")],
    seed: Annotated[int, typer.Option(min=0, help="0 gives the standard levels; any other, fresh ones.")] = 0,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="Write the drawing, for use as a map.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a level's drawing and its ideal time."""
    from ..._base.files import atomic_path
    from ...games.course.game import Course
    from ...games.course.levels import level_drawing, level_map
    from ...games.course.rules import CourseRules

    check_outputs((out, DRAWING))
    drawing, game = level_drawing(level, seed), Course(level_map(level, seed), CourseRules(), 1)
    if out:
        with atomic_path(out) as temporary:
            temporary.write_text(drawing, encoding="utf-8")
    output(as_json).print(f"{drawing}// Ideal time: {game.ideal_time:g} s")
    emit({"drawing": drawing, "points": game.labels, **game.round_extra(0)}, as_json)


def course_experiment(
    bots: Annotated[
        str, typer.Option(help="Bots, with commas between.")
    ] = "scripted,reflex,reflex-random,random",
    levels: Annotated[str, typer.Option(help="Levels and ranges, such as 1-20,50.")] = "1-100",
    attempts: Annotated[int, typer.Option(min=1, help="Runs of each level.")] = 1,
    seed: SeedOption = 0,
    out: Annotated[Path | None, typer.Option("-o", "--out", help="Store all the runs in this file.")] = None,
    workers: WorkersOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Run bots through the levels: how many they complete, and their Time-Score."""
    from ...evaluation.papers.course import play_levels, summarise_levels
    from ...predictors.specs import split_specs
    from ...rounds import Rounds

    check_outputs((out, ROUNDS), reads=split_specs(bots))
    if not split_specs(bots):
        raise InputError("--bots names no bot. Give one or more, such as reflex,reflex-random.")
    played = {
        bot: play_levels(bot, _numbers(levels, "--levels"), attempts, seed, workers)
        for bot in split_specs(bots)
    }
    if out:
        Rounds(one for rounds in played.values() for one in rounds).save(out)
    found = {bot: summarise_levels(rounds) for bot, rounds in played.items()}
    rows = [
        [
            bot,
            len(one["completed"]),
            f"{one['goal_rate']:.1%}",
            f"{one['death_rate']:.1%}",
            f"{one['time_score']:.1f}",
        ]
        for bot, one in found.items()
    ]
    print_table(output(as_json), ["Bot", "Levels completed", "Runs completed", "Died", "Time-Score"], rows)
    emit({"bots": found}, as_json)


def _numbers(text: str, flag: str) -> list[int]:
    try:
        ends = [[int(end) for end in item.split("-", 1)] for item in text.split(",") if item.strip()]
    except ValueError:
        ends = []
    if not ends or not all(1 <= pair[0] <= pair[-1] <= 10_000 for pair in ends):
        raise InputError(f"{flag} is {text!r}; give whole numbers from 1 and rising ranges, such as 5,10-12.")
    return list(dict.fromkeys(number for pair in ends for number in range(pair[0], pair[-1] + 1)))


def register(app: typer.Typer) -> None:
    groups: dict[tuple[str, str], dict[str, Any]] = {
        ("kronis", "The imitating bot of Kronis et al."): {
            "fit": kronis_fit,
            "experiment": kronis_experiment,
        },
        ("modeller", "The opponent models of Thomson and Mitrovic."): {
            "fit": modeller_fit,
            "experiment": modeller_experiment,
            "repeatability": modeller_repeatability,
        },
        ("course", "The levels of the course, and bots on them."): {
            "level": course_level,
            "experiment": course_experiment,
        },
    }
    for (name, summary), commands in groups.items():
        group = typer.Typer(help=summary, no_args_is_help=True)
        for command, function in commands.items():
            group.command(command)(function)
        app.add_typer(group, name=name)
