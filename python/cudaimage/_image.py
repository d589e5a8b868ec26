from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._array import Array

_LAYOUTS = {
    "gray8": ("uint8", 1, "grey"),
    "gray16": ("uint16", 1, "grey"),
    "float": ("float32", 1, "grey"),
    "rgb": ("uint8", 3, "rgb"),
    "bgr": ("uint8", 3, "bgr"),
    "rgba": ("uint8", 4, "rgb"),
    "bgra": ("uint8", 4, "bgr"),
    "rgba64": ("uint16", 4, "rgb"),
}


class Image(Array):
    """A picture on a device: height x width x channels, or height x width if it came from such an array."""

    def __init__(self, pixels: _core.Image, has_channels: bool = True) -> None:
        self._pixels, self._gpu = pixels, pixels.gpu
        self.dtype, channels, self.order = _LAYOUTS[pixels.format.name]
        self.shape = (pixels.height, pixels.width, channels)[: 3 if has_channels else 2]

    @property
    def damage(self) -> str:
        """What was wrong with its file, which damaged="keep" has let through. Empty if nothing was."""
        return self._pixels.damage

    def numpy(self) -> NDArray[Any]:
        """A copy in host memory."""
        values = np.empty(self.shape, self.dtype)
        self._pixels.copy_into(values)
        return values

    def _capsule(self, max_version: tuple[int, int] | None, is_copy: bool, on_the_host: bool) -> object:
        pixels = self._pixels.copy(on_the_host) if is_copy else self._pixels
        return pixels.capsule(len(self.shape) == 3, max_version, is_copy)
