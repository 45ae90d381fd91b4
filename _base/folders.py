"""Where downloads and fitted beliefs are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """`FOGSTRIKE_CACHE`, or the user's cache folder. It may be missing or read-only."""
    return Path(os.environ.get("FOGSTRIKE_CACHE") or platformdirs.user_cache_dir("fogstrike"))
