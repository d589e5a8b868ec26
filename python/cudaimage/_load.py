from __future__ import annotations

import itertools
import numbers
import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core, _settings
from ._batch import Batch

if TYPE_CHECKING:
    from typing_extensions import Buffer, Unpack

    File = str | os.PathLike[str] | Buffer

_BATCHES_AHEAD = 2
_LEAST_FILES_AHEAD = 16  # so that small batches keep the threads busy


class BadImageError(ValueError):
    """A file that gives no sound picture. `index` counts the inputs from 0, and `path` is None for bytes."""

    def __init__(self, index: int, path: str | None, cause: str) -> None:
        super().__init__(index, path, cause)
        self.index, self.path, self.cause = index, path, cause

    def __str__(self) -> str:
        return f"{self.path or f'input {self.index}'}: {self.cause}"


class Crop(NamedTuple):
    """The part of a picture that stands for the whole, in pixels or in fractions of its sides."""

    x: float
    y: float
    width: float
    height: float
    flip: bool = False
    fractions: bool = False


class Batcher:
    """Submits batches to the library, and takes them in the same order."""

    def __init__(self, options: _settings.Options) -> None:
        settings = _settings.tensor_settings(options)
        self.batch, self.max_pixels = _settings.batch_size(options), settings.max_pixels
        self._raises = _settings.raises_errors(options)
        self._queue = _core.Queue(settings, _settings.open_device(options), _settings.thread_count(options))
        self._submitted: deque[tuple[_core._Source, ...]] = deque()
        self._taken = 0
        self.close = self._queue.close

    def __len__(self) -> int:
        return len(self._submitted)

    def submit(self, sources: tuple[_core._Source, ...], crops: Sequence[_core._Crop] = ()) -> None:
        self._queue.submit(sources, crops)
        self._submitted.append(sources)

    def take(self) -> Batch:
        batch, sources = Batch(self._queue.take()), self._submitted.popleft()
        if self._raises and batch.errors:
            slot = min(batch.errors)
            source = sources[slot]
            path = os.fsdecode(source[0]) if isinstance(source, tuple) and len(source) == 1 else None
            raise BadImageError(self._taken + slot, path, batch.errors[slot])
        self._taken += len(batch)
        return batch


def _source(file: File) -> _core._Source:
    if isinstance(file, bytes):
        return file
    if isinstance(file, str | os.PathLike):
        path = os.fsencode(file)
        if b"\0" in path:
            raise ValueError(f"the path {file!r} holds a null character")
        return (path,)
    try:
        return bytes(memoryview(file))  # a copy, since the caller may change its own
    except TypeError:
        raise TypeError(f"a file is a path or bytes, not {type(file).__name__}") from None


def _next_crop(crops: Iterator[Sequence[Any] | None]) -> _core._Crop:
    try:
        fields = next(crops)
    except StopIteration:
        raise ValueError("there are fewer crops than files") from None
    if fields is None:
        return None, False, False
    crop = Crop(*fields)
    box = [float(value) for value in crop[:4]]
    whole = all(isinstance(value, numbers.Integral) for value in crop[:4])
    if not crop.fractions and not whole and max(box) <= 1:
        raise ValueError(f"the crop {tuple(box)} is a pixel or less: for fractions, add fractions=True")
    return box, bool(crop.fractions), bool(crop.flip)


def _batches(
    batcher: Batcher, files: Iterator[File], crops: Iterator[Sequence[Any] | None] | None
) -> Generator[Batch, None, None]:
    ahead = max(_BATCHES_AHEAD, _LEAST_FILES_AHEAD // batcher.batch)
    failure, ended = None, False
    try:
        while not ended:
            sources, boxes = [], []
            try:
                for source in map(_source, itertools.islice(files, batcher.batch)):
                    if crops is not None:
                        boxes.append(_next_crop(crops))
                    sources.append(source)
            except Exception as error:  # raised after the files that came before it
                failure = error
            ended = len(sources) < batcher.batch
            if sources:
                batcher.submit(tuple(sources), boxes)
            while len(batcher) > (0 if ended else ahead):
                yield batcher.take()
        if failure is not None:
            raise failure
    finally:
        batcher.close()


def load(
    files: Iterable[File],
    *,
    crops: Iterable[Sequence[Any] | None] | None = None,
    **options: Unpack[_settings.Options],
) -> Generator[Batch, None, None]:
    """Yields the pictures of JPEG files as batches, in order. `files` holds paths or bytes.

    Keywords and defaults: size=(224, 224) as width and height, batch=1, fit="stretch", resize_short=0,
    bar_color=0xFF000000, method="bilinear", pillow=12, order="rgb", layout="nchw", dtype="float32", mean=0,
    std=1, auto_orient=False, max_pixels=2**28, on_error="raise", device="auto" and threads, at most 8.
    `crops` holds a Crop, its fields, or None for each file.
    """
    if isinstance(files, str | bytes | os.PathLike):
        raise TypeError("load() takes an iterable of files: put a single one in a list")
    return _batches(Batcher(options), iter(files), None if crops is None else iter(crops))
