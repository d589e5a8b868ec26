"""A launch line's pipeline, and the frames that come out of it."""

from __future__ import annotations

import atexit
import ctypes
import os
import warnings
import weakref
from collections import deque
from typing import Any

from . import _core, _gstreamer

_SINK = 'appsink name=cudaimage sync=false max-buffers=2 caps="image/jpeg; video/x-raw,format=RGB"'

# Each pipeline of this process, with the parts of it that we hold. A fork's child has none of their threads.
_running: dict[int, tuple[int, ...]] = {}
os.register_at_fork(after_in_child=_running.clear)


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
    def __init__(self, line: str, max_pixels: int) -> None:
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
        self.ended = False
        self._error = ""
        self._max_pixels = max_pixels
        self._stream: _core.StreamFrames | None = None
        self._has_frames = False
        self._ready: deque[_core._Source] = deque()

    def play(self) -> None:
        self._gst.gst_element_set_state(self._pipeline, _gstreamer.STATE_PLAYING)

    def pull(self, seconds: float) -> _core._Source | None:
        if not self._ready:
            self._read(seconds)
        return self._ready.popleft() if self._ready else None

    def _read(self, seconds: float) -> None:
        gst = self._gst
        sample = gst.gst_app_sink_try_pull_sample(self._sink, int(seconds * 1e9))
        ended = not sample and bool(gst.gst_app_sink_is_eos(self._sink))
        self._note_errors()
        if sample:
            try:
                self._take(sample)
            finally:
                gst.gst_mini_object_unref(sample)
        elif self._error:  # the frames before it have come first
            raise PipelineError(self._error)
        elif ended and self._stream and self._pipeline in _running:  # else Python has stopped it, at its end
            # Bytes without any picture are one bad file.
            self._add(self._stream, self._stream.finish() or ([] if self._has_frames else [b""]))
            self._stream = None
        else:
            self.ended = ended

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
        structure = caps and gst.gst_caps_get_structure(caps, 0)
        if structure and gst.gst_structure_has_name(structure, b"video/x-raw"):
            width, height = ctypes.c_int(), ctypes.c_int()
            gst.gst_structure_get_int(structure, b"width", width)
            gst.gst_structure_get_int(structure, b"height", height)
            self._ready.append((contents.raw, width.value, height.value))
        elif not self._stream and self._is_a_frame(sample, structure):
            self._ready.append(contents.raw)
        else:
            self._stream = self._stream or _core.StreamFrames(self._reads_one_file(), self._max_pixels)
            self._add(self._stream, self._stream.push(contents.raw))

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

    def _add(self, stream: _core.StreamFrames, files: list[bytes]) -> None:
        self._ready.extend(files)
        self._has_frames |= bool(files)
        if warning := stream.take_warning():
            warnings.warn(warning, RuntimeWarning, stacklevel=1)
