import os
import re
import warnings
from functools import cache

from . import _core

CPU = -1


def usual_threads() -> int:
    return min(len(os.sched_getaffinity(0)), 10)


def name_of(gpu: int) -> str:
    return "cpu" if gpu == CPU else f"cuda:{gpu}"


@cache
def _parsed(keyword: str, name: str) -> tuple[str, int]:
    match = re.fullmatch(r"auto|cpu|cuda|(?:cuda:)?(\d{1,4})", name.lower())
    if not match:
        raise ValueError(f"{keyword}={name!r} is none of auto, cpu, cuda and cuda:N")
    return match[0], int(match[1] or -1)


def parse(device: object) -> tuple[str, int]:
    if device is None:
        return _parsed("GST_CUDAIMAGE_BACKEND", os.environ.get("GST_CUDAIMAGE_BACKEND") or "auto")
    return _parsed("device", str(device))


def open_device(device: object, threads: int = 0) -> _core.Device:
    """Without threads, the caller's own does the work."""
    name, number = parse(device)
    if name == "cpu" or (name == "auto" and not _core.Device.has_driver()):
        return _core.Device.cpu(threads)
    try:
        return _core.Device.gpu(number, threads)
    except RuntimeError as error:
        if name != "auto":
            raise RuntimeError(f"CUDA cannot be used: {error}") from None
        warnings.warn(f"Running on the CPU, not on a GPU: {error}", RuntimeWarning, stacklevel=4)
        return _core.Device.cpu(threads)
