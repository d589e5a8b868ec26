"""Whom the camera server answers, and its limits on clients."""

import itertools
import os
import socket
import ssl
import struct
from contextlib import suppress

import numpy as np
import pytest
from footage import to_jpeg, write_clip
from host import wait_until
from served import is_moving, parts_of, refusal, run

DOOR = "[camera Door]\nsource=clip.mjpeg\n"
PATHS = ["/", "/status.json", "/metrics", "/cameras/0.jpg", "/cameras/0.mjpeg", "/cameras/by-name/Door.jpg"]


def request(path, headers=""):
    return f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}\r\n".encode()


def answer_to(server, data):
    """All that the server sends before it hangs up."""
    with server.connect() as client:
        client.sendall(data)
        return client.makefile("rb").read()


@pytest.fixture(params=["http", "https"])
def serve_either(request, serve_config, certificates, clip_file):
    """Starts a server without TLS, and in a second run with it."""
    own = certificates[0] if request.param == "https" else None
    return lambda *arguments, cameras=DOOR, **options: serve_config(
        f"[server]\n{own.keys if own else ''}{cameras}", *arguments, tls=own and own.client, **options
    )


def test_viewers_need_their_login(serve_config, config, clip_file):
    viewers = "[viewer ann]\npassword=p:\u00e4ss\\s word\n", "[viewer bob]\npassword=other\n"
    server = serve_config("".join(viewers) + DOOR, login="ann:p:\u00e4ss\\s word")
    server.wait_for(0, online=True)
    for path in PATHS:
        for login in ("", "ann:", "ann:other", "nobody:other", ":"):
            answer = server.get(path, login=login)
            assert (answer.status, answer.read()) == (401, b"This needs a login.\n")
            assert answer.headers["WWW-Authenticate"].startswith("Basic realm=")
        assert server.get(path).status == server.get(path, login="bob:other").status == 200
    assert server.get("/healthz", login="").read() == b"ok\n"
    assert server.metric("server_refusals_total", "login") == 4 * len(PATHS)

    anns, bobs = server.get("/cameras/0.mjpeg"), server.get("/cameras/0.mjpeg", login="bob:other")
    config.write_text(viewers[0] + DOOR)
    server.reload()
    assert len(list(itertools.islice(parts_of(bobs), 100))) < 100, "a stream ends with its login"
    assert len(list(itertools.islice(parts_of(anns), 10))) == 10


def test_a_login_counts_only_for_its_own_request(serve_config, clip_file):
    server = serve_config("[viewer a]\npassword=b\n" + DOOR)
    first, second = (
        request("/metrics", "Authorization: Basic YTpi\r\n"),
        request("/metrics", "Connection: close\r\n"),
    )
    answers = answer_to(server, first + second)
    assert [part[:3] for part in answers.split(b"HTTP/1.1 ")[1:]] == [b"200", b"401"]


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_beyond_loopback_it_wants_a_login_or_a_flag(config, address):
    arguments = ["--check", f"--address={address}", "Door", "clip.mjpeg"]
    assert "--allow-anyone" in refusal(*arguments)
    assert run("--allow-anyone", *arguments).returncode == 0
    config.write_text("[viewer me]\npassword=secret")
    assert run(f"--config={config}", *arguments).returncode == 0


def test_only_its_own_names_are_answered(serve, clip_file):
    server = serve("--hosts=Cameras.example,[2001:db8::1]", "--hosts=second.example", "Door", clip_file)
    server.wait_for(0, online=True)
    own = ["127.0.0.1", "LOCALHOST", "[::1]", socket.gethostname(), "cameras.example.", "second.example"]
    for host in [*own, "[2001:db8::1]"]:
        assert server.get("/", Host=host).status == server.get("/", Host=f"{host}:443").status == 200
    foreign = ["foreign.example", "127.0.0.1.foreign.example", "localhost.foreign.example", "192.0.2.1", "*"]
    for host, path in itertools.product(foreign, [*PATHS, "/healthz"]):
        answer = server.get(path, Host=f"{host}:{server.port}")
        assert answer.status == 421
        assert b"--hosts" in answer.read()
    assert "Access-Control-Allow-Origin" not in server.get("/", Origin="http://foreign.example").headers
    assert serve("--hosts=*", "Door", clip_file).get("/", Host="foreign.example").status == 200


def test_tls_and_a_renewed_certificate(serve_config, config, certificates, clip_file):
    old, new = certificates
    server = serve_config(f"[server]\n{old.keys}{DOOR}", tls=old.client)
    assert server.url.startswith("https://")
    assert is_moving(server.watch(0, 4))
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as plain:
        plain.sendall(request("/"))
        assert b"HTTP" not in plain.makefile("rb").read()

    config.write_text(f"[server]\ntls-certificate={new.file}\ntls-key={old.key}\n{DOOR}")
    assert "[server] tls-certificate and tls-key: Give a certificate and its own key" in server.reload()
    stream = server.get("/cameras/0.mjpeg")
    config.write_text(f"[server]\n{new.keys}{DOOR}")
    server.reload()
    with pytest.raises(ssl.SSLCertVerificationError):
        server.get("/")
    server.tls = new.client
    assert server.get("/").status == 200
    assert len(list(itertools.islice(parts_of(stream), 10))) == 10


def test_health_fails_with_the_gpu_and_not_with_a_camera(serve, clip_file):
    away = serve("Door", "missing.mjpeg")
    assert away.problem(0)
    assert away.get("/healthz").status == 200
    blind = serve("Door", clip_file, wrapper=["env", "GST_CUDAIMAGE_BACKEND=cuda", "CUDA_VISIBLE_DEVICES="])
    assert "CUDA cannot be used" in blind.problem(0)
    assert blind.get("/healthz").status == 503


def test_one_connection_takes_many_requests(serve_either):
    client = serve_either().client()
    first_socket = client.sock
    for path in ["/status.json", "/missing", "/"] * 3:
        client.request("GET", path)
        assert client.getresponse().read()
    assert client.sock is first_socket


def test_viewers_past_the_limit_are_refused_until_one_leaves(serve_either):
    server = serve_either("--max-viewers=2")
    server.wait_for(0, online=True)
    streams = [server.get("/cameras/0.mjpeg") for _ in range(3)]
    assert [stream.status for stream in streams] == [200, 200, 503]
    assert streams[2].read() == b"The server has 2 viewers, which is its limit.\n"
    assert server.get("/cameras/0.jpg").status == 200
    assert server.metric("camera_viewers", "Door") == 2
    streams[0].close()
    server.wait_for(0, viewers=1)
    assert server.get("/cameras/0.mjpeg").status == 200


def test_requests_past_the_limits_get_a_refusal(serve_either):
    server = serve_either("--idle-timeout=0.5")
    cookie = "Connection: close\r\nCookie: {}\r\n".format
    answers = [
        (request("/healthz", cookie("x" * 30_000)), 200, b"ok"),
        (b"\r\nGET /healthz HTTP/1.0\n\n", 200, b"ok"),
        (request("/", cookie("x" * 1_000_000)), 431, b"32 KiB"),
        (request("/" + "x" * 40_000), 431, b"32 KiB"),
        (request("/", "Content-Length: 1000000\r\n") + bytes(1_000_000), 413, b"no body"),
        (request("/", "Transfer-Encoding: chunked\r\n") + b"1\r\nx\r\n", 413, b"no body"),
        (b"PUT / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n", 405, b"Only GET"),
        (b"GET nonsense\r\n\r\n", 400, b""),
        (b"GET / HTTP/1.1\r\n\r\n", 400, b""),
        (request("/cameras/by-name/%00.jpg", cookie("")), 404, b""),
        (request("/cameras/-1.jpg", cookie("")), 404, b""),
        (request("/.jpg", cookie("")), 404, b""),
        (b"GET / HT", 408, b"within 0.5 s"),
    ]
    for data, status, text in answers:
        answer = answer_to(server, data)
        assert int(answer.split()[1]) == status and text in answer, (data[:80], answer)
    assert answer_to(server, request("/healthz")).endswith(b"\r\n\r\nok\n"), (
        "an idle one is closed in silence"
    )


def test_a_request_that_trickles_gains_no_time(serve, clip_file):
    with serve("--idle-timeout=0.3", "Door", clip_file).connect() as client:
        client.settimeout(0.05)
        answer = b""
        for byte in request("/", "Cookie: " + "x" * 100):
            client.sendall(bytes([byte]))
            with suppress(TimeoutError):
                answer = client.recv(99)
                break
    assert answer.startswith(b"HTTP/1.1 408")


def test_a_viewer_that_never_reads_is_sent_away(serve_either, tmp_path):
    noise = np.random.default_rng(1).integers(0, 256, (480, 640, 3), np.uint8)
    write_clip(tmp_path / "noise.mjpeg", [to_jpeg(noise)])
    cameras = "[camera Noise]\nsource=noise.mjpeg\nsize=640\nquality=100\ndenoise=no"
    server = serve_either("--idle-timeout=0.5", cameras=cameras)
    server.wait_for(0, online=True)
    with server.get("/cameras/0.mjpeg") as stream:
        assert stream.status == 200
        server.wait_for(0, viewers=0)
    assert server.metric("server_timeouts_total") == 1


def test_idle_clients_lock_nobody_out_even_with_few_files(serve, cleanup, clip_file):
    server = serve("Door", clip_file, wrapper=["prlimit", "--nofile=128"])
    server.wait_for(0, online=True)
    stream = server.get("/cameras/0.mjpeg")
    idle = [cleanup(server.connect()) for _ in range(300)]
    assert server.get("/healthz").status == 200
    assert b"too many connections" in idle[0].makefile("rb").read()
    assert len(list(itertools.islice(parts_of(stream), 10))) == 10


def test_files_and_memory_stay_flat(serve_either):
    """CUDAIMAGE_TEST_REQUESTS sets the length. Handshakes are slow, so TLS gets a tenth."""
    server = serve_either("--idle-timeout=0.5")
    server.wait_for(0, online=True)
    total = int(os.environ.get("CUDAIMAGE_TEST_REQUESTS", 2000)) // (10 if server.tls else 1)
    stalled = []

    def visit(number):
        client = server.connect()
        kind, data = number % 20, request(PATHS[number // 20 % len(PATHS)])
        client.sendall({0: data[:20], 1: b"", 2: b"M%d / HTTP/1.1\r\n\r\n" % number}.get(kind % 10, data))
        if kind in (0, 1, 3):  # it stalls, or never reads
            stalled.append(client)
            if len(stalled) > 100:
                stalled.pop(0).close()
            return
        if kind >= 12:
            assert client.recv(99999).startswith(b"HTTP/1.1 ")
        if kind % 2:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()

    def after(count):
        for number in range(count):
            visit(number)
        while stalled:
            stalled.pop().close()
        wait_until(lambda: server.metric("server_connections") == 1)
        return server.megabytes()

    files = server.open_files()
    early, late = after(max(total // 5, 300)), after(total)
    print(f"{early:.1f} MB, and {late:.1f} MB after {total} more; {files} files, then {server.open_files()}")
    wait_until(lambda: server.open_files() <= files)
    assert late < early + 6
    assert is_moving(server.watch(0, 4))
