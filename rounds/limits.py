"""Limits on what a file may claim, well above real use, and the checks that enforce them."""

from __future__ import annotations

from .._base.errors import InputError

MAX_UNPACKED_BYTES = 1 << 30  # one log, or one row group of a stored file
MAX_ARCHIVE_BYTES = 256 << 20  # the files that are read from one match archive, unpacked
MAX_ARCHIVE_MEMBERS = 1_000
MAX_REPLAY_ROUND_BYTES = 32 << 20  # the JSON of one round's tracks in an archive
MAX_LINE_CHARACTERS = 1 << 17
MAX_ROUNDS_IN_A_LOG = 100_000
MAX_PLAYERS = 256  # in one round
MAX_ROUND_SECONDS = 4 * 3600.0
MAX_ROUND_SAMPLES = 20_000_000  # frames times players
MAX_TABLE_ROWS = 100_000_000
MAX_COLUMNS = 1_000
MAX_LABELS = 10_000  # places and sites in one round
MAX_COORDINATE = 1e6  # world units


def check_round_size(number: int, frames: int, players: int, seconds: float) -> None:
    """Refuse a round past the limits, before its arrays are made."""
    if players > MAX_PLAYERS:
        raise InputError(
            f"round {number} has {players:,} players, over the limit of {MAX_PLAYERS}. "
            "Check that each player keeps one name."
        )
    if not seconds <= MAX_ROUND_SECONDS:
        raise InputError(
            f"round {number} lasts {seconds:,.0f} s, over the limit of {MAX_ROUND_SECONDS:,.0f} s. "
            "Check the unit of time, or split the round."
        )
    if frames * max(players, 1) > MAX_ROUND_SAMPLES:
        raise InputError(
            f"round {number} has {frames:,} frames of {players} players, over the limit of "
            f"{MAX_ROUND_SAMPLES:,} positions. Log fewer frames a second, or split the round."
        )


def check_unpacked_size(size: int, limit: int = MAX_UNPACKED_BYTES) -> None:
    """Refuse a file that unpacks to more than the limit."""
    if size > limit:
        raise InputError(
            f"it unpacks to more than the limit of {limit >> 20:,} MB. Split it into one file for each match."
        )
