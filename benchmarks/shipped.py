"""The wins and the likeness of a built-in bot on a data set; and the way to make a run's bot a shipped one.

python benchmarks/shipped.py strong --dataset dust2
python benchmarks/shipped.py strong --dataset dust2 --take runs/strong/bot
"""

from __future__ import annotations

import argparse
from typing import cast

from fogstrike.agents import LearnedBot, load_bot
from fogstrike.agents.learned.shipped import FOLDER, save_shipped
from fogstrike.agents.veteran.bot import fit_spliced
from fogstrike.evaluation.intervals import show_share
from fogstrike.games import Rules
from fogstrike.training.data import gather
from fogstrike.training.judging import likeness, win_rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bot", choices=["humanlike", "strong", "veteran", "spliced"])
    parser.add_argument("--dataset", default="dust2")
    parser.add_argument("--against", default="scripted,hunter,veteran,logged")
    parser.add_argument("--take", help="a trained bot, whose weights replace the shipped ones")
    options = parser.parse_args()
    data = gather(None, None, None, options.dataset, Rules())
    if options.take:
        trained = cast(LearnedBot, load_bot(options.take, data.game_map))
        save_shipped(trained, data.game_map, FOLDER / f"{options.bot}-{options.dataset}.npz")
        return
    spliced = options.bot == "spliced"
    bot = fit_spliced(data.game_map, data.train) if spliced else load_bot(options.bot, data.game_map)
    for rival in options.against.split(","):
        rates = win_rates(data, bot, rival, 500, 0)
        print(
            f"{rival}: T {rates['t']:.0%}, CT {rates['ct']:.0%}, mean {show_share(rates, 'mean')}", flush=True
        )
    compared = likeness(data, bot, 0, measures=("openings", "occupancy", "detector", "copies"))
    for row in compared.headlines():
        print(*row, sep=" | ")
    print(compared.verdict, *(compared.detection.tells[:6] if compared.detection else ()), sep="\n")


if __name__ == "__main__":
    main()
