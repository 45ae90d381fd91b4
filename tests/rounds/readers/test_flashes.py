"""`FLASHED` lasts for a flash's duration, whatever the format calls flashed."""

import numpy as np

from fogstrike.rounds import read_rounds
from fogstrike.rounds.types import FLASHED

STEAM = 76561198000000000
# Time and duration: a weak flash, a strong one, and another before the game has cleared that.
FLASHES = [(0.5, 1.0), (3.5, 3.0), (7.5, 1.5)]
BLIND = [0.5, 1.0, 3.5, 4.0, 4.5, 5.0, 5.5, 6.0, 7.5, 8.0, 8.5]


def held(time, flashes=FLASHES):
    """The game's `m_flFlashDuration`."""
    start, duration = max((one for one in flashes if one[0] <= time), default=(0, 0))
    return duration * (time < start + 1.4 * duration)


def blind_times(one):
    frames, slots = np.nonzero(one.flags & FLASHED)
    assert {one.players[slot].name for slot in slots} == {"Zoë"}
    return one.time[frames].tolist()


def version_2(match, flashes):
    files = match.archive_files(2)
    files["replay"]["rounds"][0]["players"][0]["flags"] = [
        1 + 8 * bool(held(t, flashes)) for t in match.times
    ]
    for sample in files["positions-1s"]:
        if sample["steamId64"] == str(STEAM):
            sample["flashDurationRemaining"] = held((sample["tick"] - match.start(1)) / match.rate, flashes)
    files["grenades"] = [
        {"roundNumber": 1, "grenade": "flashbang", "effectTick": match.tick(1, time)} for time, _ in flashes
    ]
    return files


def test_version_2(match, tmp_path):
    path = match.write_archive(tmp_path / "m.zip", version_2(match, FLASHES))
    assert blind_times(read_rounds(path)[0]) == BLIND


def test_version_2_without_samples(match, tmp_path):
    files = version_2(match, [(3.5, 2.8)]) | {"positions-1s": []}
    assert blind_times(read_rounds(match.write_archive(tmp_path / "m.zip", files))[0]) == BLIND[2:8]


def test_version_3(match, tmp_path):
    files = match.archive_files(3)
    files["replay"]["rounds"][0]["players"][0]["flash"] = [10 * held(time) for time in match.times]
    assert blind_times(read_rounds(match.write_archive(tmp_path / "m.zip", files))[0]) == BLIND


def test_esta(match, tmp_path):
    game = match.esta()
    game["gameRounds"][0]["flashes"] = [
        {"tick": match.tick(1, time), "playerSteamID": STEAM, "flashDuration": duration}
        for time, duration in FLASHES
    ]
    assert blind_times(read_rounds(match.write_esta(tmp_path / "m.json", game))[0]) == BLIND


def test_the_real_match_is_blind_alike_in_both_versions(data_dir):
    (twin,) = (data_dir / "dust2" / "train").glob("2026-05-17*")
    old, new = (
        np.concatenate([one.flags & FLASHED > 0 for one in read_rounds(path)])
        for path in (twin, data_dir / "formats" / "cs2df-3.0")
    )
    assert np.count_nonzero(old & new) > 0.9 * np.count_nonzero(old | new)
