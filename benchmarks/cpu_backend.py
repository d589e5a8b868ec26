#!/usr/bin/env python3
"""Times the CPU backend's elements and Python calls beside their peers, in CPU time a picture.

It needs OpenCV and Pillow. The elements need gst-launch-1.0 and the plugin in GST_PLUGIN_PATH, and the Python
rows need the package and torchvision. SETS is as for cudaimage-bench.
"""

import argparse
import functools
import io
import json
import math
import os
import resource
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

SIZES = {"1080p": (1920, 1080), "4K": (3840, 2160), "640x480": (640, 480), "1279x719": (1279, 719)}
JPEG_KINDS: dict[str, dict[str, object]] = {
    "4:2:0": {},
    "4:2:2": {"subsampling": "4:2:2"},
    "4:4:4": {"subsampling": "4:4:4"},
    "grey": {},
    "progressive": {"progressive": True},
    "quality 98": {"quality": 98},
}
RUNS = 3
LEAST_SECONDS = 0.1  # of a run


@dataclass(frozen=True)
class Line:
    source: str
    elements: str


@dataclass(frozen=True)
class Row:
    name: str
    ours: Line | Callable[[], object]
    peer_name: str
    peer: Line | Callable[[], object]
    pictures: int = 1  # of a call


def launch_seconds(line: str, frames: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        ["gst-launch-1.0", "-q", *shlex.split(f"{line} ! fakesink".format(frames=frames))], check=True
    )
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


@functools.cache
def least_seconds(line: str, frames: int) -> float:
    return min(launch_seconds(line, frames) for _ in range(RUNS))


def line_seconds(line: Line) -> float:
    """What one more frame costs beyond its source, which leaves out the start."""
    few, whole = 4, f"{line.source} ! {line.elements}"
    start = least_seconds(whole, few)
    each = max(launch_seconds(whole, 5 * few) - start, LEAST_SECONDS / 20) / (4 * few)
    frames: int = few + max(
        few, 2 ** round(math.log2(LEAST_SECONDS / each))
    )  # so that rows share their sources' runs
    source = least_seconds(line.source, frames) - least_seconds(line.source, few)
    return (least_seconds(whole, frames) - start - source) / (frames - few)


def call_seconds(call: Callable[[], object]) -> float:
    def run() -> float:
        start, calls = time.process_time(), 0
        while (spent := time.process_time() - start) < LEAST_SECONDS:
            call()
            calls += 1
        return spent / calls

    call()
    return min(run() for _ in range(RUNS))


def saved(picture: Image.Image, kind: str = "4:2:0", **options: object) -> bytes:
    file = io.BytesIO()
    picture.convert("L" if kind == "grey" else "RGB").save(
        file, "JPEG", **{"quality": 85, **JPEG_KINDS[kind], **options}
    )
    return file.getvalue()


def pixelated(array: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """With the top left quarter in blocks of 16."""
    masked = array.copy()
    part = masked[: len(array) // 2, : array.shape[1] // 2]
    height, width, _ = part.shape
    blocks = cv2.resize(part, (width // 16, height // 16), interpolation=cv2.INTER_AREA)
    part[:] = cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST)
    return masked


def looped(files: Path) -> str:
    caps = "image/jpeg,framerate=30/1,parsed=true"
    return f"multifilesrc location={files} loop=true num-buffers={{frames}} caps={caps}"


class Sources:
    """The beginnings of lines, which repeat one photo."""

    def __init__(self, photo: Image.Image, folder: Path) -> None:
        self.pictures = {name: photo.resize(size, Image.Resampling.LANCZOS) for name, size in SIZES.items()}
        self.folder = folder

    def file(self, kind: str = "4:2:0", size: str = "1080p") -> Path:
        path = self.folder / f"{kind}-{size}.jpg".replace(" ", "-")
        if not path.exists():
            path.write_bytes(saved(self.pictures[size], kind))
        return path

    def jpeg(self, kind: str = "4:2:0", size: str = "1080p") -> str:
        return looped(self.file(kind, size))

    def noisy_clip(self, frames: int = 12) -> str:
        """A clean picture is spared the spatial filter, and a repeated one gains nothing from the history."""
        clean = np.asarray(self.pictures["1080p"])
        for index in range(frames):
            noisy = np.random.default_rng(index).normal(clean, 8).clip(0, 255).astype(np.uint8)
            (self.folder / f"noisy{index}.jpg").write_bytes(saved(Image.fromarray(noisy)))
        return looped(self.folder / "noisy%d.jpg")

    def raw(self, form: str = "I420", size: str = "1080p") -> str:
        colorimetry = "" if form.startswith("GRAY") else f",colorimetry={'sRGB' if 'G' in form else 'bt709'}"
        return (
            f"filesrc location={self.file('quality 98', size)} ! jpegdec ! videoconvert"
            f" ! video/x-raw,format={form}{colorimetry} ! imagefreeze num-buffers={{frames}}"
        )


def beside_stock(name: str, source: str, ours: str, stock: str, caps: str = "") -> Row:
    tail = f" ! video/x-raw,{caps}" if caps else ""
    names = [part.split()[0] for part in stock.split(" ! ") if not part.startswith("video/")]
    return Row(name, Line(source, ours + tail), ", ".join(names), Line(source, stock + tail))


def codec_rows(sources: Sources) -> Iterator[Row]:
    jpegdec = "jpegdec idct-method=islow"
    for kind, size in [
        *((kind, "1080p") for kind in JPEG_KINDS),
        *(("4:2:0", size) for size in list(SIZES)[1:]),
    ]:
        yield beside_stock(f"decode {size} {kind}", sources.jpeg(kind, size), "cudajpegdec", jpegdec)
    for kind, form in (("4:2:0", "NV12"), ("4:2:2", "I420"), ("4:2:0", "RGBA")):
        yield beside_stock(
            f"decode 1080p {kind} to {form}",
            sources.jpeg(kind),
            "cudajpegdec",
            f"{jpegdec} ! videoconvert",
            f"format={form}",
        )
    path = str(sources.file())
    yield Row(
        "decode 1080p 4:2:0 to BGR",
        Line(sources.jpeg(), "cudajpegdec ! video/x-raw,format=BGR"),
        "OpenCV",
        lambda: cv2.imread(path),
    )
    forms = ("I420", "NV12", "YUY2", "Y444", "GRAY8", "RGBx")
    for form, size in [*((form, "1080p") for form in forms), *(("I420", size) for size in list(SIZES)[1:])]:
        yield beside_stock(f"encode {size} {form}", sources.raw(form, size), "cudajpegenc", "jpegenc")
    yield beside_stock(
        "encode 1080p P010_10LE",
        sources.raw("P010_10LE"),
        "cudajpegenc",
        "videoconvert ! video/x-raw,format=I420 ! jpegenc",
    )
    array = cv2.imread(path)
    yield Row(
        "encode 1080p BGR",
        Line(sources.raw("BGR"), "cudajpegenc"),
        "OpenCV",
        lambda: cv2.imencode(".jpg", array, [cv2.IMWRITE_JPEG_QUALITY, 85]),
    )


def scaler_rows(sources: Sources) -> Iterator[Row]:
    conversions = {
        "I420": ["BGRx", "RGB", "NV12"],
        "NV12": ["BGRx", "I420"],
        "YUY2": ["BGRx", "I420"],
        "BGRx": ["I420"],
        "RGB": ["NV12", "BGRx"],
        "P010_10LE": ["NV12", "BGRx"],
    }
    for form, target in ((form, target) for form, targets in conversions.items() for target in targets):
        yield beside_stock(
            f"convert 1080p {form} to {target}",
            sources.raw(form),
            "cudadownscale factor=1",
            "videoconvert",
            f"format={target}",
        )
    stock_methods = {
        "area": "bilinear",
        "nearest": "nearest-neighbour",
        "bilinear": "bilinear2",
        "bicubic": "catrom",
        "lanczos": "lanczos",
    }
    for form, size, width, height, method in [
        *(("I420", "1080p", 1280, 720, method) for method in stock_methods),
        *((form, "1080p", 1280, 720, "area") for form in ("NV12", "YUY2", "RGB", "RGBA", "P010_10LE")),
        *((form, "1080p", 960, 540, "area") for form in ("I420", "NV12", "YUY2", "RGB", "RGBA")),
        ("RGB", "1080p", 1280, 720, "lanczos"),
        ("I420", "4K", 1280, 720, "bilinear"),
        ("I420", "1279x719", 853, 479, "area"),
        ("I420", "640x480", 1280, 960, "bicubic"),
    ]:
        yield beside_stock(
            f"scale {size} {form} to {width}x{height}, {method}",
            sources.raw(form, size),
            f"cudadownscale method={method} width={width} height={height} fit=stretch",
            f"videoscale add-borders=false method={stock_methods[method]}",
            f"format={form},width={width},height={height}",
        )
    for form, size, turn in [
        *(("I420", "1080p", turn) for turn in ("90r", "180", "horiz", "vert")),
        *((form, "1080p", "90r") for form in ("NV12", "YUY2", "RGB", "RGBA")),
        ("I420", "4K", "90r"),
        ("I420", "1279x719", "90r"),
    ]:
        yield beside_stock(
            f"turn {size} {form}, {turn}",
            sources.raw(form, size),
            f"cudadownscale factor=1 video-direction={turn}",
            f"videoflip video-direction={turn}",
        )


def filter_rows(sources: Sources) -> Iterator[Row]:
    color = np.asarray(sources.pictures["1080p"])
    arrays = {
        "BGR": color,
        "GRAY8": cv2.cvtColor(color, cv2.COLOR_RGB2GRAY),
        "I420": cv2.cvtColor(color, cv2.COLOR_RGB2YUV_I420),
    }
    for form, array in arrays.items():
        for side in (3, 5, 9):
            yield Row(
                f"median {side}x{side}, 1080p {form}",
                Line(sources.raw(form), f"cudamedian radius={side // 2}"),
                "OpenCV",
                functools.partial(cv2.medianBlur, array, side),
            )
        yield Row(
            f"median of specks, 1080p {form}",
            Line(sources.raw(form), "cudamedian replace=specks"),
            "OpenCV's 3x3",
            functools.partial(cv2.medianBlur, array, 3),
        )
        yield Row(
            f"bilateral radius 4, 1080p {form}",
            Line(sources.raw(form), "cudabilateral radius=4"),
            "OpenCV",
            functools.partial(cv2.bilateralFilter, array, 9, 25, 3),
        )
    yield Row(
        "mask a quarter, 1080p BGR",
        Line(sources.raw("BGR"), "cudamask regions=0,0,0.5,0.5 mode=pixelate"),
        "OpenCV",
        functools.partial(pixelated, color),
    )
    yield Row(
        "tensor of 224x224 bytes, 1080p 4:2:0",
        Line(sources.jpeg(), "cudatensor type=uint8"),
        "jpegdec, videoconvertscale",
        Line(
            sources.jpeg(),
            "jpegdec idct-method=islow ! videoconvertscale add-borders=false method=bilinear2"
            " ! video/x-raw,format=RGBP,width=224,height=224",
        ),
    )
    camera = "cudajpegdec ! cudamedian replace=specks ! {}cudadownscale factor=2 ! cudajpegenc"
    stock = "jpegdec ! videoscale ! video/x-raw,width=960,height=540 ! jpegenc"
    denoising = camera.format("cudabilateral strength=auto history=8 ! ")
    yield beside_stock("camera line, 1080p, clean", sources.jpeg(), denoising, stock)
    yield beside_stock("camera line, 1080p, noisy", sources.noisy_clip(), denoising, stock)
    yield beside_stock("camera line without the denoiser, 1080p", sources.jpeg(), camera.format(""), stock)


def loading_rows(sets: Path) -> Iterator[Row]:
    import cudaimage
    import torch
    from torchvision import transforms

    torch.set_num_threads(1)
    recipe = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()])

    def ours(files: list[bytes]) -> object:
        return list(cudaimage.load(files, resize_short=256, batch=len(files)))

    def peer(files: list[bytes]) -> object:
        return torch.stack([recipe(Image.open(io.BytesIO(file)).convert("RGB")) for file in files])

    for name, count in (("small", 64), ("large", 4), ("progressive", 8)):
        files = [path.read_bytes() for path in sorted((sets / name).iterdir())[:count]]
        yield Row(
            f"load, {name} photos",
            functools.partial(ours, files),
            "Pillow, torchvision",
            functools.partial(peer, files),
            len(files),
        )


def call_rows(kind: str, file: bytes) -> Iterator[Row]:
    import cudaimage

    picture = Image.open(io.BytesIO(file)).convert("RGB")
    array, (width, height) = np.asarray(picture), picture.size
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = saved(picture, exif=exif)
    third, transform = (width // 3, height // 3), cudaimage.Transform()

    calls: list[
        tuple[str, Callable[[], cudaimage.Image | bytes | cudaimage.Batch], str, Callable[[], object]]
    ] = [
        (
            "decode",
            lambda: cudaimage.decode(file),
            "OpenCV",
            lambda: cv2.imdecode(np.frombuffer(file, np.uint8), 1),
        ),
        (
            "decode and turn",
            lambda: cudaimage.decode(sideways),
            "Pillow",
            lambda: ImageOps.exif_transpose(Image.open(io.BytesIO(sideways))),
        ),
        (
            "encode",
            lambda: cudaimage.encode(array),
            "OpenCV",
            lambda: cv2.imencode(".jpg", array, [cv2.IMWRITE_JPEG_QUALITY, 85]),
        ),
        (
            "encode progressive",
            lambda: cudaimage.encode(array, progressive=True),
            "Pillow",
            lambda: saved(picture, "progressive"),
        ),
        (
            "resize to a third, area",
            lambda: cudaimage.resize(array, third, method="area"),
            "OpenCV",
            lambda: cv2.resize(array, third, interpolation=cv2.INTER_AREA),
        ),
        (
            "resize to a third, lanczos",
            lambda: cudaimage.resize(array, third, method="lanczos"),
            "Pillow",
            lambda: picture.resize(third, Image.Resampling.LANCZOS),
        ),
        ("median 3x3", lambda: cudaimage.median(array), "OpenCV", lambda: cv2.medianBlur(array, 3)),
        ("median 5x5", lambda: cudaimage.median(array, 2), "OpenCV", lambda: cv2.medianBlur(array, 5)),
        (
            "bilateral",
            lambda: cudaimage.bilateral(array),
            "OpenCV",
            lambda: cv2.bilateralFilter(array, 9, 25, 3),
        ),
        (
            "mask",
            lambda: cudaimage.mask(array, [0, 0, 0.5, 0.5], mode="pixelate"),
            "OpenCV",
            lambda: pixelated(array),
        ),
        (
            "Transform of an array",
            lambda: transform(array),
            "Pillow",
            lambda: np.asarray(picture.resize((224, 224), Image.Resampling.BILINEAR), np.float32) / 255,
        ),
    ]
    for name, ours, peer_name, peer in calls:
        yield Row(f"{name}, {kind} photo", ours, peer_name, peer)


def all_rows(sets: Path, parts: list[str], folder: Path) -> Iterator[tuple[str, Row]]:
    if "elements" in parts:
        sources = Sources(Image.open(min((sets / "large").iterdir())).convert("RGB"), folder)
        for rows in (codec_rows, scaler_rows, filter_rows):
            yield from (("CPU elements", row) for row in rows(sources))
    if "python" in parts:
        yield from (("CPU Python", row) for row in loading_rows(sets))
        for kind in ("small", "large"):
            yield from (
                ("CPU Python", row) for row in call_rows(kind, min((sets / kind).iterdir()).read_bytes())
            )


def main() -> None:
    parts = ["elements", "python"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument(
        "--rows", nargs="+", default=[""], metavar="TEXT", help="only rows whose names hold one of these"
    )
    parser.add_argument("--json", type=Path, help="for scripts/make-performance-page")
    arguments = parser.parse_args()
    os.environ["GST_CUDAIMAGE_BACKEND"] = "cpu"
    cv2.setNumThreads(1)
    results = []
    print(f"{'work':66} {'ours, us':>9} {'peer':>9} {'lead':>6}  peer is")
    with tempfile.TemporaryDirectory() as folder:
        for part, row in all_rows(arguments.sets, arguments.only, Path(folder)):
            name = f"{part}: {row.name}"
            if not any(text in name for text in arguments.rows):
                continue
            ours, peer = (
                1e6 * (line_seconds(work) if isinstance(work, Line) else call_seconds(work)) / row.pictures
                for work in (row.ours, row.peer)
            )
            print(f"{name:66} {ours:9.0f} {peer:9.0f} {peer / ours:6.2f}  {row.peer_name}", flush=True)
            results.append(
                {
                    "name": name,
                    "unit": "us",
                    "ours": ours,
                    "rotating": None,
                    "peer_name": row.peer_name,
                    "peer": peer,
                }
            )
    if arguments.json:
        arguments.json.write_text(json.dumps({"rows": results}, indent=1))


if __name__ == "__main__":
    main()
