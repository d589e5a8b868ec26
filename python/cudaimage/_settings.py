"""The keywords that load() and frames() share."""

import enum
import operator
import os
import re
import warnings
from collections.abc import Sequence
from typing import Literal, TypedDict, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _core

_Choice = TypeVar("_Choice", bound=enum.Enum)


class Options(TypedDict, total=False):
    size: int | Sequence[int]
    batch: int
    fit: Literal["stretch", "cover", "pad"]
    resize_short: int
    bar_color: int | Sequence[int]
    method: Literal["area", "bilinear", "bicubic", "lanczos", "nearest"]
    pillow: Literal[12, 13]
    order: Literal["rgb", "bgr", "grey", "gray"]
    layout: Literal["nchw", "nhwc"]
    dtype: object
    mean: ArrayLike
    std: ArrayLike
    auto_orient: bool
    max_pixels: int
    on_error: Literal["raise", "zero"]
    device: object
    threads: int


def _choice(kind: type[_Choice], keyword: str, value: object) -> _Choice:
    """Also takes such as torch.float16, np.float16 and InterpolationMode.BICUBIC."""
    name = str(getattr(value, "__name__", value)).rpartition(".")[2].lower()
    if name not in kind.__members__:
        raise ValueError(f"{keyword}={value!r} is none of {', '.join(kind.__members__)}")
    return kind[name]


def _whole(keyword: str, value: int, least: int = 0, most: int = 2**31 - 1) -> int:
    if not least <= operator.index(value) <= most:
        raise ValueError(f"{keyword}={value} is not from {least} to {most}")
    return int(value)


def _argb(color: int | Sequence[int]) -> int:
    parts = np.ravel(color).tolist()
    if len(parts) not in (1, 3) or not all(isinstance(part, int) for part in parts):
        raise ValueError(f"bar_color={color!r} is neither 0xAARRGGBB nor (red, green, blue) in whole numbers")
    if len(parts) == 1:
        return _whole("bar_color", parts[0], most=2**32 - 1)
    return int.from_bytes([255, *(_whole("bar_color", part, most=255) for part in parts)], "big")


def _numbers(values: ArrayLike) -> list[float]:
    return [float(value) for value in np.ravel(np.asarray(values))]


def batch_size(options: Options) -> int:
    return _whole("batch", options.get("batch", 1))


def tensor_settings(options: Options) -> _core.Settings:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"{min(unknown)} is none of the keywords {', '.join(Options.__annotations__)}")
    settings = _core.Settings()
    sides = np.ravel(options.get("size", settings.width))
    if len(sides) not in (1, 2):
        raise ValueError(f"size={options['size']!r} is neither one side nor width and height")
    settings.width, settings.height = _whole("size", sides[0]), _whole("size", sides[-1])
    settings.resize_short = _whole("resize_short", options.get("resize_short") or 0)
    settings.bar_color = _argb(options.get("bar_color", settings.bar_color))
    settings.pillow = _whole("pillow", options.get("pillow", settings.pillow))
    settings.max_pixels = _whole("max_pixels", options.get("max_pixels", settings.max_pixels), 1, 2**64 - 1)
    settings.auto_orient = bool(options.get("auto_orient"))
    settings.fit = _choice(_core.Fit, "fit", options.get("fit", "stretch"))
    settings.method = _choice(_core.Method, "method", options.get("method", "bilinear"))
    settings.order = _choice(_core.Order, "order", options.get("order", "rgb"))
    settings.layout = _choice(_core.Layout, "layout", options.get("layout", "nchw"))
    settings.type = _choice(_core.Type, "dtype", options.get("dtype", "float32"))
    settings.normalise_by(_numbers(options.get("mean", 0)), _numbers(options.get("std", 1)))
    settings.check(batch_size(options))
    return settings


def raises_errors(options: Options) -> bool:
    on_error = options.get("on_error", "raise")
    if on_error not in ("raise", "zero"):
        raise ValueError(f"on_error={on_error!r} is neither 'raise' nor 'zero'")
    return on_error == "raise"


def thread_count(options: Options) -> int:
    return _whole("threads", options.get("threads", min(len(os.sched_getaffinity(0)), 8)), 1, 256)


def open_device(options: Options) -> _core.Device:
    device = options.get("device")
    named = (os.environ.get("GST_CUDAIMAGE_BACKEND") or "auto") if device is None else device
    match = re.fullmatch(r"auto|cpu|cuda|(?:cuda:)?(\d{1,4})", str(named).lower())
    if not match:
        keyword = "GST_CUDAIMAGE_BACKEND" if device is None else "device"
        raise ValueError(f"{keyword}={named!r} is none of auto, cpu, cuda and cuda:N")
    if match[0] == "cpu" or (match[0] == "auto" and not _core.Device.has_driver()):
        return _core.Device.cpu()
    try:
        return _core.Device.gpu(int(match[1] or -1))
    except RuntimeError as error:
        if match[0] != "auto":
            raise RuntimeError(f"CUDA cannot be used: {error}") from None
        warnings.warn(f"Running on the CPU, not on a GPU: {error}", RuntimeWarning, stacklevel=4)
        return _core.Device.cpu()
