"""`fogstrike serve` and `fogstrike play`: people play in a browser, and their rounds are stored."""

from __future__ import annotations

import sys
import time
import uuid
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..._base.errors import InputError
from ..._base.folders import cache_folder, check_folder
from ..._base.progress import WAITING, busy
from .._outputs import ROUNDS, check_outputs
from .._shared import JsonFlag, SensesOption, console, emit, output

if TYPE_CHECKING:
    from ...play.offer import Offer

GameOption = Annotated[str, typer.Option(help="defuse, deathmatch or course.")]
MapOption = Annotated[str | None, typer.Option("--map", help="A stored map, a drawing, or a bundled name.")]
LevelOption = Annotated[int | None, typer.Option(help="In the course, a level from 1 to 100.")]
RoleOption = Annotated[str | None, typer.Option("--as", help="The side or slot to offer, such as ct or t_2.")]
MatesOption = Annotated[str, typer.Option("--with", help="The bot that plays teammates.")]
AgainstOption = Annotated[
    list[str] | None, typer.Option(help="The bot that plays opponents. Several take turns by slot.")
]
BeliefOption = Annotated[str | None, typer.Option(help="A model's name, a stored belief or none, as heat.")]
RulesOption = Annotated[Path | None, typer.Option(help="A TOML or JSON file of the game's rules.")]
SpeedOption = Annotated[float, typer.Option(min=0.1, max=12, help="Times real time.")]
SeedOption = Annotated[int | None, typer.Option(min=0, help="The same seed gives the same spawns.")]


def serve(
    game: GameOption = "defuse",
    map_name: MapOption = None,
    level: LevelOption = None,
    role: RoleOption = None,
    mates: MatesOption = "scripted",
    against: AgainstOption = None,
    belief: BeliefOption = None,
    senses: SensesOption = "all",
    rules: RulesOption = None,
    speed: SpeedOption = 1.0,
    seed: SeedOption = None,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines and phones in.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="By default the folder's last, or any that is free.")
    ] = 0,
    out: Annotated[
        Path, typer.Option("-o", "--out", help="The folder for the rounds. It keeps its link.")
    ] = Path("played"),
    study: Annotated[
        list[Path] | None, typer.Option(help="A page from `study guess` or `study spot`, to offer too.")
    ] = None,
    answers: Annotated[Path, typer.Option(help="The folder for the studies' answers.")] = Path("answers"),
    max_players: Annotated[int, typer.Option(min=1, max=1000, help="At once.")] = 100,
    max_stored: Annotated[float, typer.Option(min=0, help="Megabytes that the folders may hold.")] = 1000,
    as_json: JsonFlag = False,
) -> None:
    """Run games for people who open a link, together and with bots, and keep the rounds they agree to."""
    _need_the_extra()
    from ...play.keeping import Quota, RoundFolder
    from ...play.links import LastingLink
    from ...play.lobby import Lobby
    from ...play.server import run_server
    from ...play.studies import Study

    folders = [out, answers] if study else [out]
    for folder in folders:
        check_folder(folder)
    quota = Quota(int(min(max_stored, 1e12) * 1e6), *folders)
    lasting = LastingLink(out)
    studies = lasting.numbered([Study(path, answers, quota) for path in study or ()])

    def announce(link: str) -> None:
        output(as_json).print(
            f"Open {link}\nRounds that people agree to go to {out}. Ctrl-C stops the server."
        )
        if not link.startswith(("http://127.", "http://[::1]")):
            import segno

            segno.make(link).terminal(sys.stderr if as_json else sys.stdout, compact=True)
        emit({"url": link}, as_json)
        sys.stdout.flush()

    with lasting.bind(host, port) as listener:
        chosen = {"level": level, "role": role, "mates": mates, "belief": belief, "senses": senses}
        offer = _offer(game, rules, map_name, against, speed=speed, **chosen)
        lobby = Lobby(offer, RoundFolder(out, quota), max_players, seed)
        lasting.save()
        with busy(WAITING):
            run_server(lobby, listener, announce, studies, lasting.token)


def play(
    game: GameOption = "defuse",
    map_name: MapOption = None,
    level: LevelOption = None,
    role: RoleOption = None,
    mates: MatesOption = "scripted",
    against: AgainstOption = None,
    belief: BeliefOption = "none",
    senses: SensesOption = "all",
    rules: RulesOption = None,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many rounds.")] = None,
    name: Annotated[
        str | None, typer.Option(help="Your name in the rounds. By default a random one.")
    ] = None,
    speed: SpeedOption = 1.0,
    seed: SeedOption = None,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="The rounds file to write or add to.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Play in your browser, under fog, with and against bots."""
    out = out or Path("played") / f"{game}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}.parquet"
    check_outputs((out, ROUNDS), reads=[map_name, mates, belief, rules, *(against or ())])
    _need_the_extra()
    import threading
    import webbrowser

    from ...play.keeping import RoundFile
    from ...play.links import LOOPBACK, bind
    from ...play.lobby import Lobby, Owner
    from ...play.server import run_server

    def announce(link: str) -> None:
        console.print(f"If no browser opens, go to {link}\nLeave the game there, or press Ctrl-C here.")
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    name, file = name or _lasting_name(), RoundFile(out)
    chosen = {"level": level, "role": role, "mates": mates, "belief": belief, "senses": senses}
    lobby = Lobby(
        _offer(game, rules, map_name, against, speed=speed, **chosen), file, 1, seed, Owner(name, count)
    )
    with bind(LOOPBACK, 0) as listener, busy(WAITING), suppress(KeyboardInterrupt):
        run_server(lobby, listener, announce)
    kept = len(file.added)
    stored = f"Wrote {kept} round{'s' * (kept != 1)} of {name} to {out}."
    output(as_json).print(stored if kept else "No round was finished, so none is stored.")
    emit({"path": out if kept else None, "rounds": kept, "player": name}, as_json)


def _need_the_extra() -> None:
    if not all(map(find_spec, ("starlette", "uvicorn", "websockets", "segno"))):
        raise InputError("This needs fogstrike's `play` extra. Install it: ./run setup play")


def _offer(
    game: str, rules: Path | None, map_name: str | None, against: list[str] | None, **more: Any
) -> Offer:
    from ...games.catalogue import game_named, read_rules
    from ...play.offer import make_offer

    opponents = against or ["scripted"]
    return make_offer(game_named(game), read_rules(game, rules, None), map_name, opponents=opponents, **more)


def _lasting_name() -> str:
    """Return a random name that stays the same on this computer, so opponent models can know a player."""
    file, name = cache_folder() / "player-name.txt", f"player-{uuid.uuid4().hex[:6]}"
    with suppress(OSError, ValueError):
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(name, encoding="utf-8")
        name = file.read_text(encoding="utf-8").strip() or name
    return name


def register(app: typer.Typer) -> None:
    app.command()(play)
    app.command()(serve)
