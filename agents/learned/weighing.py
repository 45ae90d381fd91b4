"""The two weighted sums around a learned bot's layers, for play and, with their gradients, for torch."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base.compiled import kernel, part, u32
from ..._base.intrinsics import accessors, sum_lanes
from .fields import load, splat, store
from .inputs import CORNERS, CORNERS_AT, FIELD_UNIT, SHARES_AT

EIGHT = 8  # an embedding's size is a multiple of this
load_eight, store_eight, splat_eight = accessors(EIGHT)


@part
def weigh_fields(weights: np.ndarray, fields: np.ndarray) -> Any:
    """Return the vector of sum_f weights[f] * fields[f, k] / FIELD_UNIT, over the choices k."""
    total = splat(0.0)
    for field in range(len(fields)):
        total = total + splat(weights[field]) * load(fields, field)
    return total * splat(1 / FIELD_UNIT)


@part
def embed_place(grids: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Blend the rows of `grids` that one player's `Inputs.values` name."""
    for block in range(grids.shape[1] // EIGHT):
        total = splat_eight(0.0)
        for corner in range(CORNERS):
            row = grids[u32(values[CORNERS_AT + corner])]
            total = total + splat_eight(values[SHARES_AT + corner]) * load_eight(row, block)
        store_eight(out, block, total)


@kernel
def weigh_rows(weights: np.ndarray, fields: np.ndarray, first: int, out: np.ndarray) -> None:
    """`weigh_fields` for each row, over as many fields from the `first` as there are weights."""
    for row in range(len(out)):
        store(out, row, weigh_fields(weights[row], fields[row][first : first + weights.shape[1]]))


@kernel
def weigh_rows_backward(gradient: np.ndarray, fields: np.ndarray, first: int, out: np.ndarray) -> None:
    for row in range(len(out)):
        scaled = load(gradient, row) * splat(1 / FIELD_UNIT)
        for field in range(out.shape[1]):
            out[row, field] = sum_lanes(scaled * load(fields[row], first + field))


@kernel
def embed_rows(grids: np.ndarray, values: np.ndarray, out: np.ndarray) -> bool:
    """Returns whether all of the corners are rows of `grids`."""
    for row in range(len(out)):
        for corner in range(CORNERS):
            if not 0 <= values[row, CORNERS_AT + corner] < len(grids):
                return False
        embed_place(grids, values[row], out[row])
    return True


@kernel
def embed_rows_backward(gradient: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(gradient)):
        for corner in range(CORNERS):
            into, share = out[u32(values[row, CORNERS_AT + corner])], values[row, SHARES_AT + corner]
            for block in range(out.shape[1] // EIGHT):
                added = splat_eight(share) * load_eight(gradient[row], block)
                store_eight(into, block, load_eight(into, block) + added)
