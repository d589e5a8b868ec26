"""The keywords that Transform, load() and frames() share."""

from collections.abc import Callable, Sequence
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _crops, _devices
from ._keywords import Color, Size, argb, check_names, choice, one_of, sides, whole

Method = Literal["area", "bilinear", "bicubic", "lanczos", "nearest"]
OnError = Literal["raise", "zero", "skip"]


class Options(TypedDict, total=False):
    size: Size | Callable[[int, int], Size]
    batch: int
    fit: Literal["stretch", "cover", "pad"]
    resize_short: int
    resize: Size
    centering: Literal["round", "floor"]
    crop: _crops.RandomResizedCrop | _crops.Crop | Sequence[float] | None
    flip: float
    bar_color: Color
    method: Method
    pillow: Literal[12, 13]
    order: Literal["rgb", "bgr", "grey", "gray"]
    layout: Literal["nchw", "nhwc"]
    dtype: object
    mean: ArrayLike
    std: ArrayLike
    auto_orient: bool
    max_pixels: int
    damaged: Literal["error", "keep"]
    on_error: OnError
    device: object
    threads: int


def _numbers(values: ArrayLike) -> list[float]:
    return [float(value) for value in np.ravel(np.asarray(values))]


def _tensor_settings(options: Options) -> _core.Settings:
    settings = _core.Settings()
    if not callable(size := options.get("size", settings.width)):
        settings.width, settings.height = sides("size", size)
    settings.resize_short = whole("resize_short", options.get("resize_short") or 0)
    settings.resize_width, settings.resize_height = sides("resize", options.get("resize", 0))
    settings.centres_down = (
        one_of("centering", options.get("centering", "round"), ("round", "floor")) == "floor"
    )
    settings.keeps_damaged = one_of("damaged", options.get("damaged", "error"), ("error", "keep")) == "keep"
    settings.bar_color = argb("bar_color", options.get("bar_color", settings.bar_color))
    settings.pillow = whole("pillow", options.get("pillow", settings.pillow))
    settings.max_pixels = whole("max_pixels", options.get("max_pixels", settings.max_pixels), 1, 2**64 - 1)
    settings.auto_orient = bool(options.get("auto_orient"))
    settings.fit = _core.Fit[one_of("fit", options.get("fit", "stretch"), ("stretch", "cover", "pad"))]
    settings.method = choice(_core.Method, "method", options.get("method", "bilinear"))
    settings.order = choice(_core.Order, "order", options.get("order", "rgb"))
    settings.layout = choice(_core.Layout, "layout", options.get("layout", "nchw"))
    settings.type = choice(_core.Type, "dtype", options.get("dtype", "float32"))
    settings.normalise_by(_numbers(options.get("mean", 0)), _numbers(options.get("std", 1)))
    return settings


def _augmentation(options: Options) -> _core.Augmentation:
    augmentation = _core.Augmentation()
    augmentation.flip = float(options.get("flip", 0))
    if isinstance(crop := options.get("crop"), _crops.RandomResizedCrop):
        ranges = [_numbers(both) for both in crop]
        if any(len(both) != 2 for both in ranges):
            raise ValueError(f"{crop} takes two ranges of (least, most)")
        drawn = _core.RandomCrop()
        drawn.scale, drawn.ratio = ranges
        augmentation.crop = drawn
    augmentation.check()
    return augmentation


def error_policy(on_error: object) -> str:
    return one_of("on_error", on_error, ("raise", "zero", "skip"))


class Settings:
    """Checked keywords. They open no device yet, so a process may still fork or choose its GPU."""

    def __init__(self, options: Options) -> None:
        check_names(options, Options.__annotations__)
        self.options = options
        self.tensor = _tensor_settings(options)
        self.batch = whole("batch", options.get("batch", 1))
        self.tensor.check(self.batch)
        self.size_for = size if callable(size := options.get("size")) else None
        self.augmentation = _augmentation(options)
        self.is_random = self.augmentation.crop is not None or self.augmentation.flip > 0
        crop = None if self.augmentation.crop else options.get("crop")
        if crop is not None and not isinstance(crop, Sequence):
            raise TypeError(f"crop is a cudaimage.Crop or a cudaimage.RandomResizedCrop, not {type(crop)}")
        self.crop = None if crop is None else _crops.fields_of(crop)
        self.on_error = error_policy(options.get("on_error", "raise"))
        self.threads = whole("threads", options.get("threads", _devices.usual_threads()), 1, 256)
        self.device = options.get("device")
        _devices.parse(self.device)
