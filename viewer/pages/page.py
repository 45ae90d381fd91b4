"""Interactive pages: one HTML file with its scripts and its data inside."""

from __future__ import annotations

import base64
import json
import struct
import zlib
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._base.files import PathLike, atomic_path

ASSETS = Path(__file__).parent / "assets"

# The browser itself then refuses to fetch or send anything.
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
_SHARED_SCRIPTS = ("data.js", "symbols.js", "board.js", "legend.js")


class Changes(NamedTuple):
    """An unsigned array (frames, ...) to be packed as its change from frame to frame, which is small."""

    array: np.ndarray


def pack(content: Any) -> str:
    """Pack JSON values and numpy arrays as compressed text, which `unpack` in assets/data.js reads."""
    arrays = bytearray()

    def store(value: Any) -> Any:
        if isinstance(value, Changes):
            frames = value.array
            steps = np.diff(frames, axis=0, prepend=np.zeros_like(frames[:1]))
            return {**store(steps), "stride": frames[0].size}
        if isinstance(value, np.ndarray):
            start = len(arrays)
            arrays.extend(value.astype(value.dtype.newbyteorder("<")).tobytes())
            return {"$array": value.dtype.name, "from": start, "to": len(arrays)}
        if isinstance(value, Mapping):
            return {key: store(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [store(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    header = json.dumps(store(content), separators=(",", ":"), allow_nan=False).encode()
    return base64.b64encode(zlib.compress(struct.pack("<I", len(header)) + header + arrays)).decode()


def unpack_header(text: str) -> Any:
    """Return what `pack` took, with a description in place of each array."""
    raw = zlib.decompress(base64.b64decode(text))
    return json.loads(raw[4 : 4 + int.from_bytes(raw[:4], "little")])


class Page:
    """A page that works offline. In a notebook it shows inline, `height` pixels tall."""

    def __init__(
        self, title: str, markup: str, parts: Sequence[str], data: Mapping[str, Any], served: bool = False
    ) -> None:
        """Join the `parts`, scripts and style sheets. A page that is `served` may talk to its server."""

        def read(name: str) -> str:
            return (ASSETS / name).read_text(encoding="utf-8")

        # With no "<" left, nothing in the data can close its element.
        text = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
        scripts = [name for name in (*_SHARED_SCRIPTS, *parts) if name.endswith(".js")]
        code = "".join(f"<script>\n{read(name)}</script>\n" for name in scripts)
        style = "".join(read(name) for name in ("page.css", *parts) if name.endswith(".css"))
        policy = _POLICY + "; connect-src 'self'" * served
        self.height = 720
        self.html = (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            '<link rel="icon" href="data:,">\n'
            f"<title>{escape(title)}</title>\n<style>\n{style}</style></head>\n"
            f"<body>\n<noscript>This page needs JavaScript.</noscript>\n{read(markup)}"
            f'<script id="data" type="application/json">{text}</script>\n{code}</body></html>\n'
        )

    def save(self, path: PathLike) -> None:
        """Write the page to `path`, as one HTML file."""
        with atomic_path(path) as temporary:
            temporary.write_text(self.html, encoding="utf-8", errors="replace")

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and keys apart from the notebook's.
        return (
            f'<iframe srcdoc="{escape(self.html)}" sandbox="allow-scripts allow-downloads allow-forms" '
            f'style="width:100%;height:{self.height:d}px;border:0" title="fogstrike"></iframe>'
        )
