from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _devices

DLPACK_CPU, DLPACK_CUDA, DLPACK_CUDA_MANAGED = 1, 2, 13


class Array(ABC):
    """Values whose work is done. They stay valid while anything refers to them."""

    shape: tuple[int, ...]
    dtype: str
    _gpu: int

    @property
    def device(self) -> str:
        return _devices.name_of(self._gpu)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, dtype={self.dtype!r}, device={self.device!r})"

    @abstractmethod
    def numpy(self) -> NDArray[Any]: ...

    @abstractmethod
    def _capsule(self, max_version: tuple[int, int] | None, is_copy: bool, on_the_host: bool) -> object: ...

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DLPACK_CPU, 0) if self._gpu == _devices.CPU else (DLPACK_CUDA, self._gpu)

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
        if wanted != own and (wanted != (DLPACK_CPU, 0) or copy is False):
            raise BufferError(f"values on {self.device} can be shared or copied there, or copied to the CPU")
        return self._capsule(max_version, bool(copy) or wanted != own, wanted != own)
