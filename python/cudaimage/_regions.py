"""The parts of a picture that `mask` hides and `MotionDetector` ignores."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._batch import numbers_of

Regions: TypeAlias = str | ArrayLike | Sequence[ArrayLike]


def shapes_of(keyword: str, regions: Regions | None) -> list[list[float]]:
    """The numbers of each rectangle or polygon. A polygon's corners may come as pairs."""
    if regions is None:
        return []
    if isinstance(regions, str):
        return [[float(number) for number in part.split(",")] for part in regions.split(";") if part.strip()]
    parts = [numbers_of(part) for part in (regions if isinstance(regions, Sequence) else numbers_of(regions))]
    if parts and all(part.ndim == 0 or part.shape == (2,) for part in parts):
        parts = [np.array(parts)]
    if any(part.ndim > 1 and (part.shape[1:] != (2,) or len(part) < 3) for part in parts):
        raise ValueError(f"each of {keyword} is x, y, width and height, or three or more corners of x and y")
    return [part.ravel().tolist() for part in parts]
