#!/usr/bin/env python3
"""Gets the frames of a JPEG or MJPEG file, denoised, as NumPy arrays, and saves them as one .npz file."""

import sys
from collections.abc import Iterator

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

PIPELINE = """filesrc name=source ! cudajpegdec auto-orient=true ! cudamedian ! video/x-raw,format=RGB
    ! appsink name=sink sync=false max-buffers=4"""


def to_array(sample: Gst.Sample) -> NDArray[np.uint8]:
    caps, buffer = sample.get_caps(), sample.get_buffer()
    structure = caps.get_structure(0)
    width, height = structure.get_value("width"), structure.get_value("height")
    stride = (3 * width + 3) // 4 * 4  # GStreamer pads rows to 4 bytes
    pixels = buffer.extract_dup(0, buffer.get_size())
    return np.ndarray((height, width, 3), np.uint8, pixels, strides=(stride, 3, 1))


def frames(path: str) -> Iterator[NDArray[np.uint8]]:
    """Yields upright, read-only RGB arrays of shape (height, width, 3)."""
    pipeline = Gst.parse_launch(PIPELINE)
    pipeline.get_by_name("source").set_property("location", path)
    sink = pipeline.get_by_name("sink")
    pipeline.set_state(Gst.State.PLAYING)
    try:
        while True:
            # After an error no sample comes, so a plain pull would wait for ever.
            sample = sink.emit("try-pull-sample", 100 * Gst.MSECOND)
            if message := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
                raise RuntimeError(message.parse_error()[0].message)
            if sample:
                yield to_array(sample)
            elif sink.get_property("eos"):
                return
    finally:
        pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: numpy_frames.py CLIP.mjpeg OUT.npz")
    Gst.init(None)
    try:
        np.savez(sys.argv[2], *frames(sys.argv[1]))
    except RuntimeError as error:
        sys.exit(str(error))
