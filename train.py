"""The same as `fogstrike train`."""

import sys

from fogstrike.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
