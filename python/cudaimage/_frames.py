from __future__ import annotations

import time
from collections.abc import Generator
from typing import TYPE_CHECKING

from . import _core, _settings
from ._batch import Batch
from ._load import Batcher
from ._pipeline import Pipeline, PipelineError

if TYPE_CHECKING:
    from typing_extensions import Unpack

_PULL_SECONDS = 0.05  # Python sees Ctrl-C only between two calls


def _gather(pipeline: Pipeline, count: int, timeout: float | None) -> tuple[_core._Source, ...]:
    sources: list[_core._Source] = []
    deadline = float("inf")
    while len(sources) < count and not pipeline.ended and (left := deadline - time.monotonic()) > 0:
        try:
            source = pipeline.pull(min(left, _PULL_SECONDS))
        except PipelineError:
            if not sources:
                raise
            break  # the next call raises it again
        if source is not None:
            sources.append(source)
            if timeout and len(sources) == 1:
                deadline = time.monotonic() + timeout
    return tuple(sources)


def _batches(batcher: Batcher, pipeline: Pipeline, timeout: float | None) -> Generator[Batch, None, None]:
    try:
        pipeline.play()
        while sources := _gather(pipeline, batcher.batch, timeout):
            batcher.submit(sources)
            yield batcher.take()
    finally:
        pipeline.close()
        batcher.close()


def frames(
    line: str, *, batch_timeout: float | None = None, **options: Unpack[_settings.Options]
) -> Generator[Batch, None, None]:
    """Yields the frames of a GStreamer launch line, which ends in image/jpeg or videoconvert, as batches.

    The keywords are load()'s. A batch leaves unfilled `batch_timeout` seconds after its first frame.
    """
    if batch_timeout is not None and not batch_timeout >= 0:
        raise ValueError(f"batch_timeout={batch_timeout} is no number of seconds")
    batcher = Batcher(options)
    return _batches(batcher, Pipeline(line, batcher.max_pixels), batch_timeout)
