#!/usr/bin/env python3
"""Decodes JPEG files one at a time in a pipeline that keeps running, as a server does with its requests."""

import sys
from pathlib import Path
from queue import SimpleQueue

import gi
import numpy as np
from numpy.typing import NDArray
from numpy_frames import to_array

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

# With these two properties, each file gives either a frame or a cudaimage-frame-error, and never both.
PIPELINE = """appsrc name=source format=time caps=image/jpeg,parsed=true
    ! cudajpegdec placeholders=true discard-corrupted-frames=true auto-orient=true
    ! video/x-raw,format=RGB ! appsink name=sink sync=false emit-signals=true"""


class BadFile(ValueError):
    """The file is unusable or damaged. The decoder can go on with the next."""


class Decoder:
    """For one thread at a time. After a RuntimeError, make a new one."""

    def __init__(self) -> None:
        self.replies: SimpleQueue[Gst.Sample | Exception] = SimpleQueue()
        self.pipeline = Gst.parse_launch(PIPELINE)
        self.pipeline.get_by_name("sink").connect("new-sample", self.on_sample)
        self.pipeline.get_bus().set_sync_handler(self.on_message)

    def __enter__(self) -> "Decoder":
        self.pipeline.set_state(Gst.State.PLAYING)
        return self

    def __exit__(self, *_: object) -> None:
        self.pipeline.set_state(Gst.State.NULL)

    def decode(self, file: bytes) -> NDArray[np.uint8]:
        """Returns an upright, read-only RGB array of shape (height, width, 3)."""
        buffer = Gst.Buffer.new_wrapped(file) if file else Gst.Buffer.new()
        self.pipeline.get_by_name("source").emit("push-buffer", buffer)
        reply = self.replies.get()
        if isinstance(reply, Exception):
            raise reply
        return to_array(reply)

    def on_sample(self, sink: Gst.Element) -> Gst.FlowReturn:
        self.replies.put(sink.emit("pull-sample"))
        return Gst.FlowReturn.OK

    def on_message(self, _bus: Gst.Bus, message: Gst.Message) -> Gst.BusSyncReply:
        if message.type == Gst.MessageType.ERROR:
            self.replies.put(RuntimeError(message.parse_error()[0].message))
        elif message.has_name("cudaimage-frame-error"):
            self.replies.put(BadFile(message.get_structure().get_string("cause")))
        return Gst.BusSyncReply.DROP


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: decode_requests.py PHOTO.jpg...")
    Gst.init(None)
    with Decoder() as decoder:
        for path in sys.argv[1:]:
            try:
                pixels = decoder.decode(Path(path).read_bytes())
                print(f"{path}: {pixels.shape[1]}x{pixels.shape[0]}, mean {pixels.mean():.3f}")
            except BadFile as error:
                print(f"{path}: {error}")
