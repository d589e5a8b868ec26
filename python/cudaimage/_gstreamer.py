"""The few calls of GStreamer's C library that frames() needs. They spare its users PyGObject."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from functools import cache
from typing import Any

STATE_NULL, STATE_PAUSED, STATE_PLAYING = 1, 3, 4
STATE_CHANGE_NO_PREROLL = 3
CLOCK_TIME_NONE = 2**64 - 1
FORMAT_BYTES, FORMAT_TIME, FORMAT_BUFFERS = 2, 3, 4
MESSAGE_ERROR = 2
PARSE_FATAL_ERRORS = 1


class Error(ctypes.Structure):
    _fields_ = (("domain", ctypes.c_uint32), ("code", c_int), ("message", c_char_p))


class Segment(ctypes.Structure):
    """Its first fields."""

    _fields_ = (("flags", c_int), ("rates", ctypes.c_double * 2), ("format", c_int))


class Buffer(ctypes.Structure):
    """Its first fields."""

    _fields_ = (("mini_object", c_uint64 * 8), ("pool", c_void_p), ("pts", c_uint64))


ErrorPointer = POINTER(Error)

_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "g_error_free": (None, ErrorPointer),
    "gst_init": (None, c_void_p, c_void_p),
    "gst_parse_launch_full": (c_void_p, c_char_p, c_void_p, c_int, POINTER(ErrorPointer)),
    "gst_bin_get_by_name": (c_void_p, c_void_p, c_char_p),
    "gst_element_get_bus": (c_void_p, c_void_p),
    "gst_element_set_state": (c_int, c_void_p, c_int),
    "gst_element_query_position": (c_int, c_void_p, c_int, POINTER(c_int64)),
    "gst_element_query_duration": (c_int, c_void_p, c_int, POINTER(c_int64)),
    "gst_bus_pop_filtered": (c_void_p, c_void_p, c_int),
    "gst_message_parse_error": (None, c_void_p, POINTER(ErrorPointer), c_void_p),
    "gst_app_sink_try_pull_sample": (c_void_p, c_void_p, c_uint64),
    "gst_app_sink_set_drop": (None, c_void_p, c_int),
    "gst_app_sink_set_max_buffers": (None, c_void_p, c_int),
    "gst_app_sink_is_eos": (c_int, c_void_p),
    "gst_sample_get_buffer": (c_void_p, c_void_p),
    "gst_sample_get_caps": (c_void_p, c_void_p),
    "gst_sample_get_segment": (POINTER(Segment), c_void_p),
    "gst_caps_get_structure": (c_void_p, c_void_p, c_int),
    "gst_structure_has_name": (c_int, c_void_p, c_char_p),
    "gst_structure_has_field": (c_int, c_void_p, c_char_p),
    "gst_structure_get_boolean": (c_int, c_void_p, c_char_p, POINTER(c_int)),
    "gst_structure_get_int": (c_int, c_void_p, c_char_p, POINTER(c_int)),
    "gst_buffer_get_size": (c_size_t, c_void_p),
    "gst_buffer_extract": (c_size_t, c_void_p, c_size_t, c_void_p, c_size_t),
    "gst_mini_object_unref": (None, c_void_p),
    "gst_object_ref_sink": (c_void_p, c_void_p),
    "gst_object_unref": (None, c_void_p),
}


@cache
def library() -> ctypes.CDLL:
    """libgstapp, through which the libraries that it needs are found too."""
    try:
        gst = ctypes.CDLL("libgstapp-1.0.so.0")
    except OSError as error:
        raise OSError(f"frames() needs GStreamer with its base plugins: {error}") from None
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(gst, name)
        function.restype, function.argtypes = result, arguments
    gst.gst_init(None, None)
    return gst
