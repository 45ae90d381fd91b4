"""The README's picture: a moment of the replay page, with two beliefs over a held-out round.

    fogstrike dataset dust2 -o dust2
    python benchmarks/picture.py dust2 -o docs/picture.png

It needs the `test` extra, and Chromium on PATH.
"""

import argparse
import io
import shutil
import socket
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from fogstrike.maps import load_map
from fogstrike.predictors import fit_predictor
from fogstrike.rounds import read_rounds
from fogstrike.viewer import replay_page

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def screenshot(page: Path, seconds: float) -> Image.Image:
    """CT's view at that time, with the first belief beside the second."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with socket.socket() as closed, sync_playwright() as playwright:
        closed.bind(("127.0.0.1", 0))  # whatever Chromium still asks for goes to this closed port
        flags = [*OFFLINE, f"--proxy-server=127.0.0.1:{closed.getsockname()[1]}"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        tab = browser.new_page(viewport={"width": 1500, "height": 760}, offline=True)
        tab.goto(page.as_uri())
        tab.get_by_role("button", name="CT knows").click()
        tab.select_option("#belief-1", index=2)
        tab.click("#names")
        tab.click("#fit")
        tab.locator("#scrub").fill(f"{seconds:g}")
        tab.mouse.move(0, 0)
        tab.wait_for_timeout(500)
        return Image.open(io.BytesIO(tab.screenshot())).convert("RGB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="what `fogstrike dataset dust2` wrote")
    parser.add_argument("-o", "--out", type=Path, default=Path("picture.png"))
    parser.add_argument("--index", type=int, default=3, help="which of the test rounds")
    parser.add_argument("--seconds", type=float, default=22)
    options = parser.parse_args()

    game_map = load_map(options.folder / "dust2.map")
    train, test = (read_rounds(options.folder / f"{split}.parquet") for split in ("train", "test"))
    beliefs = {name: fit_predictor(name, game_map, train) for name in ("tactical", "hsmm")}
    with tempfile.TemporaryDirectory() as temporary:
        page = Path(temporary, "replay.html")
        replay_page(game_map, test[options.index], beliefs).save(page)
        picture = screenshot(page, options.seconds)
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(options.out, optimize=True)


if __name__ == "__main__":
    main()
