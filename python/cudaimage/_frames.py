from __future__ import annotations

import time
from collections.abc import Generator
from typing import TYPE_CHECKING

from . import _devices
from ._batch import Batch
from ._batcher import Batcher, Request
from ._pipeline import Frame, Pipeline, PipelineError
from ._settings import Options, Settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

_PULL_SECONDS = 0.05  # Python sees Ctrl-C only between two calls


def _gather(pipeline: Pipeline, count: int, timeout: float | None) -> list[Frame]:
    gathered: list[Frame] = []
    deadline = float("inf")
    pipeline.catch_up()
    while len(gathered) < count and not pipeline.ended and (left := deadline - time.monotonic()) > 0:
        try:
            frame = pipeline.pull(min(left, _PULL_SECONDS))
        except PipelineError:
            if not gathered:
                raise
            break  # the next call raises it again
        if frame is not None:
            gathered.append(frame)
            if timeout and len(gathered) == 1:
                deadline = time.monotonic() + timeout
    return gathered


def _batches(batcher: Batcher, pipeline: Pipeline, timeout: float | None) -> Generator[Batch, None, None]:
    first = 0
    try:
        pipeline.play()
        while gathered := _gather(pipeline, batcher.settings.batch, timeout):
            sources = [batcher.snapshot(frame.contents) for frame in gathered]
            indices = range(first, first := first + len(gathered))
            batcher.submit(Request(sources, indices, timestamps=[frame.seconds for frame in gathered]))
            if batch := batcher.take():
                yield batch
    finally:
        pipeline.close()
        batcher.close()


def frames(
    line: str, *, latest: bool = True, batch_timeout: float | None = None, **options: Unpack[Options]
) -> Generator[Batch, None, None]:
    """Yields the frames of a GStreamer launch line, which ends in image/jpeg or videoconvert, as batches.

    The keywords are load()'s. A live source gives its newest frames, or with latest=False all of them.
    A batch leaves unfilled `batch_timeout` seconds after its first frame.
    """
    if batch_timeout is not None and not batch_timeout >= 0:
        raise ValueError(f"batch_timeout={batch_timeout} is no number of seconds")
    settings = Settings(options)
    batcher = Batcher(
        settings, _devices.open_device(settings.device), settings.threads if settings.batch > 1 else 0
    )
    batcher.uses_pillow = False
    pipeline = Pipeline(line, settings.tensor.max_pixels, newest=settings.batch if latest else None)
    return _batches(batcher, pipeline, batch_timeout)
