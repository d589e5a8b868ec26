#!/usr/bin/env python3
"""Times each call of the Python package on a GPU beside its peer, and prints Markdown tables.

It needs torch, torchvision, Pillow and OpenCV. SETS is as for cudaimage-bench.
"""

import argparse
import functools
import io
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cudaimage
import cv2
import numpy as np
import torch
from PIL import Image
from torchvision.io import decode_jpeg, encode_jpeg
from torchvision.models import resnet18
from torchvision.transforms.v2.functional import resize

BATCH = 256
TRAINING = cudaimage.Transform(crop=cudaimage.RandomResizedCrop(), flip=0.5, dtype="float16")
# In a process of its own, so that no pool is warm.
MEMORY_PROBE = """
import cudaimage, itertools, pathlib, sys, torch
files = [path.read_bytes() for path in pathlib.Path(sys.argv[1]).iterdir()]
free = torch.cuda.mem_get_info()[0]
batches = itertools.islice({batches}, {count})
print(max(free - torch.cuda.mem_get_info()[0] for index, _ in enumerate(batches) if index % 64 == 63) / 1e6)
"""


def print_row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:,.0f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def print_head(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def pictures_a_second(batches: Iterable[Any], seconds: float = 1) -> float:
    endless = iter(batches)
    for _ in itertools.islice(endless, 12):
        pass
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        count += len(next(endless))
    torch.cuda.synchronize()
    return count / (time.perf_counter() - start)


def calls_a_second(call: Callable[[bytes], object], files: list[bytes], threads: int) -> float:
    def share(first: int) -> None:
        for file in files[first::threads]:
            call(file)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(share, range(threads)))
        start = time.perf_counter()
        list(pool.map(share, range(threads)))
        return len(files) / (time.perf_counter() - start)


def microseconds(call: Callable[[], object]) -> float:
    call()
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.1:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def with_progressive(files: list[bytes], every: int) -> list[bytes]:
    def saved(index: int) -> bytes:
        if index % every:
            return files[index]
        Image.open(io.BytesIO(files[index])).save(file := io.BytesIO(), "JPEG", quality=90, progressive=True)
        return file.getvalue()

    with ThreadPoolExecutor() as pool:
        return list(pool.map(saved, range(len(files))))


def loaded(files: list[bytes], batch: int = BATCH) -> float:
    return pictures_a_second(
        cudaimage.load(itertools.cycle(files), resize_short=256, dtype="float16", batch=batch)
    )


def loader_of(files: list[bytes]) -> cudaimage.Loader:
    samples = [(file, index % 1000) for index, file in enumerate(files)] * 500
    return cudaimage.Loader(samples, TRAINING, BATCH, shuffle=True)


def training_steps(batches: Iterable[tuple[torch.Tensor, list[int]]]) -> Iterator[list[int]]:
    model = resnet18().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9)
    for pictures, labels in batches:
        targets = torch.tensor(labels).pin_memory().cuda(non_blocking=True)
        with torch.autocast("cuda", torch.bfloat16):
            logits = model(pictures.contiguous(memory_format=torch.channels_last))
            loss = torch.nn.functional.cross_entropy(logits, targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield labels


def torchvision_once(file: bytes) -> None:
    resize(decode_jpeg(torch.frombuffer(bytearray(file), dtype=torch.uint8), device="cuda"), [256])
    torch.cuda.current_stream().synchronize()


def compare(name: str, ours: float, peer_name: str, peer: float) -> None:
    print_row(name, ours, peer, f"{ours / peer:.2f}", peer_name)


def time_loading(small: list[bytes], large: list[bytes]) -> None:
    plain = loaded(small)
    print_row("`load`, small photos", plain, "", "", "")
    compare("A fifth of them progressive", loaded(with_progressive(small, 5)), "The first row", plain)
    compare("All progressive", loaded(with_progressive(small, 1)), "The first row", plain)
    compare("In batches of 8", loaded(small, 8), "The first row", plain)
    compare(
        "`Loader`, with labels and random crops", pictures_a_second(loader_of(small)), "The first row", plain
    )
    print_row("`load`, 12 megapixels, in batches of 32", loaded(large, 32), "", "", "")


def time_serving(small: list[bytes]) -> None:
    transform = cudaimage.Transform(resize_short=256)
    for threads, name in ((1, "`Transform`, one picture a call"), (8, "The same on 8 threads")):
        ours, peer = (calls_a_second(call, small, threads) for call in (transform, torchvision_once))
        compare(name, ours, "torchvision", peer)
    pictures = [torch.from_dlpack(image).contiguous() for image in cudaimage.decode(small[:BATCH])]
    planes = [picture.permute(2, 0, 1).contiguous() for picture in pictures]
    peer = pictures_a_second([file.cpu() for file in encode_jpeg(planes, 85)] for _ in itertools.count())
    ours = pictures_a_second(cudaimage.encode(pictures) for _ in itertools.count())
    compare("`encode`, 256 tensors", ours, "torchvision", peer)
    smallest = pictures_a_second(
        cudaimage.encode(pictures, tune="perceptual", progressive=True) for _ in itertools.count()
    )
    compare("The same, perceptual and progressive", smallest, "The row above", ours)


def time_thumbnails(sets: Path) -> None:
    """The difference between two runs leaves out the start of the process."""

    def seconds(photos: list[Path], count: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "in").mkdir()
            for index, photo in zip(range(count), itertools.cycle(photos)):
                Path(folder, f"in/{index}.jpg").symlink_to(photo.resolve())
            command = [
                sys.executable,
                "-m",
                "cudaimage",
                "thumbnails",
                "in",
                "out",
                "--size=1024",
                "--size=256",
            ]
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            return time.perf_counter() - start

    for name in ("small", "large", "progressive"):
        photos = sorted((sets / name).iterdir())
        print_row(
            f"`cudaimage thumbnails`, `{name}`",
            4000 / (seconds(photos, 4100) - seconds(photos, 100)),
            "",
            "",
            "",
        )


def time_training(small: list[bytes]) -> None:
    torch.backends.cudnn.benchmark = True
    ready = torch.rand(BATCH, 3, 224, 224, dtype=torch.float16, device="cuda"), list(range(BATCH))
    alone = pictures_a_second(training_steps(itertools.repeat(ready)), 2)
    batches = ((torch.from_dlpack(batch), batch.labels) for batch in loader_of(with_progressive(small, 5)))
    compare(
        "ResNet-18 trains, a fifth progressive",
        pictures_a_second(training_steps(batches), 2),
        "No loading",
        alone,
    )


def calls_on(file: bytes) -> dict[str, tuple[Callable[[Any], object], Callable[[], object] | None]]:
    """Ours, which takes the picture, and the peer on the host."""
    array = cudaimage.decode(file).numpy()
    height, width, _ = array.shape
    depth, denoiser, transform = cudaimage.decode(file, "grey"), cudaimage.Denoiser(), cudaimage.Transform()
    size = width // 3, height // 3
    boxes = [(index * width // 40, 0, index * width // 40 + width // 2, height // 2) for index in range(20)]
    return {
        "`info`": (lambda _: cudaimage.info(file), lambda: Image.open(io.BytesIO(file))),
        "`decode`": (
            lambda _: cudaimage.decode(file),
            lambda: cv2.imdecode(np.frombuffer(file, np.uint8), 1),
        ),
        "`decode`, and `numpy()`": (lambda _: cudaimage.decode(file).numpy(), None),
        "`resize` to a third, Lanczos": (
            lambda picture: cudaimage.resize(picture, size, method="lanczos"),
            lambda: Image.fromarray(array).resize(size, Image.Resampling.LANCZOS),
        ),
        "`median` 5x5": (lambda picture: cudaimage.median(picture, 2), lambda: cv2.medianBlur(array, 5)),
        "`bilateral`": (cudaimage.bilateral, lambda: cv2.bilateralFilter(array, 9, 25, 3)),
        "`joint_bilateral`": (lambda picture: cudaimage.joint_bilateral(depth, picture), None),
        "`mask`": (lambda picture: cudaimage.mask(picture, [0.2, 0.2, 0.5, 0.5], mode="pixelate"), None),
        "`Denoiser`": (denoiser, None),
        "`MotionDetector`": (cudaimage.MotionDetector(), None),
        "`encode`": (cudaimage.encode, lambda: cv2.imencode(".jpg", array, [cv2.IMWRITE_JPEG_QUALITY, 85])),
        "`Transform`": (transform, None),
        "`Transform`, 20 boxes": (lambda picture: transform(picture, boxes=boxes), None),
    }


def time_calls(file: bytes) -> None:
    image = cudaimage.decode(file)
    print_head(
        f"{image.shape[1]}x{image.shape[0]}, in µs", "An `Image`", "A CUDA tensor", "A NumPy array", "Peer"
    )
    inputs = image, torch.from_dlpack(image).contiguous(), image.numpy()
    for name, (ours, peer) in calls_on(file).items():
        times = [microseconds(functools.partial(ours, picture)) for picture in inputs]
        print_row(name, *times, microseconds(peer) if peer else "")


def measure_memory(folder: Path) -> None:
    print_head("Device memory beyond the context", "MB")
    for name, batches, count in (
        (
            "`load`",
            "cudaimage.load(itertools.cycle(files), resize_short=256, dtype='float16', batch=256)",
            512,
        ),
        ("One picture a call", "map(cudaimage.Transform(resize_short=256), files)", 1024),
    ):
        command = [sys.executable, "-c", MEMORY_PROBE.format(batches=batches, count=count), str(folder)]
        print_row(name, float(subprocess.run(command, capture_output=True, check=True).stdout))


def main() -> None:
    parts = ["memory", "loading", "serving", "thumbnails", "training", "calls"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    small, large = (
        [path.read_bytes() for path in sorted((arguments.sets / name).iterdir())]
        for name in ("small", "large")
    )
    if "memory" in arguments.only:
        measure_memory(arguments.sets / "small")
    print_head("Pictures a second", "Ours", "Beside", "Ratio", "Beside what")
    if "loading" in arguments.only:
        time_loading(small, large)
    if "serving" in arguments.only:
        time_serving(small)
    if "thumbnails" in arguments.only:
        time_thumbnails(arguments.sets)
    if "training" in arguments.only:
        time_training(small)
    if "calls" in arguments.only:
        for files in (small, large):
            time_calls(files[0])


if __name__ == "__main__":
    main()
