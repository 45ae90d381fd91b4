"""Make a shipped bot anew: train its preset on a data set, and pack its weights into the package.

    python benchmarks/shipped.py strong --dataset dust2
    python benchmarks/shipped.py strong --dataset dust2 --take runs/strong/bot

A shipped file holds no belief. So there are no refits, and the bot learns with the belief that it will fit
at first use. Then pin the new behaviour with versions.py, and measure it with figures.py.
"""

import argparse
from pathlib import Path

from fogstrike.agents import load_bot
from fogstrike.agents.learned.shipped import MAPS, SHIPPED, save_shipped
from fogstrike.training import load_dataset, train

WEIGHTS = Path(__file__).parents[1] / "agents" / "learned" / "weights"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bot", choices=SHIPPED)
    parser.add_argument("--dataset", default="dust2", choices=MAPS)
    parser.add_argument("--take", help="a bot that is trained already")
    options = parser.parse_args()
    name, game_map = f"{options.bot}-{options.dataset}", load_dataset(options.dataset).map
    trained = (
        options.take
        or train(dataset=options.dataset, preset=options.bot, refits=0, out=f"runs/{name}")["bot"]
    )
    save_shipped(load_bot(trained, game_map), game_map, WEIGHTS / f"{name}.npz")


if __name__ == "__main__":
    main()
