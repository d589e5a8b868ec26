"""Cameras and viewers on 127.0.0.1, in processes of their own so that Python's lock does not limit them."""

import http.client
import io
import itertools
import multiprocessing
import os
import random
import socket
import threading
import time
from contextlib import suppress

import numpy as np
from footage import to_jpeg
from PIL import Image
from served import parts_of
from video_cameras import Footage, play

FORK = multiprocessing.get_context("fork")
THREADS_A_PROCESS = 20
HEAD = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=edge\r\n\r\n"


def part(jpeg):
    return b"--edge\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)


def noisy_pictures(width, height, count):
    """A swaying scene with grain."""
    generator = np.random.default_rng(1)
    patches = Image.fromarray(generator.integers(30, 226, (height // 24, width // 24, 3), np.uint8))
    scene = np.array(patches.resize((width, height), Image.BICUBIC), np.float32)
    frames = []
    for number in range(count):
        grain = 4 * generator.standard_normal((height, width, 1), np.float32)
        picture = np.roll(scene, 2 * min(number, count - number), axis=1) + grain
        frames.append(picture.clip(0, 255).astype(np.uint8))
    return frames


def noisy_footage(width, height):
    """About 400 kB a frame at 1080p."""
    return [to_jpeg(picture, quality=85) for picture in noisy_pictures(width, height, 8)]


def noisy_video(width, height):
    """A second of H.264 at 4 Mbit/s, as a camera's main stream has."""
    encoder = "x264enc tune=zerolatency speed-preset=veryfast bitrate=4000"
    return Footage.of(noisy_pictures(width, height, 30), encoder=encoder, keys=30)


def counters(count):
    """Shared with the processes. Each has one writer."""
    return np.frombuffer(FORK.RawArray("q", count), np.int64)


class Crowd:
    """Calls work(0), work(1) and so on, each on a thread."""

    def __init__(self, work, count):
        def run(numbers):
            for number in numbers:
                threading.Thread(target=work, args=(number,), daemon=True).start()
            while os.getppid() == parent:
                time.sleep(1)

        parent = os.getpid()
        shares = [range(count)[first:][:THREADS_A_PROCESS] for first in range(0, count, THREADS_A_PROCESS)]
        self.processes = [FORK.Process(target=run, args=(share,), daemon=True) for share in shares]
        for process in self.processes:
            process.start()

    def close(self):
        for process in self.processes:
            process.kill()
            process.join()


class SteadyCameras(Crowd):
    """Like real ones they keep their own time, and lose what the server leaves unread for eight frames."""

    scheme = "http"

    def __init__(self, count, frames, rate):
        self.parts, self.rate = [part(frame) for frame in frames], rate
        self.sent = counters(count)
        self.sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        self.urls = [f"{self.scheme}://127.0.0.1:{listener.getsockname()[1]}/" for listener in self.sockets]
        super().__init__(self.work, count)
        for listener in self.sockets:
            listener.close()

    def work(self, number):
        while True:
            with self.sockets[number].accept()[0] as connection, suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connection.recv(65536)
                connection.sendall(HEAD)
                self.play(connection, number)

    def play(self, connection, number):
        start = time.monotonic() + random.Random(number).random() / self.rate
        for frame in itertools.count():
            early = start + frame / self.rate - time.monotonic()
            if early > 0:
                time.sleep(early)
            if early > -8 / self.rate:
                connection.sendall(self.parts[frame % len(self.parts)])
                self.sent[number] += 1


class VideoCameras(SteadyCameras):
    scheme = "rtsp"

    def __init__(self, count, footage, rate):
        self.footage = footage
        super().__init__(count, [], rate)

    def work(self, number):
        def count():
            self.sent[number] += 1

        while True:
            with self.sockets[number].accept()[0] as connection, suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                play(connection, self.footage.codec, itertools.cycle(self.footage.frames), count)


class FailingCameras(SteadyCameras):
    """Each plays for two seconds, fails in the next of four ways, and comes back."""

    def work(self, number):
        for fault in itertools.count(number):
            with self.sockets[number].accept()[0] as connection, suppress(OSError):
                connection.recv(65536)
                if fault % 4 == 0:
                    connection.sendall(b"HTTP/1.0 503 Rebooting\r\n\r\n")
                    continue
                connection.sendall(HEAD)
                for frame in range(2 * self.rate):
                    connection.sendall(self.parts[frame % len(self.parts)])
                    time.sleep(1 / self.rate)
                whole = self.parts[0]
                if fault % 4 == 1:  # it hangs up in the middle of a frame
                    connection.sendall(whole[: len(whole) // 2])
                elif fault % 4 == 2:  # it sends a damaged frame, and garbage
                    connection.sendall(part(whole[whole.index(b"\xff\xd8") : len(whole) // 2]) + bytes(999))
                else:  # it falls silent until the server gives up
                    connection.recv(1)


class Viewers(Crowd):
    """One for each camera, which comes back when its stream ends."""

    def __init__(self, count, port, size):
        self.port, self.size = port, size
        self.received, self.streams, self.wrong = counters(count), counters(count), counters(count)
        super().__init__(self.work, count)

    def work(self, number):
        while True:
            with suppress(OSError):
                connection = http.client.HTTPConnection("127.0.0.1", self.port)
                connection.request("GET", f"/cameras/{number}.mjpeg")
                with connection.getresponse() as stream:
                    if stream.status == 200:
                        self.streams[number] += 1
                        self.watch(stream.fp, number)
            time.sleep(0.2)

    def watch(self, stream, number):
        for jpeg in parts_of(stream):
            self.received[number] += 1
            is_right = jpeg.startswith(b"\xff\xd8") and jpeg.endswith(b"\xff\xd9")
            if self.received[number] % 1000 == number % 1000:
                picture = Image.open(io.BytesIO(jpeg))
                is_right &= picture.size == self.size and np.std(picture) > 20
            self.wrong[number] += not is_right
