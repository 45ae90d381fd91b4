import base64
import json
import os
import re
import shutil
import socket
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest

from fogstrike.maps import load_map
from fogstrike.predictors import fit_predictor
from fogstrike.rounds import Event, Player, Round, Rounds, Weapon
from fogstrike.rounds.types import EVENT_DTYPE

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# All that Firefox would otherwise fetch or send by itself.
FIREFOX_PREFERENCES = {
    **dict.fromkeys(
        [
            "app.normandy.enabled",
            "app.shield.optoutstudies.enabled",
            "app.update.auto",
            "browser.newtabpage.enabled",
            "browser.region.update.enabled",
            "browser.safebrowsing.blockedURIs.enabled",
            "browser.safebrowsing.downloads.enabled",
            "browser.safebrowsing.downloads.remote.enabled",
            "browser.safebrowsing.malware.enabled",
            "browser.safebrowsing.phishing.enabled",
            "browser.search.update",
            "browser.topsites.contile.enabled",
            "datareporting.healthreport.uploadEnabled",
            "datareporting.policy.dataSubmissionEnabled",
            "datareporting.usage.uploadEnabled",
            "dom.push.connection.enabled",
            "extensions.blocklist.enabled",
            "extensions.getAddons.cache.enabled",
            "extensions.systemAddon.update.enabled",
            "extensions.update.enabled",
            "media.gmp-manager.updateEnabled",
            "messaging-system.rsexperimentloader.enabled",
            "network.captive-portal-service.enabled",
            "network.connectivity-service.enabled",
            "network.predictor.enabled",
            "network.prefetch-next",
            "network.proxy.allow_bypass",
            "network.proxy.failover_direct",
            "toolkit.telemetry.enabled",
            "toolkit.telemetry.unified",
        ],
        False,
    ),
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "network.dns.disabled": True,
    "network.dns.disablePrefetch": True,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


@pytest.fixture(scope="session")
def tiny():
    return load_map("tiny")


@pytest.fixture(scope="session")
def wander(tiny):
    """Makes rounds of random walks, in which the first T kills the last CT at 4 s.

    `human` sets a flag and no more: nobody played these.
    """

    def make_round(seed, team, seconds, human, name):
        rng = np.random.default_rng(seed)
        time = np.arange(int(seconds * 2) + 1) / 2
        cells = [np.concatenate([tiny.locate(tiny.spawns[tiny.spawn_side == s, :3])[:team] for s in (0, 1)])]
        for _ in time[1:]:
            cells.append([rng.choice(tiny.moves[tiny.moves[:, 0] == cell, 1]) for cell in cells[-1]])
        position = tiny.centers[np.array(cells)] + rng.uniform(-20, 20, (len(time), 2 * team, 3)) * (1, 1, 0)
        alive = np.ones((len(time), 2 * team), bool)
        alive[8:, -1], position[8:, -1] = False, position[8, -1]
        kill = (4.0, Event.KILL, 0, 2 * team - 1, Weapon.RIFLE, 0, 0, position[8, 0], position[8, -1], 0, -1)
        return Round(
            match=f"{name}-{seed // 4}",
            number=seed % 4 + 1,
            players=tuple(
                Player(f"{name}_{k}", side=k // team, team=name, human=human) for k in range(2 * team)
            ),
            time=time,
            position=position,
            yaw=rng.uniform(-180, 180, alive.shape),
            alive=alive,
            events=np.array([kill], EVENT_DTYPE),
            winner=0,
            reason="time",
        )

    def make(count, first=0, team=2, seconds=10, human=False, name="walker"):
        return Rounds(make_round(seed, team, seconds, human, name) for seed in range(first, first + count))

    return make


@pytest.fixture(scope="session")
def rounds(wander):
    return wander(4)


@pytest.fixture(scope="session")
def late_elimination(rounds):
    """A round that ends with its last kill, between two steps."""
    one = rounds[0]
    last = one.events.copy()
    last["time"], last["target"] = 10.2, 2
    return replace(one, events=np.concatenate([one.events, last]), duration=10.2, reason="elimination")


@pytest.fixture(scope="session")
def predictors(tiny, wander):
    return {name: fit_predictor(name, tiny, wander(8, first=100)) for name in ("clock", "hsmm")}


class Reader:
    """Reads a page's data as a curious participant could."""

    @staticmethod
    def data(html):
        return json.loads(re.search(r'<script id="data" type="application/json">(.*?)</script>', html)[1])

    @staticmethod
    def unpack(text):
        raw = zlib.decompress(base64.b64decode(text))
        start = 4 + struct.unpack("<I", raw[:4])[0]

        def revive(entry):
            if "$array" not in entry:
                return entry
            array = np.frombuffer(raw[start + entry["from"] : start + entry["to"]], entry["$array"])
            return array.reshape(-1, entry["stride"]).cumsum(0, array.dtype) if "stride" in entry else array

        return json.loads(raw[4:start], object_hook=revive)


@pytest.fixture(scope="session")
def reader():
    return Reader


def launch_chromium(playwright, closed_port, **options):
    flags = [*CHROMIUM_FLAGS, f"--proxy-server=127.0.0.1:{closed_port}"]
    return playwright.chromium.launch(args=flags, **options)


def launch_firefox(playwright, closed_port, **options):
    """A stock Firefox, over WebDriver BiDi."""
    proxy = {"network.proxy.type": 1}
    for scheme in ("http", "ssl"):
        proxy |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": closed_port}
    return playwright.firefox.launch(
        channel="moz-firefox",
        firefox_user_prefs=FIREFOX_PREFERENCES | proxy,
        env={**os.environ, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},  # or it ignores services.settings.server
        **options,
    )


BROWSERS = {
    "chromium": (launch_chromium, ["chromium", "chromium-browser"]),
    "firefox": (launch_firefox, ["firefox-esr", "firefox"]),
}


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)])
def browser(request, downloads):
    """Its background requests are switched off, and whatever it still asks for goes to a closed port."""
    sync_api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    launch, programs = BROWSERS[request.param]
    path = next(filter(None, map(shutil.which, programs)), None)
    if path is None:
        pytest.skip(f"needs {' or '.join(programs)} on PATH")
    sync_api.expect.set_options(timeout=30_000)
    with socket.socket() as closed, sync_api.sync_playwright() as playwright:
        closed.bind(("127.0.0.1", 0))  # and never listens
        running = launch(playwright, closed.getsockname()[1], executable_path=path, downloads_path=downloads)
        yield running
        running.close()


@pytest.fixture
def page(browser):
    """A fresh offline tab. The test fails if a script does, or if the page asks for anything."""
    context = browser.new_context(viewport={"width": 1100, "height": 640}, offline=True)
    tab, faults = context.new_page(), []
    tab.on("pageerror", lambda error: faults.append(error.stack))
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
    yield tab
    context.close()
    assert not faults


@pytest.fixture
def visit(page, tmp_path):
    """Saves a page or a report, and opens the file in the tab."""

    def open_file(made):
        made.save(tmp_path / "visited.html")
        page.goto((tmp_path / "visited.html").as_uri())

    return open_file


@pytest.fixture
def download_answers(page, downloads):
    """Clicks a study's download button and gives the file. Playwright misses Firefox's event for it."""

    def download():
        before = set(downloads.iterdir())
        page.click("#download")
        for _ in range(300):
            page.wait_for_timeout(100)
            for file in set(downloads.iterdir()) - before:
                if file.suffix not in (".part", ".crdownload") and file.stat().st_size:
                    return file
        pytest.fail("Nothing was downloaded.")

    return download


@pytest.fixture
def begin_study(page, visit):
    """Opens a study, and reaches its first task by keyboard."""

    def begin(made):
        visit(made)
        page.locator("#years-game").press("1")
        for key in ("Tab", "2", "Enter"):
            page.keyboard.press(key)
        page.locator("#task").wait_for()
        page.select_option("#speed", "4")

    return begin
