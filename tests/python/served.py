"""Runs the camera server on 127.0.0.1, and reads what it serves."""

import base64
import http.client
import itertools
import json
import re
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from footage import FRAMES, WIDTH, number_of_denoised, to_pixels
from host import DIRECT, built, wait_until

HALF_SIZE = f"--size={WIDTH // 2}"
ODD_NAME = '<img src=x onerror="document.title=1"> \\ \n\u00e9'
SAMPLE = re.compile(r'^cudaimage_(\w+)(?:\{((?:\w+="(?:[^"\\\n]|\\["\\n])*",?)+)\})? (\S+)$')


def program():
    return built("server/camera-server")


def run(*arguments):
    command = [program(), *arguments]
    return subprocess.run(command, env=DIRECT, capture_output=True, text=True, timeout=30, check=False)


def refusal(*arguments):
    """What the server says when it does not start."""
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


class Server:
    def __init__(self, arguments, login=None, tls=None, wrapper=(), command=None):
        self.login, self.tls = login, tls
        self.log_file = tempfile.NamedTemporaryFile()  # noqa: SIM115
        command = [*wrapper, *(command or [program()]), "--port=0", *arguments]
        self.process = subprocess.Popen(
            command, env=DIRECT, stdout=subprocess.PIPE, stderr=self.log_file, text=True
        )
        self.url, self.port = self._next_address("http")
        if "--rtsp-port=0" in arguments:
            self.rtsp, self.rtsp_port = self._next_address("rtsp")

    def _next_address(self, scheme):
        line = re.fullmatch(
            rf"Serving on ({scheme}s?://127\.0\.0\.1:(\d+)/)\n", self.process.stdout.readline()
        )
        assert line, self.log()
        return line[1], int(line[2])

    def log(self):
        return Path(self.log_file.name).read_text()

    def connect(self):
        plain = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.tls.wrap_socket(plain, server_hostname="127.0.0.1") if self.tls else plain

    def client(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.sock = self.connect()
        return connection

    def get(self, path, method="GET", login=None, **headers):
        if login := self.login if login is None else login:
            headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
        connection = self.client()
        connection.request(method, path, headers={"Connection": "close", **headers})
        return connection.getresponse()

    def statuses(self):
        return json.load(self.get("/status.json"))

    def status(self, index):
        return self.statuses()[index]

    def wait_for(self, index, **wanted):
        try:
            wait_until(lambda: wanted.items() <= self.status(index).items())
        except AssertionError as failure:
            raise AssertionError(f"{self.status(index)} is not {wanted}") from failure

    def problem(self, index):
        return wait_until(lambda: self.status(index)["problem"].replace("Connecting", ""))

    def picture(self, index):
        self.wait_for(index, online=True)
        return to_pixels(self.get(f"/cameras/{index}.jpg").read()).astype(int)

    def frames(self, index, count):
        self.wait_for(index, online=True)
        with self.get(f"/cameras/{index}.mjpeg") as stream:
            assert stream.headers["Content-Type"] == "multipart/x-mixed-replace; boundary=frame"
            frames = list(itertools.islice(parts_of(stream), count))
        assert len(frames) == count, self.log()
        return frames

    def watch(self, index, count):
        """The numbers of the next frames of a camera."""
        return [number_of_denoised(jpeg) for jpeg in self.frames(index, count)]

    def metrics(self):
        """From a metric's name and its labels' values to its value."""
        samples = {}
        for line in self.get("/metrics").read().decode().splitlines():
            if not line.startswith("#"):
                name, labels, value = SAMPLE.match(line).groups()
                key = (name, *map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*"', labels or "")))
                assert key not in samples
                samples[key] = float(value)
        return samples

    def metric(self, *key):
        return self.metrics()[key]

    def reload(self):
        """What the server says about it."""
        start = len(self.log())
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: re.search("(Reloaded|Not reloaded).*\n", self.log()[start:]))
        return self.log()[start:]

    def open_files(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    def megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024

    def close(self):
        self.process.terminate()
        try:
            assert self.process.wait(30) == 0, self.log()
            assert not re.search(r"CRITICAL|WARNING \*\*", self.log()), self.log()
        finally:
            self.process.kill()


def parts_of(stream):
    while boundary := stream.readline():
        assert boundary == b"--frame\r\n"
        assert stream.readline() == b"Content-Type: image/jpeg\r\n"
        length = int(stream.readline().removeprefix(b"Content-Length: "))
        assert stream.readline() == b"\r\n"
        yield stream.read(length)
        assert stream.readline() == b"\r\n"


def is_moving(numbers):
    """A busy machine may skip frames, but most follow one another."""
    return np.median(np.diff(numbers) % FRAMES) in (1, 2, 3)


def is_masked(picture):
    """Its left half."""
    return picture[:, : picture.shape[1] // 2 - 4].max() < 16
