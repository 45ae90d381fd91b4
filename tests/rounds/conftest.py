"""A made-up match whose every position follows a formula, and writers for it in each format."""

import json
import lzma
import zipfile
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import pytest

STEAM = 76561198000000000
NAMES = ["Zoë", "ana", "bo b", "cy", "dee", "Émile", "fay", "gus", "hal", "ivy"]
SECONDS, KILL_TIME, PLANT_TIME = 12, 6.25, 8.0
KILLER, VICTIM, PLANTER = 0, 7, 1


@dataclass
class Match:
    """Players 0 to 4 attack in the first round. In each round, 0 kills 7 and 1 plants or defuses."""

    shift: int = 0
    numbers: tuple = (1, 2)
    rate: int = 64
    names: list = field(default_factory=lambda: list(NAMES))

    def position(self, number, player, time):
        time = min(time, 6.0) if player == VICTIM else time
        return [self.shift + 100 * player + 200 * time, 50 * number - 40 * time - 30 * player, 8 + player]

    def yaw(self, player):
        return 10 * player - 40

    def alive(self, player, time):
        return player != VICTIM or time < KILL_TIME

    def start(self, number):
        return self.rate * (100 * number + 15)

    def tick(self, number, time):
        return self.start(number) + round(time * self.rate)

    @property
    def times(self):
        return np.arange(0, SECONDS, 0.5).tolist()

    def check(self, rounds, names=None):
        """The rounds hold exactly this match's tracks."""
        assert [one.number for one in rounds] == list(self.numbers)
        for one in rounds:
            assert one.time.tolist() == self.times
            assert len(one.players) == 10
            for slot, player in enumerate(one.players):
                index = (names or self.names).index(player.name)
                assert one.sides[player.side] == ("t" if index < 5 else "ct")
                expected = [self.position(one.number, index, time) for time in self.times]
                np.testing.assert_allclose(one.position[:, slot], expected, atol=1e-3)
                np.testing.assert_allclose(one.yaw[:, slot], self.yaw(index), atol=1e-3)
                assert one.alive[:, slot].tolist() == [self.alive(index, time) for time in self.times]

    def table(self):
        return pl.DataFrame(
            {
                "round": number,
                "time": time,
                "player": self.names[player],
                "side": "t" if player < 5 else "ct",
                **dict(zip("xyz", map(float, self.position(number, player, time)), strict=True)),
                "yaw": float(self.yaw(player)),
                "alive": self.alive(player, time),
            }
            for number in self.numbers
            for time in self.times
            for player in range(10)
        )

    def archive_files(self, version=2):
        """The JSON files of a cs2-demo-format archive, by name."""

        def who(role, player):
            if version == 3:
                return {f"{role or 'player'}Index": player}
            return {f"{role}SteamId64" if role else "steamId64": str(STEAM + player)}

        def coded(values):
            return np.diff(values, prepend=0).tolist() if version == 3 else list(values)

        def track(number, player):
            points = np.array([self.position(number, player, time) for time in self.times], int)
            alive = [int(self.alive(player, time)) for time in self.times]
            return {
                **who("", player),
                **({"place": [0] * len(alive)} if version == 3 else {"side": "t" if player < 5 else "ct"}),
                **{axis: coded(points[:, index].tolist()) for index, axis in enumerate("xyz")},
                "yaw": coded([self.yaw(player) * (10 if version == 3 else 1)] * len(alive)),
                "hp": [100 * one for one in alive],
                "weapon": [0] * len(alive),
                "flags": [one * (3 if player == PLANTER else 1) for one in alive],
            }

        def event(number, time, **fields):
            return {"roundNumber": number, "tick": self.tick(number, time), **fields}

        def point(*xyz):
            return dict(zip("xyz", xyz, strict=True))

        numbers, step = self.numbers, self.rate // 2
        kill = {**who("killer", KILLER), **who("victim", VICTIM), "weapon": "ak47", "penetratedObjects": 1}
        files = {
            "manifest": {
                "schemaVersion": f"cs2-demo-format/{version}.0",
                "mapName": "de_test",
                "tickrate": self.rate,
                "demo": {"hash": f"{self.shift:04}{numbers[0]:04}"},
                "files": {"positions1s": "positions-1s.json"} if version == 2 else {},
            },
            "match": {"teamA": {"name": "Owls"}, "teamB": {"name": "Foxes"}},
            "players": [
                {"steamId64": str(STEAM + i), "name": name, "teamKey": "teamA" if i < 5 else "teamB"}
                for i, name in enumerate(self.names)
            ],
            "rounds": [
                {
                    "roundNumber": number,
                    "freezeEndTick": self.start(number),
                    "endTick": self.tick(number, SECONDS),
                    "teamASide": "t",
                    "teamBSide": "ct",
                    "winnerSide": "t",
                    "endReason": "target_bombed",
                }
                for number in numbers
            ],
            "replay": {
                "meta": {"coordScale": 1, **({"angleScale": 10} if version == 3 else {})},
                "weaponDict": ["ak47"],
                "placeDict": ["Yard"],
                "rounds": [
                    {
                        "roundNumber": number,
                        "startTick": self.start(number),
                        "tickStep": step,
                        "frameCount": len(self.times),
                        "players": [track(number, player) for player in range(10)],
                    }
                    for number in numbers
                ],
            },
            "kills": [event(n, KILL_TIME, **kill) for n in numbers],
            "damages": [],
            "bombs": [
                event(n, PLANT_TIME, type="planted", site="a", **who("actor", PLANTER)) for n in numbers
            ],
            "grenades": [
                {"roundNumber": n, "grenade": "smoke", "effectTick": self.tick(n, 2), "destroyTick": None}
                | {"effectPosition": point(5, 6, 7)}
                for n in numbers
            ],
        }
        if version == 3:
            shots = [
                {"roundNumber": n, **who("", 0), "tick": [self.tick(n, 1.25)], "weapon": [0]} for n in numbers
            ]
            return files | {"shots": {"weaponDict": ["weapon_ak47"], "tracks": shots}}
        return files | {
            "shots": [
                event(n, 1.25, **who("", 0), weapon="weapon_ak47", position=point(0, 0, 0)) for n in numbers
            ],
            "positions-1s": [
                event(n, time, **who("", p), position=point(*self.position(n, p, time)), lastPlaceName="Yard")
                for n in numbers
                for time in range(SECONDS)
                for p in range(10)
                if self.alive(p, time)
            ],
        }

    def write_archive(self, path, files=None):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in (files or self.archive_files()).items():
                archive.writestr(f"{name}.json", json.dumps(content))
        return path

    def esta(self):
        def state(number, player, time):
            return {
                "steamID": STEAM + player,
                "name": self.names[player],
                **dict(zip("xyz", self.position(number, player, time), strict=True)),
                "viewX": self.yaw(player),
                "hp": 100 * self.alive(player, time),
                "isAlive": self.alive(player, time),
                "isBot": False,
                "activeWeapon": "AK-47",
                "lastPlaceName": "Yard",
            }

        def game_round(number):
            smoke = {"grenadeEntityID": 9, "startTick": self.tick(number, 2), "x": 5, "y": 6, "z": 7}
            return {
                "roundNum": number,
                "isWarmup": False,
                "freezeTimeEndTick": self.start(number),
                "endTick": self.tick(number, SECONDS),
                "tScore": number - 1,
                "ctScore": 0,
                "endTScore": number,
                "endCTScore": 0,
                "tTeam": "Owls",
                "ctTeam": "Foxes",
                "winningSide": "T",
                "roundEndReason": "TargetBombed",
                "kills": [
                    {"tick": self.tick(number, KILL_TIME), "weapon": "AK-47", "isWallbang": True}
                    | {"attackerSteamID": STEAM + KILLER, "victimSteamID": STEAM + VICTIM}
                ],
                "damages": None,
                "bombEvents": [
                    {"tick": self.tick(number, PLANT_TIME), "playerSteamID": STEAM + PLANTER}
                    | {"bombAction": "plant", "bombSite": "A"}
                ],
                "frames": [
                    {
                        "tick": self.tick(number, time),
                        "t": {"teamName": "Owls", "players": [state(number, p, time) for p in range(5)]},
                        "ct": {
                            "teamName": "Foxes",
                            "players": [state(number, p, time) for p in range(5, 10)],
                        },
                        "smokes": [smoke] if time >= 2 else None,
                    }
                    for time in self.times
                ],
            }

        return {
            "mapName": "de_test",
            "tickRate": self.rate,
            "gameRounds": list(map(game_round, self.numbers)),
        }

    def write_esta(self, path, game=None):
        data = json.dumps(game or self.esta()).encode()
        path.write_bytes(lzma.compress(data, preset=0) if path.suffix == ".xz" else data)
        return path

    def csviz(self, frozen_frames=0):
        """The first round, in which the dead have no lines."""
        lines = ["!VERSION, 120", "!ROUND_START, de_test", f"!FREQUENCY, {self.rate // 2}"]
        lines += [f"!TICKRATE, {self.rate}.000002", f"*BOMB_PICKUP, 1, {20 + PLANTER}"]
        for time in [-0.5 * (frozen_frames - i) for i in range(frozen_frames)] + self.times:
            lines.append(f"#{self.tick(1, time)}")
            for p in filter(lambda p: self.alive(p, time), range(10)):
                x, y, z = self.position(1, p, max(time, 0))
                side = 2 if p < 5 else 3
                lines.append(
                    f"{20 + p}, {self.names[p]}, STEAM_0:0:{p}, {side}, 1, 100, "
                    f"{x:g}, {y:g}, {z}, 0, {self.yaw(p)}, 0"
                )
            if time == 6:
                hit = f"{self.tick(1, KILL_TIME)}, {20 + VICTIM}, {20 + KILLER}, 1, 1, 2, 3, 4, 5, 6"
                lines += [f"*HURT, {hit}", f"*KILL, {hit}", "90,,1,2,3", "*ZOOM"]
        lines += [
            f"*BOMB_PLANT, {self.tick(1, PLANT_TIME)}, 151, 0, 1700, -300",
            "!ROUND_END,2,1, #Target_Bombed",
        ]
        return "\n".join(lines) + "\n"


@pytest.fixture(scope="session")
def make_match():
    return Match


@pytest.fixture
def match():
    return Match()


@pytest.fixture(scope="session")
def table():
    return Match().table()


@pytest.fixture(scope="session")
def run_import():
    """Gives the rounds and the report of an import."""
    from fogstrike.rounds.importing.importer import import_logs
    from fogstrike.rounds.settings import make_settings

    def run(source, events=None, strict=False, **options):
        return import_logs(source, make_settings(None, options), events, strict)

    return run
