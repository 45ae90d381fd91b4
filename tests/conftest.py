import os
import queue
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Building the real map takes 30 s."""
    for item in items:
        if "dust2" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache folder. The workers share one, and so each map's building."""
    folder = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "FOGSTRIKE_CACHE",
            str((folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "cache"),
        )
        yield


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("FOGSTRIKE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real matches: set FOGSTRIKE_DATA to their folder (see docs/data.md)")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def dust2_train(data_dir):
    from fogstrike.rounds import read_rounds

    return read_rounds(data_dir / "dust2" / "train")


@pytest.fixture(scope="session")
def dust2_test(data_dir):
    from fogstrike.rounds import read_rounds

    return read_rounds(data_dir / "dust2" / "test")


@pytest.fixture(scope="session")
def dust2(data_dir, private_cache):
    from fogstrike.maps.datasets import load_dataset

    return load_dataset("dust2").map


@pytest.fixture(scope="session")
def hall():
    """One long room, the same from both ends but for its site, in which everybody sees everybody."""
    from fogstrike.maps import draw_map

    wall, floor = "#" * 62, "#T" + "." * 58 + "C#"
    return draw_map(
        "\n".join([wall, floor, floor, floor[:45] + "AAA" + floor[48:], floor, floor, wall]), name="hall"
    )


@pytest.fixture(scope="session")
def at(hall):
    """The x and y of the nth cell along the hall's middle."""
    low, middle = hall.centers[:, 0].min(), hall.centers[:, 1].mean()
    return lambda cell: np.array([low + 64.0 * cell, middle])


@pytest.fixture
def serving(tmp_path):
    """Starts a server in a thread, on the loopback address. Its rounds go to `played`."""
    from fogstrike.games.catalogue import game_named
    from fogstrike.play.keeping import Quota, RoundFolder
    from fogstrike.play.links import bind
    from fogstrike.play.lobby import Lobby
    from fogstrike.play.offer import make_offer
    from fogstrike.play.server import run_server
    from fogstrike.play.studies import Study

    running = []

    def serve(game="defuse", map="tiny", rules=(), most=100, stored=10**9, studies=(), **options):
        kind, quota, links = game_named(game), Quota(stored), queue.Queue()
        offer = make_offer(kind, kind.rules_type(**dict(rules)), map, **{"speed": 10} | options)
        lobby = Lobby(offer, RoundFolder(tmp_path / "played", quota), most, seed=0)
        offered = dict(enumerate((Study(path, tmp_path / "answers", quota) for path in studies), 1))
        thread = threading.Thread(target=run_server, args=(lobby, bind("127.0.0.1", 0), links.put, offered))
        thread.start()
        running.append((lobby, thread))
        return links.get(timeout=60)

    yield serve
    for lobby, thread in running:
        lobby.done.set()
        thread.join()
