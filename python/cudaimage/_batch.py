from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core

_DLPACK_CPU, _DLPACK_CUDA = 1, 2


class Geometry(NamedTuple):
    """The rectangle that a whole picture would cover in its slot, past whose edges it may reach."""

    picture_width: int
    picture_height: int
    x: float
    y: float
    width: float
    height: float
    flipped: bool

    def to_picture(self, boxes: ArrayLike) -> NDArray[np.float64]:
        """Maps boxes of (left, top, right, bottom) from the slot to the picture, and clips them to it."""
        if self.width == 0:
            raise ValueError("this slot holds no picture")
        corners = np.asarray(boxes, np.float64)
        fractions = (corners - (self.x, self.y) * 2) / ((self.width, self.height) * 2)
        if self.flipped:
            fractions[..., [0, 2]] = 1 - fractions[..., [2, 0]]
        return np.asarray(fractions.clip(0, 1) * ((self.picture_width, self.picture_height) * 2))


class Batch:
    """Pictures as one tensor, whose work is done. It stays valid while anything refers to it."""

    def __init__(self, tensor: _core.Tensor) -> None:
        self._tensor = tensor
        self.shape = tuple(tensor.shape)
        self.dtype = tensor.type.name
        self.device = "cpu" if tensor.gpu < 0 else f"cuda:{tensor.gpu}"
        self.errors = tensor.errors()
        """The cause for each slot that is zero because its file is bad."""

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"Batch(shape={self.shape}, dtype={self.dtype!r}, device={self.device!r})"

    @cached_property
    def geometry(self) -> list[Geometry]:
        return [Geometry(*fields) for fields in self._tensor.geometry()]

    def numpy(self) -> NDArray[Any]:
        """Copies from a GPU, and shares host memory. NumPy has no bfloat16, so that is widened to float32."""
        values = (self._tensor if self.device == "cpu" else self._tensor.copy(on_the_host=True)).host_bytes()
        if self.dtype == "bfloat16":
            return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(self.shape)
        return values.view(self.dtype).reshape(self.shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_DLPACK_CPU, 0) if self.device == "cpu" else (_DLPACK_CUDA, self._tensor.gpu)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Any stream may read the values at once, and they stay until its queued work is done."""
        own = self.__dlpack_device__()
        wanted = own if dl_device is None else tuple(dl_device)
        if wanted != own and (wanted != (_DLPACK_CPU, 0) or copy is False):
            raise BufferError(f"a batch on {self.device} can be shared or copied there, or copied to the CPU")
        is_copy = bool(copy) or wanted != own
        tensor = self._tensor.copy(on_the_host=wanted != own) if is_copy else self._tensor
        return tensor.capsule(max_version, is_copy)
