"""Shows the progress of the library's thumbnailer, and reads for it the files that are no JPEG."""

from __future__ import annotations

import io
import os
import sys
import time
import warnings
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np

from . import _core, _devices, _keywords, _pillow, _sources

_REFRESH_MILLISECONDS = 100


def _in_srgb(pixels: _pillow.Pixels) -> _pillow.Pixels:
    """A profile that does not fit the pixels stays with them."""
    from PIL import Image, ImageCms

    if not pixels.profile or pixels.array.dtype != np.uint8 or pixels.array.ndim == 2:
        return pixels
    with suppress(OSError, ImageCms.PyCMSError):
        source, target = io.BytesIO(pixels.profile), ImageCms.createProfile("sRGB")
        converted = ImageCms.profileToProfile(Image.fromarray(pixels.array), source, target)
        return _pillow.Pixels(np.asarray(converted), b"")
    return pixels


def _add_stray(
    job: _core.Thumbnailer, device: _core.Device, options: _core.DecodeOptions, number: int, path: bytes
) -> None:
    try:
        with _pillow.opened((path,)) as picture:
            _pillow.check_size(picture, options.max_pixels)
            pixels = _pillow.pixels_of(picture, auto_orient=True)
            exif, xmp = picture.getexif(), picture.info.get("xmp") or b""
            tags = (exif.tobytes() if exif else b""), (xmp.encode() if isinstance(xmp, str) else xmp)
        (image,) = _sources.on_device([_in_srgb(pixels) if options.to_srgb else pixels], device)
        job.add_stray(number, image, *tags)
    except (_core.UnusableFile, ValueError, RuntimeError) as error:
        job.fail(number, str(error))


def _printable(text: str) -> str:
    """A file's name must not move the cursor."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _show(progress: _core.Progress) -> None:
    clear = "\r\x1b[K" if sys.stderr.isatty() else ""
    for path, cause in progress.faults:
        print(clear + _printable(f"{os.fsdecode(path)}: {cause}"), file=sys.stderr)
    if clear:
        done = progress.made + progress.current + progress.failed
        line = f"{done:,} of {progress.photos:,} photos" if progress.photos else "Looking for photos"
        print(clear + line, end="", file=sys.stderr, flush=True)


def run(options: Mapping[str, Any]) -> int:
    """Returns the exit status."""
    settings = _keywords.filled(_core.ThumbnailSettings(), options)
    settings.sizes = sorted(set(options.get("size", [256])))
    _keywords.filled(settings.decoding, options)
    _keywords.filled(settings.encoding, options)
    warnings.filterwarnings("ignore", module="PIL")  # --max-pixels is the limit
    with suppress(ImportError):
        import pillow_heif

        pillow_heif.register_heif_opener()

    device = _devices.open_device(options.get("device"))
    job = _core.Thumbnailer(
        device, os.fsencode(options["source"]), os.fsencode(options["destination"]), settings
    )
    threads = options.get("threads", _devices.usual_threads())
    readers = ThreadPoolExecutor(threads)
    waiting: deque[tuple[int, bytes]] = deque()

    def read_strays() -> None:
        while True:
            try:
                stray = waiting.popleft()
            except IndexError:
                return
            _add_stray(job, device, settings.decoding, *stray)

    reading: list[Future[None]] = []
    has_faults = False
    try:
        while True:
            for finished in [one for one in reading if one.done()]:
                reading.remove(finished)
                finished.result()
            was_reading = bool(reading)
            progress = job.wait_for_end(_REFRESH_MILLISECONDS)
            has_faults |= bool(progress.faults)
            _show(progress)
            waiting.extend(progress.strays)
            reading += [readers.submit(read_strays) for _ in range(min(len(waiting), threads - len(reading)))]
            if progress.fatal_error or (progress.has_ended and not was_reading and not reading):
                break
            if progress.has_ended:
                time.sleep(_REFRESH_MILLISECONDS / 1000)
    finally:
        waiting.clear()
        job.stop()
        readers.shutdown()
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
    print(f"{progress.made:,} made, {progress.current:,} up to date, {progress.failed:,} failed")
    if progress.fatal_error:
        print(f"cudaimage: {progress.fatal_error}", file=sys.stderr)
    return int(has_faults or bool(progress.fatal_error))
