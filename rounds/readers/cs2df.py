"""cs2-demo-format 2.0 and 3.0: a zip of JSON files for one Counter-Strike 2 match.

Version 2 names players by Steam id and keeps place names in a file of their own. Version 3 names
them by index and codes arrays as differences. The `cs2df` package defines both.
"""

from __future__ import annotations

import codecs
import hashlib
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
import numpy as np

from ..._base.errors import InputError
from ..counterstrike import (
    BOMB_EVENTS,
    END_REASONS,
    GRENADE_EVENTS,
    find_leavers,
    is_person,
    kill_flags,
    known_point,
    match_id,
    played_again,
    site_name,
)
from ..draft import CUT_OFF, DEFUSE_SIDES, NO_TRACKS, RESTARTED, WARM_UP, Draft, Dropped, Happening, Point
from ..flashes import Flash, flashes_in_samples, flashes_in_track, mark_blind
from ..limits import (
    MAX_ARCHIVE_BYTES,
    MAX_ARCHIVE_MEMBERS,
    MAX_REPLAY_ROUND_BYTES,
    check_round_size,
    check_unpacked_size,
)
from ..types import HAS_BOMB, HAS_KIT, Event, Player, Weapon
from ..weapons import GUNS, weapon_class
from . import cs2df_schema as schema
from .cs2df_faults import correct_fire, correct_sides, frames_lost_before

_FORMAT = "cs2-demo-format/"
_VERSIONS = ("2", "3")
_ENCRYPTED_BIT = 1
_ALIVE_BIT, _FLASH_BIT = 1, 8
_FLAG_BITS = {2: HAS_BOMB, 4: HAS_KIT}
_FLASH_UNIT_SECONDS = 0.1
_Row = TypeVar("_Row", bound=schema.Row)


def is_unpacked_archive(folder: Path) -> bool:
    """Return whether a folder holds the files of one archive, as when a browser has unzipped it."""
    return all((folder / name).is_file() for name in ("manifest.json", "rounds.json", "replay.json"))


def read_archive(path: Path) -> Iterator[Draft | Dropped]:
    """Read the rounds of one archive, zipped or not."""
    if path.is_dir():
        sizes = {file.name: file.stat().st_size for file in path.glob("*.json")}
        match = _Match(sizes, lambda name: open(path / name, "rb"))  # noqa: SIM115
    else:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            # Other methods unpack without bound, whatever size is asked for.
            if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
                raise InputError("it is packed with another method than deflate. Unpack it first.")
            if any(member.flag_bits & _ENCRYPTED_BIT for member in members):
                raise InputError("it is protected by a password. Unpack it first.")
            match = _Match({member.filename: member.file_size for member in members}, archive.open)
    headers = sorted(match.rounds, key=lambda header: (header.round_number, header.end_tick))
    for header, again in zip(headers, played_again([h.round_number for h in headers]), strict=True):
        yield Dropped(match.name, header.round_number, RESTARTED) if again else match.draft(header)


class _Match:
    """The decoded files of an archive, with their rows grouped by round."""

    def __init__(self, sizes: dict[str, int], open_file: Callable[[str], IO[bytes]]) -> None:
        self._sizes, self._open_file, self._bytes_read = sizes, open_file, 0
        self._open_manifest()
        self.teams = self._load("match", schema.Match, schema.Match())
        self.people = self._load("players", list[schema.Person])
        self.rounds = self._load("rounds", list[schema.RoundHeader])
        self.replay = self._load("replay", schema.Replay)
        self.raw_tracks = {
            self._decode("replay", raw, schema.Row).round_number: raw for raw in self.replay.rounds
        }
        self.kills = self._rows("kills", schema.Kill)
        self.damages = self._rows("damages", schema.Damage)
        self.bombs = self._rows("bombs", schema.Bomb)
        self.grenades = self._rows("grenades", schema.Grenade)
        self.samples = self._rows("positions1s", schema.Sample)
        self.shots = self._rows("shots", schema.Shot) if self.version == 2 else self._coded_shots()
        self.name = self._name()

    def _open_manifest(self) -> None:
        if len(self._sizes) > MAX_ARCHIVE_MEMBERS:
            raise InputError(
                f"it holds {len(self._sizes):,} files, over the limit of {MAX_ARCHIVE_MEMBERS:,}. "
                "Give one match archive."
            )
        check_unpacked_size(sum(self._sizes.values()))
        if "xl/workbook.xml" in self._sizes or "content.xml" in self._sizes:
            raise InputError("it is a spreadsheet's workbook. Save the sheet as CSV.")
        # An archive that was unpacked and zipped again has its files inside a folder.
        found = [name for name in self._sizes if name.split("/")[-1] == "manifest.json"]
        if len(found) != 1:
            raise InputError(
                "it is a zip file, but not a cs2-demo-format match archive (which holds one "
                "manifest.json). If it holds logs, unpack it first."
            )
        self._folder = found[0].removesuffix("manifest.json")
        self.manifest = self._decode("manifest", self._read(found[0]), schema.Manifest)
        version = self.manifest.schema_version.removeprefix(_FORMAT).split(".")[0]
        if version not in _VERSIONS:
            raise InputError(
                f"its format is {self.manifest.schema_version[:40]!r}, and this fogstrike reads "
                f"{_FORMAT}2 and 3. Upgrade fogstrike, or export the match again."
            )
        self.version = int(version)

    def _read(self, name: str) -> bytes:
        self._bytes_read += self._sizes[name]
        check_unpacked_size(self._bytes_read, MAX_ARCHIVE_BYTES)
        with self._open_file(name) as file:
            return file.read(self._sizes[name]).removeprefix(codecs.BOM_UTF8)

    def _decode(self, key: str, data: bytes | msgspec.Raw, shape: Any) -> Any:
        try:
            return msgspec.json.decode(data, type=shape)
        except msgspec.DecodeError as error:
            raise InputError(f"its {key} file is damaged ({error}). Export it again.") from None

    def _load(self, key: str, shape: Any, default: Any = None) -> Any:
        listed = self.manifest.files.get(key)
        name = self._folder + (listed or f"{key}.json")
        if name in self._sizes:
            return self._decode(key, self._read(name), shape)
        if listed or default is None:
            raise InputError(f"it has no {name}. Export the match again, with its replay.")
        return default

    def _rows(self, key: str, row: type[_Row]) -> defaultdict[int, list[_Row]]:
        grouped = defaultdict(list)
        for one in self._load(key, list[row], []):  # type: ignore[valid-type]
            grouped[one.round_number].append(one)
        return grouped

    def _coded_shots(self) -> defaultdict[int, list[schema.Shot]]:
        coded = self._load("shots", schema.CodedShots, schema.CodedShots())
        names = dict(enumerate(coded.weapon_dict))
        grouped = defaultdict(list)
        for track in coded.tracks:
            number = track.round_number
            if len(track.tick) != len(track.weapon):
                raise InputError("its shots file is damaged (columns of unequal length). Export it again.")
            for tick, weapon in zip(np.cumsum(track.tick).tolist(), track.weapon, strict=True):
                shot = schema.Shot(number, tick, names.get(weapon), player_index=track.player_index)
                grouped[number].append(shot)
        return grouped

    def _name(self) -> str:
        """Return an id that the content gives, so that it survives renaming the file."""
        content = self.manifest.demo.hash or hashlib.sha256(repr(self.rounds).encode()).hexdigest()
        return match_id((self.teams.team_a.name, self.teams.team_b.name), self.manifest.map_name, content)

    def _person(self, steam_id: str | None, index: int | None) -> schema.Person | None:
        if index is not None:
            return self.people[index] if 0 <= index < len(self.people) else None
        return next((person for person in self.people if person.steam_id64 == steam_id), None)

    def _player(self, track: schema.Track, header: schema.RoundHeader) -> Player:
        person = self._person(track.steam_id64, track.player_index)
        if person is None:
            raise InputError("its replay names a player whom players.json lacks. Export it again.")
        in_a = (track.team_key or person.team_key) == "teamA"
        side = track.side or (header.team_a_side if in_a else header.team_b_side)
        team = (self.teams.team_a if in_a else self.teams.team_b).name or ""
        steam_id = person.steam_id64
        return Player(person.name or steam_id, steam_id, DEFUSE_SIDES.index(side), team, is_person(steam_id))

    def draft(self, header: schema.RoundHeader) -> Draft | Dropped:
        """Return one round, from the end of its freeze time to just before its end tick."""
        number, start = header.round_number, header.freeze_end_tick
        if number < 1:
            return Dropped(self.name, number, WARM_UP)
        if header.winner_side not in DEFUSE_SIDES or header.end_tick <= start:
            return Dropped(self.name, number, CUT_OFF)
        if number not in self.raw_tracks:
            return Dropped(self.name, number, NO_TRACKS)
        check_unpacked_size(len(self.raw_tracks[number]), MAX_REPLAY_ROUND_BYTES)
        replay = self._decode("replay", self.raw_tracks[number], schema.ReplayRound)
        duration = (header.end_tick - start) / self.manifest.tickrate
        check_round_size(number, replay.frame_count, len(replay.players), duration)
        # A coach, who is never alive, need not be among the archive's players.
        replay.players = [
            t for t in replay.players if any(t.flags) or self._person(t.steam_id64, t.player_index)
        ]
        ticks = self._ticks(replay, header)
        within = (ticks >= start) & (ticks < header.end_tick)
        if not within.any() or not replay.players:
            return Dropped(self.name, number, NO_TRACKS)
        draft = Draft(
            match=self.name,
            number=number,
            map_name=self.manifest.map_name,
            players=[self._player(track, header) for track in replay.players],
            time=(ticks[within] - start) / self.manifest.tickrate,
            winner=DEFUSE_SIDES.index(header.winner_side),
            reason=END_REASONS.get(header.end_reason, "unknown"),
            duration=duration,
        )
        for slot, track in enumerate(replay.players):
            self._fill_track(draft, slot, track, within)
        self._fill_sampled_places(draft, start)
        if not draft.labels:
            draft.missing.add("place")
        draft.happenings = list(self._happenings(draft, start))
        for slot, track in enumerate(replay.players):
            mark_blind(draft, slot, self._flashes(draft, track, within, start))
        correct_sides(draft)
        find_leavers(draft)
        draft.sort_players()
        if np.any(np.diff(ticks) != replay.tick_step):
            draft.repairs["rounds whose frames were put back in time"] += 1
        return draft

    def _ticks(self, replay: schema.ReplayRound, header: schema.RoundHeader) -> np.ndarray:
        """Return the tick of each frame, once the tracks are known to have that many."""
        start, step, count = replay.start_tick, replay.tick_step, replay.frame_count
        for track in replay.players:
            lengths = set(map(len, (track.x, track.y, track.z, track.yaw)))
            lengths |= {len(track.hp), len(track.weapon), len(track.flags)}
            lengths |= {len(track.place) or count, len(track.flash) or count}
            if lengths != {count}:
                raise InputError(
                    f"round {header.round_number} of its replay has a track that is not {count} frames "
                    "long. Export the match again."
                )
        frames = np.arange(count)
        lost = (header.end_tick - start) // step - count
        if self.version == 2 and lost > 0 and count and replay.players:
            scale = self.replay.meta.coord_scale
            positions = {
                t.steam_id64 or "": np.nan_to_num(np.array([t.x, t.y, t.z], float).T) * scale
                for t in replay.players
            }
            frames += frames_lost_before(positions, self.samples[header.round_number], start, step, lost + 1)
        return start + step * frames

    def _fill_track(self, draft: Draft, slot: int, track: schema.Track, within: np.ndarray) -> None:
        def column(values: Sequence[float | None], coded: bool = False) -> np.ndarray:
            array = np.array(values, np.float64)
            return (array.cumsum() if coded and self.version == 3 else array)[within]

        def looked_up(values: Sequence[int], table: Sequence[int], default: int) -> np.ndarray:
            index = column(values)
            return np.array([*table, default])[np.clip(index, -1, len(table)).astype(int)]

        meta, tracks = self.replay.meta, draft.tracks
        for axis, values in enumerate((track.x, track.y, track.z)):
            draft.position[:, slot, axis] = column(values, coded=True) * meta.coord_scale
        draft.position[~draft.position[:, slot].any(axis=1), slot] = np.nan  # the origin means unknown
        tracks["yaw"][:, slot] = column(track.yaw, coded=True) / meta.angle_scale
        tracks["health"][:, slot] = column(track.hp)
        bits = column(track.flags).astype(np.int64)
        tracks["alive"][:, slot] = bits & _ALIVE_BIT
        tracks["flags"][:, slot] = sum(ours * (bits & bit > 0) for bit, ours in _FLAG_BITS.items())
        weapons = [weapon_class(name) for name in self.replay.weapon_dict]
        tracks["weapon"][:, slot] = looked_up(track.weapon, weapons, Weapon.OTHER)
        if track.place:
            places = [draft.label(name) for name in self.replay.place_dict]
            tracks["place"][:, slot] = looked_up(track.place, places, -1)

    def _flashes(self, draft: Draft, track: schema.Track, within: np.ndarray, start: int) -> list[Flash]:
        """Version 3 gives a flash's duration in every frame, and version 2 once a second."""
        if track.flash:
            return flashes_in_track(draft.time, np.array(track.flash)[within] * _FLASH_UNIT_SECONDS)
        held = np.array(track.flags, np.float64)[within].astype(np.int64) & _FLASH_BIT > 0
        samples = sorted(
            Flash((sample.tick - start) / self.manifest.tickrate, sample.flash_duration_remaining)
            for sample in self.samples[draft.number]
            if sample.flash_duration_remaining and sample.steam_id64 == track.steam_id64
        )
        bursts = [one.time for one in draft.happenings if one.kind == Event.FLASH]
        return flashes_in_samples(draft.time, held, samples, bursts)

    def _fill_sampled_places(self, draft: Draft, start: int) -> None:
        """Give each frame the place of that player's nearest once-a-second sample."""
        by_player = defaultdict(list)
        for sample in sorted(self.samples[draft.number], key=lambda sample: sample.tick):
            if sample.alive:
                by_player[sample.steam_id64].append(sample)
        for slot, player in enumerate(draft.players):
            if samples := by_player[player.id]:
                time = (np.array([s.tick for s in samples]) - start) / self.manifest.tickrate
                nearest = np.searchsorted((time[1:] + time[:-1]) / 2, draft.time)
                places = np.array([draft.label(s.last_place_name) for s in samples])
                draft.tracks["place"][:, slot] = places[nearest]

    def _happenings(self, draft: Draft, start: int) -> Iterator[Happening]:
        slots = {player.id: slot for slot, player in enumerate(draft.players)}

        def who(steam_id: str | None, index: int | None) -> int:
            person = self._person(steam_id, index)
            return slots.get(person.steam_id64, -1) if person else -1

        def when(tick: int) -> float:
            return float((tick - start) / self.manifest.tickrate)

        for shot in self.shots[draft.number]:
            if (weapon := weapon_class(shot.weapon)) in GUNS:
                actor = who(shot.steam_id64, shot.player_index)
                yield Happening(when(shot.tick), Event.SHOT, actor, weapon=weapon)
        for hit in self.damages[draft.number]:
            yield Happening(
                when(hit.tick),
                Event.DAMAGE,
                who(hit.attacker_steam_id64, hit.attacker_index),
                who(hit.victim_steam_id64, hit.victim_index),
                weapon_class(hit.weapon),
                amount=hit.health_damage,
                position=_point(hit.attacker_position),
                target_position=_point(hit.victim_position),
                flags=kill_flags(headshot=hit.hitgroup == "head"),
            )
        for kill in self.kills[draft.number]:
            yield Happening(
                when(kill.tick),
                Event.KILL,
                who(kill.killer_steam_id64, kill.killer_index),
                who(kill.victim_steam_id64, kill.victim_index),
                weapon_class(kill.weapon),
                position=_point(kill.killer_position),
                target_position=_point(kill.victim_position),
                flags=kill_flags(kill.penetrated_objects, kill.through_smoke, kill.headshot),
            )
        for bomb in self.bombs[draft.number]:
            if bomb.type in BOMB_EVENTS:
                yield Happening(
                    when(bomb.tick),
                    BOMB_EVENTS[bomb.type],
                    who(bomb.actor_steam_id64, bomb.actor_index),
                    position=None if bomb.type == "exploded" else _point(bomb.position),
                    label=site_name(bomb.site),
                )
        for grenade in self.grenades[draft.number]:
            if grenade.grenade in GRENADE_EVENTS and grenade.effect_tick is not None:
                flight = when(grenade.effect_tick) - when(grenade.throw_tick or grenade.effect_tick)
                yield correct_fire(
                    Happening(
                        when(grenade.effect_tick),
                        GRENADE_EVENTS[grenade.grenade],
                        who(grenade.thrower_steam_id64, grenade.thrower_index),
                        amount=max(flight, 0.0),
                        until=None if grenade.destroy_tick is None else when(grenade.destroy_tick),
                        position=_point(grenade.effect_position),
                    )
                )


def _point(point: schema.Point | None) -> Point:
    return known_point(point.x, point.y, point.z) if point else None
