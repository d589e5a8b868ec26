"""The keywords are the properties of the elements."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _keywords
from ._batch import numbers_of
from ._call import Call, CallOptions
from ._image import Image
from ._keywords import Color, Size, filled
from ._regions import Regions, shapes_of
from ._settings import Method

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._sources import Source, Sources

Border = Literal["replicate", "reflect", "zero"]


class ResizeOptions(CallOptions, total=False):
    width: int
    height: int
    factor: float
    method: Method
    fit: Literal["stretch", "cover", "pad", "contain"]
    size_multiple: int
    crop_left: int
    crop_right: int
    crop_top: int
    crop_bottom: int
    video_direction: Literal["identity", "90r", "180", "90l", "horiz", "vert", "ul-lr", "ur-ll", "auto"]
    bar_color: Color


class MedianOptions(CallOptions, total=False):
    radius_x: int
    radius_y: int
    border: Border
    replace: Literal["all", "outliers", "specks"]
    threshold: int


class BilateralOptions(CallOptions, total=False):
    sigma_space: float
    sigma_color: float
    border: Border
    strength: Literal["fixed", "auto"]
    amount: float


class DenoiserOptions(BilateralOptions, total=False):
    radius: int


class JointBilateralOptions(CallOptions, total=False):
    sigma_space: float
    sigma_guide: float
    sigma_value: float
    zero_is_hole: bool
    fill_holes: bool


class MaskOptions(CallOptions, total=False):
    mode: Literal["solid", "pixelate"]
    color: Color
    block: int


@overload
def resize(image: Sources, size: Size | None = None, **options: Unpack[ResizeOptions]) -> list[Image]: ...
@overload
def resize(image: Source, size: Size | None = None, **options: Unpack[ResizeOptions]) -> Image: ...
def resize(
    image: Source | Sources, size: Size | None = None, **options: Unpack[ResizeOptions]
) -> Image | list[Image]:
    """Crops, turns and scales, as cudadownscale does, but with fit="stretch". `size` is width and height."""
    call = Call(image, options, ResizeOptions)
    settings = filled(_core.ResizeOptions(), {"fit": "stretch", **options})
    if size is not None:
        settings.width, settings.height = _keywords.sides("size", size)
    return call.result(_core.resize(call.whole_samples(), settings))


@overload
def median(image: Sources, radius: int = 1, **options: Unpack[MedianOptions]) -> list[Image]: ...
@overload
def median(image: Source, radius: int = 1, **options: Unpack[MedianOptions]) -> Image: ...
def median(image: Source | Sources, radius: int = 1, **options: Unpack[MedianOptions]) -> Image | list[Image]:
    """As cudamedian, and as OpenCV's medianBlur with a side of 2 * radius + 1."""
    call = Call(image, options, MedianOptions)
    settings = filled(_core.MedianOptions(), {"radius": radius, **options})
    return call.result(_core.median(call.whole_samples(), settings))


@overload
def bilateral(image: Sources, radius: int = 4, **options: Unpack[BilateralOptions]) -> list[Image]: ...
@overload
def bilateral(image: Source, radius: int = 4, **options: Unpack[BilateralOptions]) -> Image: ...
def bilateral(
    image: Source | Sources, radius: int = 4, **options: Unpack[BilateralOptions]
) -> Image | list[Image]:
    """As cudabilateral. strength="auto" measures the noise."""
    call = Call(image, options, BilateralOptions)
    settings = filled(_core.BilateralOptions(), {"radius": radius, **options})
    return call.result(_core.bilateral(call.whole_samples(), settings))


@overload
def joint_bilateral(
    image: Sources, guide: Sources, radius: int = 4, **options: Unpack[JointBilateralOptions]
) -> list[Image]: ...
@overload
def joint_bilateral(
    image: Source, guide: Source, radius: int = 4, **options: Unpack[JointBilateralOptions]
) -> Image: ...
def joint_bilateral(
    image: Source | Sources,
    guide: Source | Sources,
    radius: int = 4,
    **options: Unpack[JointBilateralOptions],
) -> Image | list[Image]:
    """Smooths a map of one channel along the edges of a uint8 guide, as cudajointbilateral does."""
    call = Call(image, options, JointBilateralOptions)
    maps, guides = call.sources, Call(guide, options, JointBilateralOptions).sources
    both = Call([*maps, *guides], options, JointBilateralOptions).images()
    for index, pixels in enumerate(both[: len(maps)]):
        if Image(pixels).order != "grey":
            raise ValueError(call.about(index, f"a map has one channel, and this is {Image(pixels).shape}"))
    if any(Image(pixels).dtype != "uint8" for pixels in both[len(maps) :]):
        raise TypeError("a guide is uint8")
    settings = filled(_core.JointBilateralOptions(), {"radius": radius, **options})
    return call.result(_core.joint_bilateral(both[: len(maps)], both[len(maps) :], settings))


def _rows_of_four(keyword: str, values: ArrayLike) -> NDArray[np.float64]:
    rows = numbers_of(values)
    if (rows.size > 0 and rows.shape[-1:] != (4,)) or not np.isfinite(rows).all():
        raise ValueError(f"{keyword} holds rows of four finite numbers, and its shape is {rows.shape}")
    return rows.reshape(-1, 4)


@overload
def mask(
    image: Sources,
    regions: Regions | None = None,
    *,
    boxes: ArrayLike | None = None,
    **options: Unpack[MaskOptions],
) -> list[Image]: ...
@overload
def mask(
    image: Source,
    regions: Regions | None = None,
    *,
    boxes: ArrayLike | None = None,
    **options: Unpack[MaskOptions],
) -> Image: ...
def mask(
    image: Source | Sources,
    regions: Regions | None = None,
    *,
    boxes: ArrayLike | None = None,
    **options: Unpack[MaskOptions],
) -> Image | list[Image]:
    """Hides parts of each picture, as cudamask does.

    `regions` are x, y, width and height in fractions, or the corners of polygons.
    `boxes` are left, top, right and bottom in pixels.
    """
    if regions is None and boxes is None:
        raise TypeError("mask() needs regions or boxes")
    call = Call(image, options, MaskOptions)
    corners = _rows_of_four("boxes", () if boxes is None else boxes).clip(0, 2**20)
    first, end = np.floor(corners[:, :2]), np.ceil(corners[:, 2:])
    if (end < first).any():
        raise ValueError("a box is left, top, right and bottom, and one of these ends before it begins")
    if corners.size > 0 and 0 < corners.max() <= 1 and (corners % 1).any():
        raise ValueError("boxes count pixels, and these hide one at most: pass fractions as regions")
    areas = np.hstack([first, end - first]).astype(int).tolist()
    fractions = shapes_of("regions", regions)
    return call.result(
        _core.mask(call.whole_samples(), filled(_core.MaskOptions(), options), fractions, areas)
    )


class Denoiser:
    """Call it with the frames of one video, in order. It works as cudabilateral strength=auto."""

    def __init__(self, history: int = 8, **options: Unpack[DenoiserOptions]) -> None:
        _keywords.check_names(options, DenoiserOptions.__annotations__)
        self._options = options
        keywords = {"strength": "auto", "history": history, **options}
        self._denoiser = _core.Denoiser(filled(_core.BilateralOptions(), keywords))

    @property
    def noise(self) -> float:
        """The standard deviation that was found in the last frame."""
        return self._denoiser.noise

    @overload
    def __call__(self, frame: Sources) -> list[Image]: ...
    @overload
    def __call__(self, frame: Source) -> Image: ...
    def __call__(self, frame: Source | Sources) -> Image | list[Image]:
        call = Call(frame, self._options, DenoiserOptions)
        return call.result(self._denoiser(call.whole_samples()))
