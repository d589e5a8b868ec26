from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core


class Crop(NamedTuple):
    """The part of a picture that stands for the whole, in pixels or in fractions of its sides."""

    x: float
    y: float
    width: float
    height: float
    flip: bool = False
    fractions: bool = False


class RandomResizedCrop(NamedTuple):
    """Drawn for each picture as by torchvision: ranges of its share of the area, and of width over height."""

    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)


def fields_of(fields: Sequence[Any] | None) -> _core._Crop:
    if fields is None:
        return None, False, False
    crop = Crop(*fields)
    box = [float(value) for value in crop[:4]]
    whole = all(isinstance(value, numbers.Integral) for value in crop[:4])
    if not crop.fractions and not whole and max(box) <= 1:
        raise ValueError(f"the crop {tuple(box)} is a pixel or less: for fractions, add fractions=True")
    return box, bool(crop.fractions), bool(crop.flip)
