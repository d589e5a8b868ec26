"""What the tests of the camera server share."""

import shutil
import ssl
import subprocess
from contextlib import ExitStack, closing

import pytest
from footage import HttpCamera, write_clip
from served import HALF_SIZE, Server


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def serve(cleanup):
    return lambda *arguments, **options: cleanup(Server([HALF_SIZE, *arguments], **options))


@pytest.fixture
def config(tmp_path):
    return tmp_path / "cameras.conf"


@pytest.fixture
def serve_config(serve, config):
    def start(text, *arguments, **options):
        config.write_text(text)
        return serve(f"--config={config}", *arguments, **options)

    return start


@pytest.fixture
def camera(cleanup):
    return cleanup(HttpCamera())


@pytest.fixture
def clip_file(tmp_path):
    return write_clip(tmp_path / "clip.mjpeg")


class Certificate:
    """A self-signed one for 127.0.0.1, with Python's contexts for both ends."""

    def __init__(self, folder):
        self.file, self.key = folder / "certificate.pem", folder / "key.pem"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(
            [*request.split(), *names, "-out", self.file, "-keyout", self.key],
            check=True,
            capture_output=True,
        )
        self.client = ssl.create_default_context(cafile=self.file)
        self.server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.load_cert_chain(self.file, self.key)
        self.keys = f"tls-certificate={self.file}\ntls-key={self.key}\n"


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH")
    return [Certificate(tmp_path_factory.mktemp("tls")) for _ in range(2)]
