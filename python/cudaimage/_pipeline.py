"""A launch line's pipeline, and the frames that come out of it."""

from __future__ import annotations

import atexit
import ctypes
import os
import time
import warnings
import weakref
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, _gstreamer

_SINK = 'appsink name=cudaimage sync=false max-buffers=2 caps="image/jpeg; video/x-raw,format=RGB"'
_FRAMES_A_SECOND = 30  # of a stream without times, as in the elements
_CHUNKS_HELD = 4096  # of a live stream of bytes, which cannot be dropped before it is cut into frames
_MOST_SECONDS_TO_CATCH_UP = 0.5

# Each pipeline of this process, with the parts of it that we hold. A fork's child has none of their threads.
_running: dict[int, tuple[int, ...]] = {}
os.register_at_fork(after_in_child=_running.clear)


class Frame(NamedTuple):
    contents: bytes | NDArray[np.uint8]
    seconds: float


class PipelineError(RuntimeError):
    """A launch line is wrong, or its pipeline has failed."""


def _take_text(error: Any) -> str:
    text: str = error.contents.message.decode(errors="replace")
    _gstreamer.library().g_error_free(error)
    return text


def _release(pipeline: int) -> None:
    if parts := _running.pop(pipeline, None):
        gst = _gstreamer.library()
        gst.gst_element_set_state(pipeline, _gstreamer.STATE_NULL)
        for part in (*parts, pipeline):
            gst.gst_object_unref(part)


@atexit.register
def _stop_all() -> None:
    """Frees nothing, since a daemon thread may still be reading."""
    while _running:
        _gstreamer.library().gst_element_set_state(_running.popitem()[0], _gstreamer.STATE_NULL)


class Pipeline:
    """Of a live source it keeps only the `newest` so many frames, if that is given."""

    def __init__(self, line: str, max_pixels: int, newest: int | None) -> None:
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
        _running[pipeline] = self._sink, self._bus
        self.close = weakref.finalize(self, _release, pipeline)
        self.close.atexit = False  # type: ignore[misc]  # the stubs miss this property
        self.ended = self._is_at_end = self._is_live = False
        self._error = ""
        self._max_pixels = max_pixels
        self._stream: _core.StreamFrames | None = None
        self._newest = newest
        self._count = 0
        self._ready: deque[Frame] = deque()

    def play(self) -> None:
        change = self._gst.gst_element_set_state(self._pipeline, _gstreamer.STATE_PAUSED)
        self._is_live = change == _gstreamer.STATE_CHANGE_NO_PREROLL
        self._newest = self._newest if self._is_live else None
        self._gst.gst_element_set_state(self._pipeline, _gstreamer.STATE_PLAYING)

    def catch_up(self) -> None:
        """Cuts the bytes that have piled up into frames, and drops the old ones."""
        deadline = time.monotonic() + _MOST_SECONDS_TO_CATCH_UP
        while self._newest and self._stream and time.monotonic() < deadline and self._read(0):
            while len(self._ready) > self._newest:
                self._ready.popleft()

    def pull(self, seconds: float) -> Frame | None:
        if self._ready or self._read(seconds):
            return self._ready.popleft() if self._ready else None
        if self._error:  # the frames before it have come first
            raise PipelineError(self._error)
        if self._is_at_end and self._stream and self._pipeline in _running:  # else Python has stopped it
            # Bytes without any picture are one bad file.
            self._add(self._stream, self._stream.finish() or ([] if self._count else [b""]), None)
            self._stream = None
        else:
            self.ended = self._is_at_end
        return None

    def _read(self, seconds: float) -> bool:
        gst = self._gst
        sample = gst.gst_app_sink_try_pull_sample(self._sink, int(seconds * 1e9))
        self._is_at_end = not sample and bool(gst.gst_app_sink_is_eos(self._sink))
        self._note_errors()
        if sample:
            try:
                self._take(sample)
            finally:
                gst.gst_mini_object_unref(sample)
        return bool(sample)

    def _note_errors(self) -> None:
        """Also drops the other messages, which would pile up."""
        while message := self._gst.gst_bus_pop_filtered(self._bus, _gstreamer.MESSAGE_ERROR):
            error = _gstreamer.ErrorPointer()
            self._gst.gst_message_parse_error(message, error, None)
            self._gst.gst_mini_object_unref(message)
            text = _take_text(error)
            self._error = self._error or text

    def _take(self, sample: int) -> None:
        gst = self._gst
        buffer, caps = gst.gst_sample_get_buffer(sample), gst.gst_sample_get_caps(sample)
        contents = ctypes.create_string_buffer(gst.gst_buffer_get_size(buffer))
        gst.gst_buffer_extract(buffer, 0, contents, len(contents))
        pts = _gstreamer.Buffer.from_address(buffer).pts
        seconds = None if pts == _gstreamer.CLOCK_TIME_NONE else pts / 1e9
        structure = caps and gst.gst_caps_get_structure(caps, 0)
        if structure and gst.gst_structure_has_name(structure, b"video/x-raw"):
            width, height = ctypes.c_int(), ctypes.c_int()
            gst.gst_structure_get_int(structure, b"width", width)
            gst.gst_structure_get_int(structure, b"height", height)
            shape, strides = (height.value, width.value, 3), (len(contents) // height.value, 3, 1)
            self._keep(np.ndarray(shape, np.uint8, memoryview(contents), 0, strides), seconds)
        elif not self._stream and self._is_a_frame(sample, structure):
            self._keep(contents.raw, seconds)
        else:
            self._stream = self._stream or _core.StreamFrames(self._reads_one_file(), self._max_pixels)
            self._add(self._stream, self._stream.push(contents.raw), seconds if self._is_live else None)
        if self._newest:
            gst.gst_app_sink_set_max_buffers(self._sink, _CHUNKS_HELD if self._stream else self._newest)
            gst.gst_app_sink_set_drop(self._sink, not self._stream)

    def _keep(self, contents: bytes | NDArray[np.uint8], seconds: float | None) -> None:
        self._ready.append(Frame(contents, self._count / _FRAMES_A_SECOND if seconds is None else seconds))
        self._count += 1

    def _is_a_frame(self, sample: int, structure: int | None) -> bool:
        """Cameras and demuxers know their frames' size, and multifilesrc counts its files."""
        gst, parsed = self._gst, ctypes.c_int()
        if structure:
            gst.gst_structure_get_boolean(structure, b"parsed", parsed)
        timed = gst.gst_sample_get_segment(sample).contents.format == _gstreamer.FORMAT_TIME
        return bool(
            parsed.value
            or (timed and structure and gst.gst_structure_has_field(structure, b"width"))
            or gst.gst_element_query_position(self._sink, _gstreamer.FORMAT_BUFFERS, ctypes.c_int64())
        )

    def _reads_one_file(self) -> bool:
        size = ctypes.c_int64()
        known = self._gst.gst_element_query_duration(self._sink, _gstreamer.FORMAT_BYTES, size)
        return bool(known) and size.value > 0

    def _add(self, stream: _core.StreamFrames, files: list[bytes], seconds: float | None) -> None:
        for file in files:
            self._keep(file, seconds)
        if warning := stream.take_warning():
            warnings.warn(warning, RuntimeWarning, stacklevel=1)
