"""What people pass as a picture: a path, bytes, a PIL image, an array or an Image."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from . import _core, _devices, _pillow
from ._array import DLPACK_CUDA, DLPACK_CUDA_MANAGED
from ._image import Image

if TYPE_CHECKING:
    import PIL.Image
    from typing_extensions import Buffer

    class DLPackArray(Protocol):
        def __dlpack_device__(self) -> tuple[int, int]: ...

    Source = str | os.PathLike[str] | Buffer | PIL.Image.Image | DLPackArray
    Sources = list[Any] | tuple[Any, ...]

_LEGACY_DEFAULT_STREAM = 1  # DLPack's number


class BadImageError(ValueError):
    """A file that gives no sound picture. `index` counts the inputs from 0, and `path` is None for bytes."""

    def __init__(self, index: int, path: str | None, cause: str) -> None:
        super().__init__(index, path, cause)
        self.index, self.path, self.cause = index, path, cause

    def __str__(self) -> str:
        return f"input {self.index}{f', {self.path}' if self.path else ''}: {self.cause}"


def bad_image(index: int, source: object, cause: str) -> BadImageError:
    return BadImageError(index, os.fsdecode(source[0]) if isinstance(source, tuple) else None, cause)


def is_list(source: object) -> bool:
    return isinstance(source, list | tuple)


def as_file(source: Any) -> _core._File | None:
    """None for pixels. Bytes that the caller may change are copied."""
    if isinstance(source, bytes):
        return source
    if hasattr(source, "__dlpack__"):
        if len(source.shape) != 1 or not str(source.dtype).endswith("int8"):
            return None
        return np.from_dlpack(source).tobytes() if not isinstance(source, np.ndarray) else source.tobytes()
    if isinstance(source, str | os.PathLike):
        path = os.fsencode(source)
        if b"\0" in path:
            raise ValueError(f"the path {source!r} holds a null character")
        return (path,)
    if _pillow.is_picture(source):
        return None
    try:
        return bytes(memoryview(source))
    except TypeError:
        kind = type(source).__name__
        raise TypeError(f"a source is a path, bytes, a PIL image or an array, not {kind}") from None


def device_among(sources: Sequence[Any]) -> str | None:
    """Where the first Image or device array lies."""
    for source in sources:
        if isinstance(source, bytes):
            continue
        if isinstance(source, Image):
            return source.device
        if hasattr(source, "__dlpack_device__") and not isinstance(source, np.ndarray):
            kind, number = source.__dlpack_device__()
            if kind in (DLPACK_CUDA, DLPACK_CUDA_MANAGED):
                return _devices.name_of(number)
    return None


class _Exporter:
    """Has the producers of arrays make the legacy default stream wait for them."""

    def __init__(self) -> None:
        self._torch = sys.modules.get("torch")
        self._follows_torch = False

    def __call__(self, array: Any) -> object:
        try:
            if isinstance(array, np.ndarray):
                if array.dtype.kind not in "buifc" or not array.dtype.isnative:
                    raise BufferError(f"its dtype is {array.dtype}")
                return array
            if self._torch and type(array) is self._torch.Tensor and array.is_cuda:
                # Its __dlpack__ takes longer than our work, and waits for the same stream each time.
                if self._follows_torch and not array.requires_grad:
                    return self._torch.utils.dlpack.to_dlpack(array)
                self._follows_torch = True
            on_device = array.__dlpack_device__()[0] in (DLPACK_CUDA, DLPACK_CUDA_MANAGED)
            return array.__dlpack__(stream=_LEGACY_DEFAULT_STREAM) if on_device else array.__dlpack__()
        except BufferError as error:
            raise TypeError(f"an array cannot be read as a picture: {error}") from None


def on_device(
    pictures: Sequence[Any], device: _core.Device, *, is_bgr: bool = False, auto_orient: bool = False
) -> list[_core.Image]:
    """Takes what is no file. The caller may change its pixels afterwards."""
    shared, arrays, exported = {}, [], _Exporter()
    for index, picture in enumerate(pictures):
        if isinstance(picture, Image):
            with suppress(ValueError):  # it lies elsewhere
                shared[index] = device.share(picture._pixels)
                continue
            arrays.append((exported(picture), picture.order == "bgr", b""))
        elif hasattr(picture, "__dlpack__"):
            arrays.append((exported(picture), is_bgr, b""))
        else:
            pixels = (
                picture if isinstance(picture, _pillow.Pixels) else _pillow.pixels_of(picture, auto_orient)
            )
            arrays.append((pixels.array, False, pixels.profile))
    copies = iter(_core.copy_arrays(device, arrays) if arrays else [])
    return [shared.get(index) or next(copies) for index in range(len(pictures))]
