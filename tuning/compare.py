#!/usr/bin/env python3
"""Draws docs/images/perceptual.png: libjpeg-turbo, mozjpeg and our encoder, at mozjpeg's size.

pip install . pillow pyvips pyvips-binary
tuning/compare.py SKY_PHOTO RED_PHOTO
"""

import io
import sys
from collections.abc import Callable
from pathlib import Path

import cudaimage
import numpy as np
import pyvips
from PIL import Image, ImageDraw

PROJECT = Path(__file__).resolve().parents[1]
WIDTH, HEIGHT, ZOOM, GAP, CAPTION = 112, 80, 2, 4, 18
MOZJPEG_QUALITY = 60


def mozjpeg(picture: Image.Image) -> bytes:
    options = {"trellis_quant": True, "overshoot_deringing": True, "optimize_scans": True, "quant_table": 3}
    image = pyvips.Image.new_from_array(np.asarray(picture), interpretation="srgb")
    return bytes(
        image.jpegsave_buffer(
            Q=MOZJPEG_QUALITY,
            optimize_coding=True,
            interlace=True,
            subsample_mode="on",
            keep="none",
            **options,
        )
    )


def largest_within(limit: int, encode: Callable[[int], bytes]) -> bytes:
    return max((file for file in map(encode, range(1, 101)) if len(file) <= limit), key=len)


def versions_of(picture: Image.Image) -> dict[str, Image.Image]:
    peers = mozjpeg(picture)
    files = {
        "libjpeg-turbo": largest_within(len(peers), lambda quality: cudaimage.encode(picture, quality)),
        "mozjpeg": peers,
        "perceptual": largest_within(
            len(peers),
            lambda quality: cudaimage.encode(picture, quality, tune="perceptual", progressive=True),
        ),
    }
    return {"original": picture} | {
        f"{name}, {len(file) / 1000:.1f} kB": Image.open(io.BytesIO(file)) for name, file in files.items()
    }


def photo(path: str) -> Image.Image:
    picture = Image.open(path).convert("RGB")
    picture.thumbnail((768, 768), Image.Resampling.LANCZOS)
    return picture


def page() -> Image.Image:
    picture = Image.new("RGB", (512, 384), "white")
    ImageDraw.Draw(picture).multiline_text((4, 4), (PROJECT / "LICENSE").read_text(), "black", font_size=14)
    return picture


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    rows = [(photo(sys.argv[1]), (372, 180)), (page(), (0, 68)), (photo(sys.argv[2]), (450, 130))]
    cell = WIDTH * ZOOM + GAP, HEIGHT * ZOOM + CAPTION + GAP
    sheet = Image.new("RGB", (4 * cell[0] - GAP, len(rows) * cell[1] - GAP), "white")
    for row, (picture, (left, top)) in enumerate(rows):
        for column, (name, version) in enumerate(versions_of(picture).items()):
            part = version.crop((left, top, left + WIDTH, top + HEIGHT))
            x, y = column * cell[0], row * cell[1]
            ImageDraw.Draw(sheet).text((x + 2, y + 1), name, "black", font_size=13)
            sheet.paste(
                part.resize((WIDTH * ZOOM, HEIGHT * ZOOM), Image.Resampling.NEAREST), (x, y + CAPTION)
            )
    sheet.save(PROJECT / "docs/images/perceptual.png", optimize=True)


if __name__ == "__main__":
    main()
