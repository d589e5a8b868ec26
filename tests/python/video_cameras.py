"""H.264 and H.265 as cameras send them, from a server that can lose packets."""

import itertools
import re
import select
import socket
import socketserver
import struct
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from footage import FIRST_LEVEL, FRAME_RATE, FRAMES, LEVEL_STEP, scene, to_pixels
from host import require_elements
from launch import launch

WIDTH, HEIGHT = 320, 256  # NVDEC takes no smaller H.265
ENCODERS = {
    "h264": "x264enc tune=zerolatency speed-preset=veryfast pass=qual quantizer=14 bitrate=50000 threads=2",
    "h265": "x265enc tune=zerolatency speed-preset=ultrafast qp=14 log-level=0",
}


def scenes(width=WIDTH, height=HEIGHT):
    return [scene(number, width, height) for number in range(FRAMES)]


def number_of(picture):
    """The number of one of the scenes at any size, which must have its colours."""
    pixels = (to_pixels(picture) if isinstance(picture, bytes) else picture).astype(int)
    height, width = pixels.shape[:2]
    number = round((pixels[2 : height // 3, 2 : width // 3, 1].mean() - FIRST_LEVEL) / LEVEL_STEP)
    assert np.abs(pixels - scene(number, width, height)).mean() < 3.5
    return number


def encode(pictures, codec, packing, path, colorimetry="bt709", keys=FRAMES, encoder=None):
    """`packing` is the elements between the parser and the file."""
    encoder = encoder or ENCODERS[codec]
    require_elements(encoder.split()[0], f"{codec}parse")
    height, width = pictures[0].shape[:2]
    with tempfile.NamedTemporaryFile() as raw:
        np.stack(pictures).tofile(raw.name)
        launch(
            f"filesrc location={raw.name}"
            f" ! rawvideoparse format=rgb width={width} height={height} framerate={FRAME_RATE}/1"
            f" ! videoconvert ! video/x-raw,format=I420,colorimetry={colorimetry}"
            f" ! {encoder} key-int-max={keys} ! {codec}parse ! {packing} ! filesink location={path}"
        )
    return path


@dataclass
class Footage:
    codec: str
    frames: list  # of RTP packets

    @classmethod
    def of(cls, pictures, codec="h264", mtu=1400, **options):
        with tempfile.TemporaryDirectory() as folder:
            packing = f"rtp{codec}pay config-interval=-1 mtu={mtu} ! rtpstreampay"
            data = encode(pictures, codec, packing, Path(folder, "packets"), **options).read_bytes()
        packets, at = [], 0
        while at < len(data):
            end = at + 2 + int.from_bytes(data[at : at + 2], "big")
            packets.append(data[at + 2 : end])
            at = end
        frames = [list(same) for _, same in itertools.groupby(packets, lambda packet: packet[4:8])]
        assert len(frames) == len(pictures)
        return cls(codec, frames)


def answer_request(connection, codec):
    """Returns its method, or nothing if the client has gone."""
    head = connection.recv(1)
    if head == b"$":
        size = connection.recv(3, socket.MSG_WAITALL)[1:]
        return connection.recv(int.from_bytes(size, "big"), socket.MSG_WAITALL) and "RTCP"
    while not head.endswith(b"\r\n\r\n"):
        if not (byte := connection.recv(1)):
            return ""
        head += byte
    method, sequence = head.split()[0].decode(), re.search(rb"CSeq: (\d+)", head)[1].decode()
    body = "v=0\r\no=- 1 1 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\n"
    body += f"m=video 0 RTP/AVP 96\r\na=rtpmap:96 {codec.upper()}/90000\r\na=control:video\r\n"
    rest = {
        "OPTIONS": "Public: DESCRIBE, SETUP, PLAY, TEARDOWN\r\n\r\n",
        "DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(body)}\r\n\r\n{body}",
        "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
    }
    reply = f"RTSP/1.0 200 OK\r\nCSeq: {sequence}\r\n" + rest.get(method, "Session: 1\r\n\r\n")
    connection.sendall(reply.encode())
    return method


def play(connection, codec, frames, on_sent=lambda: None):
    """Serves one client. A packet that is None is lost."""
    while (method := answer_request(connection, codec)) != "PLAY":
        if not method:
            return
    start, sequence, waiter = time.monotonic(), itertools.count(), select.poll()
    waiter.register(connection, select.POLLIN)
    for number, packets in enumerate(frames):
        while waiter.poll(1000 * max(start + number / FRAME_RATE - time.monotonic(), 0)):
            if not answer_request(connection, codec):
                return
        stamp = number * 90000 // FRAME_RATE
        connection.sendall(
            b"".join(
                struct.pack(">2sH2sHII", b"$\0", len(packet), packet[:2], count % 65536, stamp, 1)
                + packet[12:]
                for packet, count in zip(packets, sequence, strict=False)
                if packet
            )
        )
        on_sent()


class VideoCamera:
    """It plays its footage in a loop from frame `first` on. change(number, packets) gives what it sends."""

    def __init__(self, footage, first=0, change=lambda _, packets: packets):
        self.footage, self.connections = footage, []
        camera = self

        def frames():
            for number in itertools.count(first):
                yield change(number, self.footage.frames[number % len(self.footage.frames)])

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                camera.connections.append(self.request)
                with suppress(OSError):
                    play(self.request, camera.footage.codec, frames())

        require_elements("rtspsrc")
        self.server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self.server.daemon_threads = True
        self.url = f"rtsp://127.0.0.1:{self.server.server_address[1]}/"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def hang_up(self):
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.server.shutdown()
        self.hang_up()
        self.server.server_close()
