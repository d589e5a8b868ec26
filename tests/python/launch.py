"""Runs the plugin through gst-launch-1.0. Each process costs a CUDA context, so give one many chains."""

import shlex
import subprocess

import numpy as np

CHANNELS = {"GRAY8": 1, "GRAY16_LE": 1, "RGB": 3, "BGR": 3, "RGBA": 4, "BGRA": 4, "RGBx": 4, "RGBA64_LE": 4}


def launch(line, cwd=None, timeout=120, stdin=b""):
    result = subprocess.run(
        ["gst-launch-1.0", *shlex.split(line)],
        cwd=cwd,
        capture_output=True,
        input=stdin,
        timeout=timeout,
        check=False,
    )
    assert result.returncode == 0, f"{line}\n{(result.stdout + result.stderr).decode(errors='replace')}"
    return result.stdout.decode(errors="replace")


def row_bytes(width, pixel_bytes):
    return (width * pixel_bytes + 3) // 4 * 4


def write_raw(path, picture):
    """Writes rows padded to 4 bytes, which is GStreamer's default layout."""
    rows = np.ascontiguousarray(picture).view(np.uint8).reshape(picture.shape[0], -1)
    np.pad(rows, ((0, 0), (0, row_bytes(rows.shape[1], 1) - rows.shape[1]))).tofile(path)


def read_raw(path, video_format, width, height):
    dtype = np.dtype("<u2" if video_format.endswith("_LE") else np.uint8)
    channels = CHANNELS[video_format]
    rows = np.fromfile(path, np.uint8).reshape(height, row_bytes(width, channels * dtype.itemsize))
    samples = np.ascontiguousarray(rows[:, : width * channels * dtype.itemsize]).view(dtype)
    return samples.reshape((height, width, channels) if channels > 1 else (height, width))


def filter_pictures(folder, cases):
    """Each case is (elements, format, picture) or, to scale, (elements, format, picture, (width, height))."""
    chains = []
    for index, (elements, video_format, picture, *_) in enumerate(cases):
        source = folder / f"{index}.in"
        write_raw(source, picture)
        height, width = picture.shape[:2]
        chains.append(
            f"filesrc location={source} blocksize={source.stat().st_size}"
            f" ! video/x-raw,format={video_format},width={width},height={height},framerate=1/1"
            f" ! {elements} ! filesink location={folder}/{index}.out"
        )
    launch(" ".join(chains))
    return [
        read_raw(folder / f"{index}.out", video_format, *(size[0] if size else picture.shape[1::-1]))
        for index, (_, video_format, picture, *size) in enumerate(cases)
    ]
