"""Makes the batches of Transform, Loader, load() and frames()."""

from __future__ import annotations

import itertools
import random
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from . import _codec, _core, _keywords, _pillow, _sources
from ._batch import Batch
from ._settings import Settings

_Item = TypeVar("_Item")
_BATCHES_AHEAD = 2
_LEAST_FILES_AHEAD = 16  # so that small batches keep the threads busy
_AMPLE_FILES_A_THREAD = 16


@dataclass(slots=True)
class Request:
    sources: Sequence[_core._Source]
    indices: Sequence[int]
    crops: Sequence[_core._Crop] = ()
    crops_may_leave: bool = False
    labels: Sequence[Any] = ()
    timestamps: Sequence[float] = ()


@dataclass(slots=True)
class _Pending:
    request: Request
    variations: _core.Variations
    tensor: _core.Tensor
    errors: dict[int, str] | None = None  # once the library is done
    strays: dict[int, Future[_pillow.Pixels | str]] = field(default_factory=dict)


@dataclass(slots=True)
class _Feed:
    requests: Iterator[Request]
    waiting: Request | None = None  # drawn, and not yet submitted
    ended: bool = False
    failure: Exception | None = None


class Batcher:
    """Submits batches to the library, and takes them in the same order. Without threads, the caller works."""

    def __init__(self, settings: Settings, device: _core.Device, threads: int) -> None:
        self.settings, self.device = settings, device
        self.on_error = settings.on_error
        self.seed = random.getrandbits(64) if settings.is_random else 0
        self.uses_pillow = True
        self._threads = threads
        self._queue = _core.Queue(device, threads)
        self._pending: deque[_Pending] = deque()
        self._has_met_slow_files = False

    def close(self) -> None:
        self._queue.close()
        for pending in self._pending:
            for stray in pending.strays.values():
                stray.cancel()

    def snapshot(self, source: Any) -> _core._Source:
        """The caller may change its source afterwards."""
        file = _sources.as_file(source)
        return self.on_device([source])[0] if file is None else file

    def on_device(self, pictures: Sequence[Any]) -> list[_core.Image]:
        return _sources.on_device(pictures, self.device, auto_orient=self.settings.tensor.auto_orient)

    def submit(self, request: Request) -> None:
        variations = _core.Variations(self.settings.augmentation, self.seed, request.indices)
        if request.crops:
            variations.cut(request.crops, may_leave=request.crops_may_leave)
        elif self.settings.crop:
            variations.cut([self.settings.crop] * len(request.sources), may_leave=False)
        tensor = self._queue.submit(self._sized_for(request.sources), tuple(request.sources), variations)
        self._pending.append(_Pending(request, variations, tensor))

    def _sized_for(self, sources: Sequence[_core._Source]) -> _core.Settings:
        if self.settings.size_for is None or not sources:
            return self.settings.tensor
        if len(sources) > 1:
            raise ValueError("a size that is a function makes batches of one picture")
        source, tensor = sources[0], _core.Settings(self.settings.tensor)
        with suppress(_core.UnusableFile):  # the slot will name the cause
            if isinstance(source, _core.Image):
                size = source.width, source.height
            else:
                header = _codec.info_of_file(source)
                size = header[:2] if tensor.auto_orient else header.stored_size
            tensor.width, tensor.height = _keywords.sides("size", self.settings.size_for(*size))
        return tensor

    def take(self) -> Batch:
        pending = self._pending[0]
        self._queue.wait(pending.tensor)
        for ahead in self._pending:
            if ahead.errors is None and ahead.tensor.is_ready():
                self._start_strays(ahead)
        self._has_met_slow_files |= bool(pending.strays) or pending.tensor.had_slow_files()
        request = pending.request
        errors = self._refill(pending, pending.errors) if pending.errors else {}
        self._pending.popleft()
        if errors and self.on_error != "zero":
            return self._without(errors, pending)
        batch = Batch(pending.tensor)
        batch.errors, batch.indices = errors, list(request.indices)
        batch.labels, batch.timestamps = list(request.labels), list(request.timestamps)
        return batch

    def _without(self, errors: dict[int, str], pending: _Pending) -> Batch:
        request = pending.request
        bad = [
            _sources.bad_image(request.indices[slot], request.sources[slot], errors[slot]) for slot in errors
        ]
        if self.on_error == "raise":
            raise bad[0]
        batch = Batch(pending.tensor.without_errors())
        batch.skipped = bad
        batch.indices, batch.labels, batch.timestamps = (
            [value for slot, value in enumerate(values) if slot not in errors]
            for values in (request.indices, request.labels, request.timestamps)
        )
        return batch

    def _start_strays(self, pending: _Pending) -> None:
        """Gives Pillow the files that are no JPEG. It reads later ones while the caller is busy."""
        pending.errors = pending.tensor.errors()
        if not (pending.errors and self.uses_pillow):
            return
        files = {
            slot: file
            for slot, cause in pending.errors.items()
            if _pillow.may_read(cause) and not isinstance(file := pending.request.sources[slot], _core.Image)
        }
        tensor = self.settings.tensor
        outcomes = _pillow.read_all([*files.values()], tensor.auto_orient, tensor.max_pixels, self._threads)
        pending.strays = dict(zip(files, outcomes, strict=True))

    def _refill(self, pending: _Pending, errors: dict[int, str]) -> dict[int, str]:
        """Fills the slots that the JPEG decoder has left, and returns the errors that remain."""
        outcomes = {slot: stray.result() for slot, stray in pending.strays.items()}
        causes = {slot: outcome for slot, outcome in outcomes.items() if isinstance(outcome, str)}
        pixels = {slot: outcome for slot, outcome in outcomes.items() if slot not in causes}
        images = dict(zip(pixels, self.on_device([*pixels.values()]), strict=True))
        images |= {
            slot: own for slot in errors if isinstance(own := pending.request.sources[slot], _core.Image)
        }
        if images:
            self._queue.refill(pending.tensor, [*images], [*images.values()], pending.variations)
            self._queue.wait(pending.tensor)
        return pending.tensor.errors() | causes

    def _has_room(self, batch: int) -> bool:
        """A second large batch ahead costs much memory. It gains little unless files are slow."""
        is_ample = batch >= _AMPLE_FILES_A_THREAD * self._threads and not self._has_met_slow_files
        return not is_ample or len(self._pending) < 2

    def _fill(self, feed: _Feed, batch: int) -> None:
        ahead = max(_BATCHES_AHEAD, _LEAST_FILES_AHEAD // batch)
        try:
            while not feed.ended and len(self._pending) <= ahead:
                feed.waiting = feed.waiting or next(feed.requests)
                if not self._has_room(batch):
                    return
                self.submit(feed.waiting)
                feed.waiting = None
        except StopIteration:
            feed.ended = True
        except Exception as error:
            feed.failure, feed.ended = error, True

    def stream(self, requests: Iterator[Request], batch: int) -> Generator[Batch, None, None]:
        """Keeps a few batches under way, and closes at the end. An error comes after those before it."""
        feed = _Feed(requests)
        try:
            self._fill(feed, batch)
            while self._pending:
                yield self.take()
                self._fill(feed, batch)
            if feed.failure is not None:
                raise feed.failure
        finally:
            self.close()


def in_chunks(items: Iterator[_Item], size: int) -> Iterator[list[_Item]]:
    """If `items` raises, what it gave comes first."""
    while True:
        chunk: list[_Item] = []
        try:
            chunk.extend(itertools.islice(items, size))
        except Exception:
            if chunk:
                yield chunk
            raise
        if chunk:
            yield chunk
        if len(chunk) < size:
            return
