"""PIL images, and the files that are no JPEG."""

from __future__ import annotations

import io
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core

if TYPE_CHECKING:
    import PIL.Image

ORIENTATION_TAG = 0x0112
_NOT_A_JPEG = "not a JPEG"  # how the library's message begins
# For the message where Pillow is missing.
_SIGNATURES = {
    "PNG": rb"\x89PNG\r\n",
    "WebP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "TIFF": rb"II\*\0|MM\0\*",
    "BMP": rb"BM.{4}\0{4}",
    "AVIF": rb"....ftypavi",
    "HEIF": rb"....ftyp(hei|mif)",
}


class Pixels(NamedTuple):
    array: NDArray[Any]
    profile: bytes


def is_picture(source: object) -> bool:
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(source, module.Image)


def may_read(cause: str) -> bool:
    """Whether to try a file on which the library has failed like this."""
    return cause.startswith(_NOT_A_JPEG)


def pixels_of(picture: PIL.Image.Image, auto_orient: bool) -> Pixels:
    from PIL import ImageOps

    if auto_orient and picture.getexif().get(ORIENTATION_TAG, 1) != 1:
        picture = ImageOps.exif_transpose(picture)
    profile = b"" if picture.mode in ("CMYK", "LAB") else picture.info.get("icc_profile") or b""
    if picture.mode.startswith("I"):  # converting to RGB would clip 16 bits to 8
        return Pixels(np.asarray(picture).clip(0, 2**16 - 1).astype(np.uint16), profile)
    mode = "RGBA" if picture.has_transparency_data else picture.mode if picture.mode in ("L", "F") else "RGB"
    return Pixels(np.asarray(picture if picture.mode == mode else picture.convert(mode)), profile)


def _advice(start: bytes) -> str:
    for name, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return f"a {name} file needs Pillow: pip install pillow"
    return f"{_NOT_A_JPEG}, and other formats need Pillow: pip install pillow"


@contextmanager
def opened(file: _core._File) -> Iterator[PIL.Image.Image]:
    """Whatever fails meanwhile raises UnusableFile."""
    kind = "file"
    try:
        with io.BytesIO(file) if isinstance(file, bytes) else open(file[0], "rb") as stream:
            try:
                from PIL import Image, UnidentifiedImageError
            except ImportError:
                raise _core.UnusableFile(_advice(stream.read(16))) from None
            Image.init()
            try:
                # For EPS, Pillow would run a stranger's PostScript.
                picture = Image.open(stream, formats=[name for name in Image.ID if name != "EPS"])
            except UnidentifiedImageError:
                stream.seek(0)
                if re.match(_SIGNATURES["HEIF"], stream.read(16), re.DOTALL):
                    raise _core.UnusableFile("a HEIF file needs a plugin: pip install pillow-heif") from None
                raise _core.UnusableFile(f"{_NOT_A_JPEG}, nor any picture that Pillow knows") from None
            kind = f"{picture.format} file"
            yield picture
    except _core.UnusableFile:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds
        raise _core.UnusableFile(f"Pillow cannot read this {kind}: {error}") from None


def read_all(
    files: Sequence[_core._File], auto_orient: bool, max_pixels: int, threads: int
) -> list[Future[Pixels | str]]:
    """An executor would refuse work once the main thread has ended, though others may go on."""
    outcomes: list[Future[Pixels | str]] = [Future() for _ in files]
    jobs = iter(list(zip(files, outcomes, strict=True)))

    def work() -> None:
        for file, outcome in jobs:
            if outcome.set_running_or_notify_cancel():
                outcome.set_result(read(file, auto_orient, max_pixels))

    with suppress(RuntimeError):  # no more threads can be started
        for _ in range(min(threads, len(files))):
            threading.Thread(target=work, name="cudaimage-pillow", daemon=True).start()
        if threads > 0:
            return outcomes
    work()
    return outcomes


def check_size(picture: PIL.Image.Image, max_pixels: int) -> None:
    if picture.width * picture.height > max_pixels:
        raise _core.UnusableFile(f"{picture.width}x{picture.height} is past the limit of {max_pixels} pixels")


def read(file: _core._File, auto_orient: bool, max_pixels: int) -> Pixels | str:
    """The pixels, or why there are none."""
    try:
        with opened(file) as picture:
            check_size(picture, max_pixels)
            return pixels_of(picture, auto_orient)
    except _core.UnusableFile as error:
        return str(error)
