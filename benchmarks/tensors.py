#!/usr/bin/env python3
"""Times cudaimage.load beside its peers, from bytes in memory to float16 batches on the GPU.

The job: the shorter side to 256, the middle 224x224, normalised, in batches of 256. Peers that are not
installed are left out. nvImageCodec only decodes.
"""

import argparse
import importlib.util
import io
import itertools
import json
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cudaimage
import numpy as np
from numpy.typing import NDArray
from PIL import Image

BATCH, SIDE, SHORT_SIDE = 256, 224, 256
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
Job = Callable[[list[bytes]], Iterator[Any]]  # yields once for each batch, for ever


def in_batches(files: list[bytes]) -> Iterator[list[bytes]]:
    endless = itertools.cycle(files)
    while True:
        yield list(itertools.islice(endless, BATCH))


def ours(files: list[bytes]) -> Iterator[cudaimage.Batch]:
    return cudaimage.load(
        itertools.cycle(files),
        size=SIDE,
        resize_short=SHORT_SIDE,
        mean=MEAN,
        std=STD,
        dtype="float16",
        batch=BATCH,
    )


def torchvision_on_nvjpeg(files: list[bytes]) -> Iterator[Any]:
    import torch
    from torchvision.io import ImageReadMode, decode_jpeg
    from torchvision.transforms.v2 import functional

    for batch in in_batches(files):
        pictures = decode_jpeg(
            [torch.frombuffer(file, dtype=torch.uint8) for file in batch], ImageReadMode.RGB, "cuda"
        )
        cut = torch.stack(
            [functional.center_crop(functional.resize(picture, SHORT_SIDE), SIDE) for picture in pictures]
        )
        tensor = functional.normalize(cut / 255, MEAN, STD).half()
        torch.cuda.synchronize()
        yield tensor


def nvimagecodec(files: list[bytes]) -> Iterator[Any]:
    from nvidia import nvimgcodec

    decoder = nvimgcodec.Decoder()
    for batch in in_batches(files):
        pictures = decoder.decode(batch)
        if any(picture is None for picture in pictures):  # it raises nothing, and failing is fast
            raise SystemExit("nvImageCodec could not decode a file")
        yield pictures


def pillow_samples(file: bytes) -> NDArray[np.uint8]:
    picture = Image.open(io.BytesIO(file)).convert("RGB")
    width, height = (SHORT_SIDE * side // min(picture.size) for side in picture.size)
    left, top = round((width - SIDE) / 2), round((height - SIDE) / 2)
    return np.asarray(
        picture.resize((width, height), Image.Resampling.BILINEAR).crop((left, top, left + SIDE, top + SIDE))
    )


def pillow_batch(files: list[bytes]) -> int:
    return len([pillow_samples(file) for file in files])


def pillow_on_all_cores(files: list[bytes]) -> Iterator[Any]:
    """In its favour, the samples stay in the workers, and are not normalised."""
    with multiprocessing.get_context("spawn").Pool() as pool:
        while True:
            yield from pool.imap(pillow_batch, itertools.islice(in_batches(files), 4 * (os.cpu_count() or 1)))


def photos_a_second(job: Job, files: list[bytes], warm_up: int, count: int) -> float:
    batches, rates = job(files), []
    for _ in itertools.islice(batches, warm_up):
        pass
    for _ in range(3):
        start = time.perf_counter()
        for _ in itertools.islice(batches, count):
            pass
        rates.append(count * BATCH / (time.perf_counter() - start))
    return statistics.median(rates)


def is_installed(name: str) -> bool:
    return all(
        importlib.util.find_spec(part) for part in itertools.accumulate(name.split("."), "{}.{}".format)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of JPEG files")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    files = [file.read_bytes() for file in sorted(arguments.folder.glob("*.jpg"))]
    first = next(ours(files))
    samples = np.stack([pillow_samples(file) for file in next(in_batches(files))]).astype(np.float32)
    expected = (
        ((samples / 255 - np.array(MEAN, np.float32)) / np.array(STD, np.float32))
        .astype(np.float16)
        .transpose(0, 3, 1, 2)
    )
    if not np.array_equal(first.numpy(), expected):
        raise SystemExit("our values are not Pillow's")
    on_gpu, rounds_of_cores = first.device != "cpu", 4 * (os.cpu_count() or 1)
    jobs: list[tuple[str, bool, Job, int, int]] = [
        (f"cudaimage.load on {first.device}", True, ours, 40 if on_gpu else 1, 200 if on_gpu else 4),
        ("torchvision on nvJPEG", on_gpu and is_installed("torchvision"), torchvision_on_nvjpeg, 4, 12),
        ("nvImageCodec, decoding only", on_gpu and is_installed("nvidia.nvimgcodec"), nvimagecodec, 4, 12),
        (f"Pillow on {os.cpu_count()} cores", True, pillow_on_all_cores, rounds_of_cores, rounds_of_cores),
    ]
    figures = {}
    for name, can_run, job, warm_up, count in jobs:
        figures[name] = round(photos_a_second(job, files, warm_up, count)) if can_run else None
        print(f"{name:32} {f'{figures[name]:,} /s' if can_run else 'cannot run here'}", flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
