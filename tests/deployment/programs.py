"""Runs other people's programs for the tests of the deployment."""

import socket
import subprocess
import tempfile

from host import DIRECT, wait_until


def output_of(*command, fails=False, env=DIRECT, **options):
    result = subprocess.run(
        list(map(str, command)), env=env, capture_output=True, text=True, timeout=900, check=False, **options
    )
    assert (result.returncode != 0) == fails, f"{command}\n{result.stdout[-3000:]}{result.stderr[-3000:]}"
    return result.stdout + result.stderr if fails else result.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Daemon:
    def __init__(self, *command, port=None):
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            list(map(str, command)), env=DIRECT, stdin=subprocess.DEVNULL, stdout=self.log, stderr=self.log
        )
        if port:
            wait_until(lambda: self.process.poll() is not None or is_open(port), 120)
            assert self.process.poll() is None, self.log.seek(0) or self.log.read()[-3000:]

    def close(self):
        self.process.kill()
        self.process.wait()
