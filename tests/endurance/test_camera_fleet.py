"""200 cameras at 1080p30 with a viewer each, for five minutes, while ten more keep failing and coming back.

CUDAIMAGE_FLEET_CAMERAS, _FAILING, _SECONDS and _HEIGHT change those numbers. CUDAIMAGE_FLEET_H264=1 takes 120
RTSP cameras with H.264, for one minute. It needs a GPU to itself, unless the first is set for a rehearsal.
"""

import os
import re
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from host import on_gpu, require_gpu
from served import Server
from simulated_site import FailingCameras, SteadyCameras, VideoCameras, Viewers, noisy_footage, noisy_video


def setting(name, default):
    return int(os.environ.get(f"CUDAIMAGE_FLEET_{name}", default))


H264 = setting("H264", 0)
CAMERAS, FAILING = setting("CAMERAS", 120 if H264 else 200), setting("FAILING", 10)
SECONDS, HEIGHT = setting("SECONDS", 60 if H264 else 300), setting("HEIGHT", 1080)
WIDTH, RATE = HEIGHT * 16 // 9, 30
NAMES = [f"steady {number}" for number in range(CAMERAS)] + [f"failing {number}" for number in range(FAILING)]


def cpu_seconds(process_or_thread):
    fields = Path(process_or_thread, "stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cpu_by_thread_name(pid):
    seconds = Counter()
    for thread in Path(f"/proc/{pid}/task").iterdir():
        try:
            seconds[re.sub(r"\d+", "", (thread / "comm").read_text().strip())] += cpu_seconds(thread)
        except OSError:
            continue  # it has ended
    return seconds


class Reading:
    """The counts of one moment, from the cameras to the viewers."""

    def __init__(self, server, cameras, viewers):
        self.time, self.sent = time.monotonic(), cameras.sent.sum()
        self.seen, self.streams = viewers.received[:CAMERAS].copy(), viewers.streams.copy()
        self.metrics = server.metrics()
        self.server_cpu = cpu_seconds(f"/proc/{server.process.pid}")
        self.thread_cpu = cpu_by_thread_name(server.process.pid)
        self.peer_cpu = sum(
            cpu_seconds(f"/proc/{peer.pid}") for peer in cameras.processes + viewers.processes
        )
        self.megabytes, self.files = server.megabytes(), server.open_files()

    def total(self, metric, *labels):
        return sum(self.metrics[(f"camera_{metric}", name, *labels)] for name in NAMES[:CAMERAS])


def report(first, last):
    """Prints where frames were lost, and returns the share of those that were due which no viewer saw."""

    def more(*key):
        return last.total(*key) - first.total(*key)

    seconds = last.time - first.time
    due, seen = CAMERAS * RATE * seconds, (last.seen - first.seen).sum()
    timed = max(more("latency_seconds_count"), 1)
    print(
        f"{seconds:4.0f} s: due {due:.0f}, sent {last.sent - first.sent}, seen {seen}"
        f" ({1 - seen / due:.4%} lost); overload {more('dropped_frames_total', 'overload'):.0f},"
        f" missed by viewers {more('missed_frames_total'):.0f},"
        f" reconnections {more('reconnections_total'):.0f};"
        f" latency {1000 * more('latency_seconds_sum') / timed:.1f} ms,"
        f" {more('latency_seconds_bucket', '0.02') / timed:.2%} within 20 ms;"
        f" cores: server {(last.server_cpu - first.server_cpu) / seconds:.2f},"
        f" peers {(last.peer_cpu - first.peer_cpu) / seconds:.2f};"
        f" {last.megabytes:.0f} MB, {last.files} files",
        flush=True,
    )
    return 1 - seen / due


def test_a_fleet_drops_under_a_thousandth_of_its_frames(tmp_path):
    if "CUDAIMAGE_FLEET_CAMERAS" not in os.environ:
        require_gpu()
    backend = "cuda" if on_gpu() else "cpu"
    frames = noisy_footage(WIDTH, HEIGHT)
    kind = "H.264" if H264 else f"{len(frames[0]) // 1000} kB each"
    print(f"\n{CAMERAS} + {FAILING} cameras, {WIDTH}x{HEIGHT}, {kind}, on {backend}")
    with ExitStack() as stack:
        steady = (
            VideoCameras(CAMERAS, noisy_video(WIDTH, HEIGHT), RATE)
            if H264
            else SteadyCameras(CAMERAS, frames, RATE)
        )
        cameras = stack.enter_context(closing(steady))
        failing = stack.enter_context(closing(FailingCameras(FAILING, frames, RATE)))
        groups = (
            f"[camera {name}]\nsource={url}\n"
            for name, url in zip(NAMES, cameras.urls + failing.urls, strict=True)
        )
        (tmp_path / "cameras.conf").write_text("".join(groups))
        server = stack.enter_context(
            closing(Server([f"--config={tmp_path}/cameras.conf", f"--size={WIDTH // 3}"]))
        )
        stack.callback(
            lambda: print(
                "The log:", Counter(re.sub(r" \d+:", ":", server.log()).splitlines()).most_common(12)
            )
        )
        viewers = stack.enter_context(closing(Viewers(len(NAMES), server.port, (WIDTH // 3, HEIGHT // 3))))

        start = time.monotonic()
        while viewers.received[:CAMERAS].min() < 5 * RATE:
            assert time.monotonic() < start + 90, (
                Counter(status["problem"] for status in server.statuses()),
                np.percentile(viewers.received[:CAMERAS], [0, 50, 100]),
            )
            time.sleep(0.5)
        print(f"Every viewer has had five seconds of frames after {time.monotonic() - start:.1f} s")
        assert {status["backend"] for status in server.statuses()[:CAMERAS]} == {backend}

        time.sleep(3)  # frames that are left from the start would hide as many lost ones
        readings = [Reading(server, cameras, viewers)]
        for moment in np.linspace(0, SECONDS, 11)[1:]:
            time.sleep(max(readings[0].time + moment - time.monotonic(), 0))
            readings.append(Reading(server, cameras, viewers))
            report(*readings[-2:])
        first, last = readings[0], readings[-1]
        print("In all:")
        lost = report(first, last)
        seen, returns = last.seen - first.seen, (last.streams - first.streams)[CAMERAS:]
        costs = (last.thread_cpu - first.thread_cpu).most_common(8)
        print("Microseconds a frame:", {name: round(1e6 * seconds / seen.sum()) for name, seconds in costs})
        print(f"The worst camera showed {seen.min()} frames. The failing ones came back {returns} times.")
        print("Decoders:", Counter(status["decoder"] for status in server.statuses()))
        if backend == "cuda":
            memory = [
                "nvidia-smi",
                "--query-gpu=memory.used,utilization.gpu,utilization.decoder",
                "--format=csv",
            ]
            print(subprocess.run(memory, capture_output=True, text=True, check=False).stdout)

        wrong = viewers.wrong.sum()  # the stop may cut frames short
        start = time.monotonic()
        server.process.terminate()
        status = server.process.wait(30)
        stopping = time.monotonic() - start
        print(f"It ended {stopping:.2f} s after SIGTERM")

    assert lost < 0.001
    assert wrong == 0
    assert last.total("transfers_total") == 0
    assert last.total("reconnections_total") == first.total("reconnections_total")
    assert all(returns >= SECONDS // 15)
    assert last.files < first.files + 20 * FAILING + 20
    assert last.megabytes < 1.1 * readings[5].megabytes + 50
    assert status == 0 and stopping < 2 + H264 * CAMERAS / 50
