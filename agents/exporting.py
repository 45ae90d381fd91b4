"""Any bot that has a network to export, however it is named."""

from __future__ import annotations

from importlib.util import find_spec

from .._base.errors import InputError
from .._base.files import PathLike
from ..maps import load_map
from ..maps.loading import MapLike
from .bot import NO_BELIEF, Bot, BotLike
from .custom import Factory, Plain
from .kronis.bot import KronisBot
from .learned.bot import LearnedBot
from .registry import load_bot


def export_bot(bot: BotLike, map: MapLike, path: PathLike) -> None:
    """Write the network of a learned `bot`, as `load_bot` takes it, for `map` to `path` as ONNX."""
    game_map = load_map(map)
    loaded = load_bot(bot, game_map, belief=NO_BELIEF)  # the file holds none, so none is fitted
    if not isinstance(loaded, LearnedBot):
        raise InputError(
            f"{loaded.name} {_why_not(loaded)}. fogstrike exports humanlike, strong and the bots of `train`, "
            "and `fogstrike bot drive` runs any bot."
        )
    if loaded.skill < 1:
        raise InputError("A skill acts on senses and hands, which the network does not hold. Leave it out.")
    if not find_spec("onnxscript"):
        raise InputError("This needs onnxscript. Install fogstrike with its `onnx` extra: ./run setup onnx")
    from .learned.onnx_export import write_onnx

    write_onnx(loaded, game_map, path)


def _why_not(bot: Bot) -> str:
    if isinstance(bot, Plain | Factory) or not type(bot).__module__.startswith(f"{__package__}."):
        return "is your own code. Export a network of your own with its library, as torch.onnx.export does"
    if isinstance(bot, KronisBot) or getattr(bot, "weights", None) is not None:
        return "has a network of another design"
    return "plays by written rules"
