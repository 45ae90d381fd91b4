import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOGSTRIKE_CACHE", str(tmp_path_factory.mktemp("cache")))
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
def dust2(data_dir, dust2_train):
    from fogstrike.maps import build_map

    return build_map(nav=data_dir / "dust2" / "de_dust2.nav.json", rounds=dust2_train)
