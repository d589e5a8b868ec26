from __future__ import annotations

import ctypes
import time
import weakref
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

from . import _core, _gstreamer, _settings
from ._batch import Batch
from ._load import Batcher

if TYPE_CHECKING:
    from typing_extensions import Unpack

_SINK = 'appsink name=cudaimage sync=false max-buffers=2 caps="image/jpeg; video/x-raw,format=RGB"'
_PULL_SECONDS = 0.05  # Python sees Ctrl-C only between two calls


class PipelineError(RuntimeError):
    """A launch line is wrong, or its pipeline has failed."""


def _take_text(error: Any) -> str:
    text: str = error.contents.message.decode(errors="replace")
    _gstreamer.library().g_error_free(error)
    return text


def _stop(pipeline: int, *parts: int) -> None:
    gst = _gstreamer.library()
    gst.gst_element_set_state(pipeline, _gstreamer.STATE_NULL)
    for part in (*parts, pipeline):
        gst.gst_object_unref(part)


class _Pipeline:
    def __init__(self, line: str) -> None:
        self._gst = gst = _gstreamer.library()
        error = _gstreamer.ErrorPointer()
        whole_line = f"{line.rstrip().removesuffix('!')} ! {_SINK}"
        pipeline = gst.gst_parse_launch_full(whole_line.encode(), None, _gstreamer.PARSE_FATAL_ERRORS, error)
        if error:
            cause = _take_text(error)
            advice = ". End the line in image/jpeg, or in videoconvert" if "to cudaimage" in cause else ""
            raise PipelineError(f"{cause}{advice}")
        self._pipeline = gst.gst_object_ref_sink(pipeline)
        self._sink = gst.gst_bin_get_by_name(pipeline, b"cudaimage")
        self._bus = gst.gst_element_get_bus(pipeline)
        self.close = weakref.finalize(self, _stop, pipeline, self._sink, self._bus)
        self.ended = False
        self._error = ""

    def play(self) -> None:
        self._gst.gst_element_set_state(self._pipeline, _gstreamer.STATE_PLAYING)

    def pull(self, seconds: float) -> _core._Source | None:
        gst = self._gst
        sample = gst.gst_app_sink_try_pull_sample(self._sink, int(seconds * 1e9))
        ended = not sample and bool(gst.gst_app_sink_is_eos(self._sink))
        self._note_errors()
        if not sample:
            if self._error:  # the frames before it have come first
                raise PipelineError(self._error)
            self.ended = ended
            return None
        try:
            return self._source(sample)
        finally:
            gst.gst_mini_object_unref(sample)

    def _note_errors(self) -> None:
        """Also drops the other messages, which would pile up."""
        while message := self._gst.gst_bus_pop_filtered(self._bus, _gstreamer.MESSAGE_ERROR):
            error = _gstreamer.ErrorPointer()
            self._gst.gst_message_parse_error(message, error, None)
            self._gst.gst_mini_object_unref(message)
            text = _take_text(error)
            self._error = self._error or text

    def _source(self, sample: int) -> _core._Source:
        gst = self._gst
        buffer, caps = gst.gst_sample_get_buffer(sample), gst.gst_sample_get_caps(sample)
        contents = ctypes.create_string_buffer(gst.gst_buffer_get_size(buffer))
        gst.gst_buffer_extract(buffer, 0, contents, len(contents))
        structure = caps and gst.gst_caps_get_structure(caps, 0)
        if not structure or not gst.gst_structure_has_name(structure, b"video/x-raw"):
            return contents.raw
        width, height = ctypes.c_int(), ctypes.c_int()
        gst.gst_structure_get_int(structure, b"width", width)
        gst.gst_structure_get_int(structure, b"height", height)
        return contents.raw, width.value, height.value


def _gather(pipeline: _Pipeline, count: int, timeout: float | None) -> tuple[_core._Source, ...]:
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


def _batches(batcher: Batcher, pipeline: _Pipeline, timeout: float | None) -> Generator[Batch, None, None]:
    try:
        pipeline.play()
        while sources := _gather(pipeline, batcher.batch, timeout):
            batcher.order(sources)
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
    return _batches(Batcher(options), _Pipeline(line), batch_timeout)
