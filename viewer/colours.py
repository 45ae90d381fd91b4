"""The colours of every drawing. The palette is Okabe and Ito's, made for colour-blind readers."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

#: For lines and bars on white. The first two are the sides', T then CT.
PALETTE = ("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#999999")
SIDE_COLOURS = PALETTE[:2]

#: For sides on the dark map. A game with more sides than this repeats them.
PLAYER_COLOURS = ("#F5A91C", "#56B4E9", "#1FC596", "#F0E442", "#CC79A7", "#E8702A", "#E8ECF2")

DARK = {
    "void": "#0e1117",
    "low": "#2b3240",
    "high": "#4b5568",
    "wall": "#8d99ae",
    "text": "#e8ecf2",
    "muted": "#a9b3c4",
    "smoke": "#c5cbd6",
    "bomb": "#ff5d47",
    "light": "#f4f1dc",
}

# Heat rises in lightness as well as in hue, so it reads without colour vision.
_HEAT_STOPS = np.array(
    [
        [0.00, 110, 60, 200, 0],
        [0.25, 125, 60, 215, 95],
        [0.55, 200, 70, 200, 190],
        [0.80, 255, 125, 190, 230],
        [1.00, 255, 235, 240, 250],
    ]
)
HEAT_LEVELS = 20
#: The hottest colour means this many times the density of an even spread over the map.
HOTTEST_RATIO = 40.0
HEAT_LOG_STEP = float(np.log1p(HOTTEST_RATIO)) / (HEAT_LEVELS - 1)
#: (levels, 4) red, green, blue and opacity.
HEAT_COLOURS = np.stack(
    [
        np.interp(np.linspace(0, 1, HEAT_LEVELS), _HEAT_STOPS[:, 0], _HEAT_STOPS[:, channel])
        for channel in range(1, 5)
    ],
    axis=1,
).astype(np.uint8)


def heat_levels(density: ArrayLike) -> NDArray[np.uint8]:
    """Return rows of `HEAT_COLOURS` for densities (..., cells); levels past its end take the last row.

    The scale is logarithmic and fixed, so two beliefs, or two moments, can be compared by eye.
    """
    values = np.asarray(density, dtype=np.float32)
    ratio = values / np.maximum(values.mean(axis=-1, keepdims=True), 1e-20)
    return np.asarray(np.rint(np.log1p(ratio) / HEAT_LOG_STEP), dtype=np.uint8)


def rgb(colour: str) -> tuple[int, int, int]:
    """Return the channels of "#rrggbb"."""
    return int(colour[1:3], 16), int(colour[3:5], 16), int(colour[5:7], 16)
