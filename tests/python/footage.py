"""Generated clips whose frames can be told apart after filtering, and a network camera that plays them."""

import io
import itertools
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from launch import launch
from PIL import Image

WIDTH, HEIGHT, FRAMES, FRAME_RATE = 160, 128, 12, 30
FIRST_LEVEL, LEVEL_STEP = 30, 16


def scene(number, width=WIDTH, height=HEIGHT):
    """Colour ramps, with a grey top left quarter whose level is the frame's number."""
    across, down = np.meshgrid(np.linspace(40, 200, width), np.linspace(40, 200, height))
    picture = np.dstack([across, down, 240 - across]).astype(np.uint8)
    picture[: height // 2, : width // 2] = FIRST_LEVEL + LEVEL_STEP * number
    return picture


def to_jpeg(picture, **options):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", **{"quality": 95, **options})
    return file.getvalue()


def to_pixels(jpeg):
    return np.array(Image.open(io.BytesIO(jpeg)).convert("RGB"))


def clip(width=WIDTH, height=HEIGHT):
    """The scenes as JPEG files, with black and white speckle."""
    pictures = [scene(number, width, height) for number in range(FRAMES)]
    for picture in pictures:
        picture[2::6, 2::6] = np.where(picture[2::6, 2::6, 1:2] < 128, 255, 0)
    return [to_jpeg(picture) for picture in pictures]


def walk():
    """JPEG files of a square that goes to and fro in the upper half."""
    pictures = [scene(2) for _ in range(16)]
    for number, picture in enumerate(pictures):
        left = 8 + 14 * abs(number - 8)
        picture[16:40, left : left + 20] = 250
    return [to_jpeg(picture) for picture in pictures]


def write_clip(path, frames=None):
    """Writes bare MJPEG, AVI, MOV or Matroska, as the suffix says."""
    frames = frames or clip()
    muxer = {".avi": "avimux", ".mov": "qtmux", ".mkv": "matroskamux"}.get(path.suffix)
    if not muxer:
        path.write_bytes(b"".join(frames))
        return path
    with tempfile.NamedTemporaryFile() as raw:
        np.stack([to_pixels(frame) for frame in frames]).tofile(raw.name)
        launch(
            f"filesrc location={raw.name}"
            f" ! rawvideoparse format=rgb width={WIDTH} height={HEIGHT} framerate={FRAME_RATE}/1"
            " ! videoconvert ! video/x-raw,format=I420,colorimetry=1:4:0:0"
            f" ! jpegenc quality=95 ! {muxer} ! filesink location={path.name}",
            cwd=path.parent,
        )
    return path


def number_of_denoised(jpeg, width=WIDTH // 2, height=HEIGHT // 2):
    """The number of a frame of the clip, which must have this size, its scene's pixels and no speckle."""
    pixels = to_pixels(jpeg).astype(int)
    assert pixels.shape == (height, width, 3)
    quarter = pixels[2 : height // 3, 2 : width // 3, 1]
    assert np.ptp(quarter) <= 10, "the speckle is still there"
    number = round((quarter.mean() - FIRST_LEVEL) / LEVEL_STEP)
    assert np.abs(pixels - scene(number, width, height)).mean() < 4
    return number


class HttpCamera:
    """A multipart camera on 127.0.0.1. It refuses connections until it is switched on."""

    def __init__(self, frames=None, once=False, tls=None):
        self.frames, self.once, self.tls = frames or clip(), once, tls
        self.silent = False
        self.off = threading.Event()
        self.server = self.bind(0)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server.server_port}/video?size=1&user=me"
        self.thread = None

    def bind(self, port):
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                camera.answer(self)

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", port), Handler, bind_and_activate=False)
        server.server_bind()
        if self.tls:
            server.socket = self.tls.wrap_socket(server.socket, server_side=True)
        return server

    def answer(self, request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=edge")
        request.end_headers()
        self.play(request.wfile)

    def play(self, connection):
        off = self.off
        for frame in self.frames if self.once else itertools.cycle(self.frames):
            if self.silent:
                off.wait()  # this connection never recovers, as after a power cut
            if off.wait(1 / FRAME_RATE):
                return
            head = f"--edge\r\nContent-Type: image/jpeg\r\nContent-Length: {len(frame)}\r\n\r\n"
            try:
                connection.write(head.encode() + frame + b"\r\n")
            except OSError:
                return

    def switch_on(self):
        self.off = threading.Event()
        self.server.server_activate()
        self.thread = threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True)
        self.thread.start()
        return self

    def switch_off(self):
        """Closes every connection, and keeps the port."""
        self.close()
        self.server = self.bind(self.server.server_port)

    def close(self):
        if self.thread:
            self.server.shutdown()
            self.thread = None
        self.off.set()
        self.server.server_close()
