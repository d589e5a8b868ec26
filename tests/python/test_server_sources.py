"""The camera server's network sources: gst-rtsp-server, and mock HTTP cameras with logins and faults."""

import itertools
import signal
import time
from contextlib import suppress

import pytest
from footage import FRAME_RATE, HttpCamera, clip
from host import wait_until
from mock_cameras import (
    PASSWORD,
    USER,
    Front,
    GuardedCamera,
    RtspCamera,
    answering,
    everything_shown_by,
    groups,
    send,
    with_login,
)
from served import is_moving


@pytest.mark.parametrize("scheme", ["Basic", "Digest"])
def test_http_logins_for_streams_and_snapshots(serve_config, cleanup, tmp_path, scheme):
    camera = cleanup(GuardedCamera(scheme)).switch_on()
    (tmp_path / "password").write_text(PASSWORD + "\r\n")
    (tmp_path / "url").write_text(with_login(camera.url) + "\n")
    server = serve_config(
        groups(
            in_url=with_login(camera.url),
            in_keys=f"{camera.url}\nuser={USER}\npassword={PASSWORD}",
            snapshots=f"{camera.snapshot_url}\nuser={USER}\npassword-file=password",
            wrong=with_login(camera.url, "se:cr@t, but wrong") + "&password=se:cr@t",
            without=camera.url,
        )
        + "[camera in_file]\nsource-file=url"
    )
    assert all(is_moving(server.watch(index, 4)) for index in (0, 1, 2, 5))
    assert server.problem(3) == server.problem(4) == "The camera wants another login."
    assert not any(form in everything_shown_by(server) for form in ("cr@t", "cr%40t"))


def test_snapshots_are_fetched_at_the_rate_and_none_is_wasted(serve_config, cleanup):
    camera = cleanup(GuardedCamera("Basic")).switch_on()
    server = serve_config(groups(snapshots=with_login(camera.snapshot_url) + "\nrate=12.5"))
    assert is_moving(server.watch(0, 10))
    times = camera.snapshot_times[1:]
    assert 0.9 / 12.5 < (times[-1] - times[0]) / (len(times) - 1) < 2 / 12.5
    assert server.metric("camera_skipped_frames_total", "snapshots") == 0


def test_a_redirect_to_another_host_gets_no_password(serve, cleanup):
    other = cleanup(GuardedCamera("Basic")).switch_on()
    far = cleanup(
        answering(lambda request: send(request, 302, Location=other.url.replace("127.0.0.1", "localhost")))
    )
    near = cleanup(answering(lambda request: send(request, 302, Location=other.url)))
    server = serve("far", with_login(far.url), "near", with_login(near.url))
    assert server.problem(0) == "The camera wants another login."
    assert is_moving(server.watch(1, 4))


def test_parts_need_no_length_and_may_trickle(serve, cleanup):
    def trickle(request):
        request.wfile.write(
            b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=--other\r\n\r\n"
        )
        with suppress(OSError):
            for frame in itertools.cycle(clip()):
                part = b"--edge\r\ncontent-type: image/jpeg\r\n\r\n" + frame + b"\r\n"
                for start in range(0, len(part), 999):
                    request.wfile.write(part[start : start + 999])
                time.sleep(1 / FRAME_RATE)

    assert is_moving(serve("sloppy", cleanup(answering(trickle)).url).watch(0, 6))


def test_what_is_no_camera_is_named(serve, cleanup):
    endless = b"--edge\r\nContent-Type: image/jpeg\r\nContent-Length: 999999999\r\n\r\n" + bytes(33 << 20)
    answers = {
        "The camera has nothing at this URL.": (404, b""),
        "The camera answers with status 500.": (500, b""),
        "The camera does not answer with MJPEG.": (200, b"<html>Please log in</html>"),
        "The camera's frame is larger than 32 MiB, which is the limit.": (200, endless),
    }
    cameras = [cleanup(answering(lambda request, it=it: send(request, *it))) for it in answers.values()]
    server = serve(*(word for camera in cameras for word in ("camera", camera.url)))
    assert [server.problem(index) for index in range(len(answers))] == list(answers)


def test_damage_drops_bytes_and_latency_are_counted(serve, cleanup):
    good = clip()[0]
    refused = good.replace(b"\xff\xc0", b"\xff\xc5")
    frames = [good, good[: len(good) // 2], refused, good, refused, good]
    camera = cleanup(HttpCamera(frames, once=True)).switch_on()
    garbage = cleanup(HttpCamera([refused])).switch_on()
    play = camera.play
    camera.play = lambda connection: (play(connection), camera.off.wait())
    server = serve("--timeout=1.5", "faulty", camera.url, "garbage", garbage.url)
    server.wait_for(0, frames=4)
    sent = len(server.get("/cameras/0.jpg").read())
    wait_until(lambda: server.metric("camera_dropped_frames_total", "faulty", "undecodable") == 2)
    expected = {
        ("camera_up", "faulty"): 1,
        ("camera_frames_total", "faulty"): 4,
        ("camera_damaged_frames_total", "faulty"): 1,
        ("camera_dropped_frames_total", "faulty", "overload"): 0,
        ("camera_received_bytes_total", "faulty"): sum(map(len, frames)),
        ("camera_sent_bytes_total", "faulty"): sent,
        ("camera_reconnections_total", "faulty"): 0,
        ("camera_latency_seconds_count", "faulty"): 4,
        ("camera_latency_seconds_bucket", "faulty", "+Inf"): 4,
        ("camera_up", "garbage"): 0,
    }
    metrics = server.metrics()
    assert {key: metrics[key] for key in expected} == expected
    assert 0 < metrics["camera_latency_seconds_sum", "faulty"] < 4 * 1.5
    assert server.problem(1).startswith("No frame can be decoded: ")
    wait_until(lambda: server.metric("camera_reconnections_total", "garbage") > 0)
    assert server.get("/healthz").status == 200


def test_frames_that_come_too_fast_are_dropped_and_counted(serve, cleanup):
    frame, count = clip(1280, 720)[0], 100
    part = b"--edge\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(frame), frame)
    camera = cleanup(HttpCamera())
    camera.play = lambda connection: (connection.write(part * count), camera.off.wait())
    server = serve("--timeout=60", "burst", camera.switch_on().url)

    def fates():
        metrics = server.metrics()
        return metrics["camera_frames_total", "burst"], metrics[
            "camera_dropped_frames_total", "burst", "overload"
        ]

    # The queue may find room just after it has reported itself full.
    wait_until(lambda: count <= sum(fates()) <= count + 5)
    assert fates()[0] >= 8


@pytest.mark.parametrize("login", ["basic", "digest"])
def test_rtsp_with_a_login(serve_config, cleanup, tmp_path, login):
    camera = cleanup(RtspCamera(tmp_path, login))
    server = serve_config(
        groups(
            tcp=with_login(camera.url),
            wrong=with_login(camera.url, "se:cr@t, but wrong"),
            without=camera.url,
            sound=with_login(camera.url.replace("video", "sound")),
            missing=with_login(camera.url + "-2?password=se:cr@t"),
        )
    )
    assert is_moving(server.watch(0, 6))
    assert server.metric("camera_latency_seconds_count", "tcp") >= 6
    assert server.problem(1) == server.problem(2) == "The camera wants another login."
    assert server.problem(3) == "The camera offers no H.264, H.265 or MJPEG at this URL."
    assert server.problem(4) == "The camera has nothing at this URL."
    camera.close()
    assert server.problem(0)
    assert not any(form in everything_shown_by(server) for form in ("cr@t", "cr%40t"))


def test_an_rtsp_camera_that_freezes_is_noticed_and_picked_up_again(serve_config, cleanup, tmp_path):
    camera = cleanup(RtspCamera(tmp_path))
    server = serve_config(groups(tcp=camera.url, udp=f"{camera.url}\nrtsp-transport=UDP"), "--timeout=1.5")
    assert is_moving(server.watch(0, 6)) and is_moving(server.watch(1, 6))
    camera.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: {status["problem"] for status in server.statuses()} == {"The camera is silent."}, 5)
    camera.process.send_signal(signal.SIGCONT)
    assert is_moving(server.watch(0, 6)) and is_moving(server.watch(1, 6))
    camera.process.send_signal(signal.SIGSTOP)
    server.process.terminate()
    assert server.process.wait(2) == 0


@pytest.mark.parametrize("protocol", ["https", "rtsps", "rtsps that resumes"])
def test_a_camera_with_tls_must_be_trusted(serve_config, config, cleanup, tmp_path, certificates, protocol):
    own, other = certificates
    if protocol == "https":
        camera = cleanup(HttpCamera(tls=own.server)).switch_on()
    elif protocol == "rtsps":
        camera = cleanup(RtspCamera(tmp_path, certificate=own))
    else:
        camera = cleanup(Front(cleanup(RtspCamera(tmp_path)), own))
    server = serve_config(
        groups(
            trusted=f"{camera.url}\nca-file={own.file}",
            mistaken=f"{camera.url}\nca-file={other.file}",
            unknown=camera.url,
        )
    )
    assert is_moving(server.watch(0, 4))
    # From now on, the others could resume the session of the trusted one.
    tries = {name: server.metrics()["camera_reconnections_total", name] for name in ("mistaken", "unknown")}
    wait_until(
        lambda: any(status["online"] for status in server.statuses()[1:])
        or all(server.metrics()["camera_reconnections_total", name] >= tries[name] + 2 for name in tries)
    )
    assert all("certificate is not trusted" in status["problem"] for status in server.statuses()[1:])

    config.write_text(groups(trusted=camera.url, later=f"{camera.url}\nca-file={own.file}"))
    server.reload()
    assert is_moving(server.watch(1, 4))
    wait_until(lambda: "certificate is not trusted" in server.status(0)["problem"])
