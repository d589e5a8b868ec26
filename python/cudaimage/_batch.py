from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _devices
from ._array import Array

if TYPE_CHECKING:
    from ._sources import BadImageError


def numbers_of(values: Any) -> NDArray[np.float64]:
    """tolist() reads a tensor of any type, on any device."""
    is_foreign = hasattr(values, "tolist") and not isinstance(values, np.ndarray)
    numbers = np.array(values.tolist() if is_foreign else values, np.float64)
    return numbers.reshape(values.shape) if is_foreign else numbers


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
        """Maps from the slot to the picture, and clips to it.

        Rows of 4 or more numbers start with left, top, right and bottom, and shorter ones with x and y.
        Further columns, such as scores, stay as they are.
        """
        if self.width == 0:
            raise ValueError("this slot holds no picture")
        rows = numbers_of(boxes)
        if rows.shape == (0,):
            return rows.reshape(0, 4)
        if rows.ndim == 0 or rows.shape[-1] < 2:
            raise ValueError(f"a row starts with a point or a box, but the shape is {rows.shape}")
        points = 2 if rows.shape[-1] >= 4 else 1
        places = rows[..., : 2 * points]
        fractions = (places - (self.x, self.y) * points) / ((self.width, self.height) * points)
        if self.flipped:
            fractions[..., ::2] = 1 - fractions[..., ::2][..., ::-1]
        places[...] = fractions.clip(0, 1) * ((self.picture_width, self.picture_height) * points)
        return rows


class Batch(Array):
    """Pictures as one tensor, with a slot for each."""

    def __init__(self, tensor: _core.Tensor) -> None:
        self._tensor, self._gpu = tensor, tensor.gpu
        self.shape = tuple(tensor.shape)
        self.dtype = tensor.type.name
        self.errors: dict[int, str] = {}
        """The cause for each slot that is zero because its file is bad."""
        self.skipped: list[BadImageError] = []
        """The files that on_error="skip" has left out."""
        self.indices: list[int] = []
        """Each slot's place among the inputs."""
        self.labels: list[Any] = []
        """From a Loader."""
        self.timestamps: list[float] = []
        """From frames(), in seconds."""

    def __len__(self) -> int:
        return self.shape[0]

    @cached_property
    def geometry(self) -> list[Geometry]:
        return [Geometry(*fields) for fields in self._tensor.geometry()]

    def numpy(self) -> NDArray[Any]:
        """Copies from a GPU, and shares host memory. NumPy has no bfloat16, so that is widened to float32."""
        values = (self._tensor if self._gpu == _devices.CPU else self._tensor.copy(True)).host_bytes()
        if self.dtype == "bfloat16":
            return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(self.shape)
        return values.view(self.dtype).reshape(self.shape)

    def _capsule(self, max_version: tuple[int, int] | None, is_copy: bool, on_the_host: bool) -> object:
        return (self._tensor.copy(on_the_host) if is_copy else self._tensor).capsule(max_version, is_copy)
