#!/usr/bin/env python3
"""Fits the model of tune=perceptual, and rewrites fitted_model.hpp. See docs/photos.md.

    ninja -C build tuning/libtuning.so
    pip install numpy pillow ssimulacra2
    tuning/fit.py ROOT [ROUNDS]

ROOT is the folder in which the packages of photos.txt are unpacked, or / if they are installed.
"""

import ctypes
import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.pool import Pool
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from ssimulacra2 import compute_ssimulacra2
from ssimulacra2.ssimulacra2 import weights

Numbers = NDArray[np.float64]
Pixels = NDArray[np.uint8]

PROJECT = Path(__file__).resolve().parents[1]
HEADER = PROJECT / "kernels/jpeg/encode/perceptual/fitted_model.hpp"
library = ctypes.CDLL(str(PROJECT / "build/tuning/libtuning.so"))

# The fields of ComponentModel, and how far a trial moves each.
SPREADS = {
    "dc_step": [0.12],
    "ac_steps": [0.12, 0.12, 0.12, 0.12, 0.18, 0.3],
    "dc_power": [0.06],
    "low_power": [0.06],
    "high_power": [0.09],
    "weight": [0.24],
    "weight_tilt": [0.3],
    "energy_floor": [0.5],
    "by_low": [0.06],
    "by_high": [0.06],
    "by_mean": [0.2],
    "tilt_by_low": [0.09],
    "tilt_by_high": [0.09],
    "code_bits": [0.4],
    "size_bits": [0.3],
    "run_bits": [0.2],
    "run_size_bits": [0.15],
    "sharpening": [0.15],
    "full_size_step": [0.15],
}
LUMA_ONLY, CHROMA_ONLY = ["by_mean"], ["sharpening", "full_size_step"]
QUALITIES = [1, 5, 10, 20, 35, 50, 65, 75, 85, 92, 96, 99]  # kModelQualities
SAMPLINGS = {"4:2:0": 1, "4:4:4": 3, "grey": 5}  # in the order of Model's scales, with Subsampling's values
SCALES = len(SAMPLINGS) * len(QUALITIES)
SPREAD = np.array(
    [
        0 if name in fixed else spread * factor
        for fixed, factor in ((CHROMA_ONLY, 1), (LUMA_ONLY, 1.5), (LUMA_ONLY, 1.5))
        for name, spreads in SPREADS.items()
        for spread in spreads
    ]
    + [0] * SCALES
)
PSNR_SHARE = 0.05  # keeps the model from dropping what SSIMULACRA2 overlooks
DRIFT_PENALTY = 0.0015  # for each squared point away from libjpeg's score at the same quality
TRIALS = 256  # pairs of them, in a round


def pointer(array: NDArray[Any]) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def score(original: Pixels, changed: Pixels) -> float:
    norms = np.zeros(len(weights))
    library.ssimulacra2_norms(pointer(original), pointer(changed), *original.shape[1::-1], pointer(norms))
    error = np.polyval([6.248496626e-05, -0.02088452118, 2.326765643, 0], 0.9562382617 * norms @ weights)
    return float(100 - 10 * error**0.6276336468)


def measure(original: Pixels, file: bytes) -> Numbers:
    """The logarithm of the size, SSIMULACRA2 and PSNR."""
    changed = np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))
    error = np.square(np.subtract(original, changed, dtype=np.float32)).mean()
    return np.array([np.log(len(file)), score(original, changed), 10 * np.log10(255**2 / error)])


def saved(pixels: Pixels, kind: str, **options: Any) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@dataclass
class Crop:
    pixels: Pixels
    sampling: str

    def __post_init__(self) -> None:
        source, options = self.pixels, {"subsampling": self.sampling}
        if self.sampling == "grey":
            source, options = np.asarray(Image.fromarray(source).convert("L")), {}
            self.pixels = np.dstack([source] * 3)
        files = [saved(source, "JPEG", quality=quality, **options) for quality in QUALITIES]
        self.libjpeg = np.array([measure(self.pixels, file) for file in files])

    def ours(self, model: Numbers, quality: int) -> Numbers:
        file = np.empty(8 * self.pixels.size, np.uint8)
        picture = pointer(self.pixels), *self.pixels.shape[1::-1]
        size = library.encode_with(pointer(model), quality, SAMPLINGS[self.sampling], *picture, pointer(file))
        return measure(self.pixels, file[:size].tobytes())

    def loss(self, model: Numbers, quality: int) -> float:
        """The logarithm of our size over libjpeg's, after moving along its curve to the same look."""
        reach = (100 - quality) / 5
        below, level, above = np.transpose(
            [np.interp([quality - reach, quality, quality + reach], QUALITIES, row) for row in self.libjpeg.T]
        )
        (size, points, decibels), slope = self.ours(model, quality) - level, above - below
        gained = (1 - PSNR_SHARE) * points / max(slope[1], 1) + PSNR_SHARE * decibels / slope[2]
        return float(size - gained * slope[0] + DRIFT_PENALTY * points**2)


def crops_of(path: Path, random: np.random.Generator) -> Iterator[Crop]:
    """Reducing a JPEG file removes its artefacts, and also its noise, so some crops get noise back."""
    photo = Image.open(path).convert("RGB")
    for short_side in (400, 520, 760):
        factor = min(1, short_side / min(photo.size))
        size = round(photo.width * factor), round(photo.height * factor)
        whole = np.asarray(photo.resize(size, Image.Resampling.LANCZOS))
        height, width = min(384, len(whole) // 32 * 32), 384
        top, left = random.integers(np.subtract(whole.shape[:2], (height, width)) + 1)
        grain = random.normal(size=(height, width, 1)) + random.normal(size=(height, width, 3)) / 2
        noisy = whole[top : top + height, left : left + width] + random.choice([0, 1, 2]) * grain
        yield Crop(
            np.rint(noisy).clip(0, 255).astype(np.uint8), "4:2:0" if random.random() < 0.85 else "4:4:4"
        )


crops: list[Crop] = []


def try_pair(model: Numbers, seed: int) -> Numbers:
    """One estimate of the gradient, from two opposite steps. Crops count by their bytes."""
    random = np.random.default_rng(seed)
    sizes = np.exp([crop.libjpeg[QUALITIES.index(75), 0] for crop in crops])
    crop, quality = (
        crops[random.choice(len(crops), p=sizes / sizes.sum())],
        int(random.triangular(36, 80, 95)),
    )
    signs = random.choice([-1.0, 1.0], len(model))
    change = crop.loss(model + SPREAD * signs, quality) - crop.loss(model - SPREAD * signs, quality)
    return signs * max(-0.1, min(change, 0.1))


def descend(model: Numbers, rounds: int, pool: Pool) -> Numbers:
    """Adam, with a rate that falls to nothing."""
    mean, square = np.zeros_like(model), np.zeros_like(model)
    for done in range(rounds):
        seeds = range(done * TRIALS, (done + 1) * TRIALS)
        gradient = np.mean(pool.starmap(try_pair, [(model, seed) for seed in seeds]), axis=0)
        mean, square = 0.6 * mean + 0.4 * gradient, 0.95 * square + 0.05 * gradient**2
        rate = 0.35 * min(1, 1.5 * (1 - done / rounds))
        model = model - rate * SPREAD * mean / np.sqrt(square / (1 - 0.95 ** (done + 1)))
    return model


def matching_scales(model: Numbers, sampling: str) -> Numbers:
    """Where the detailed crops score evenly around libjpeg. Smooth ones then score higher."""
    by_size = sorted(crops, key=lambda crop: crop.libjpeg[QUALITIES.index(75), 0])
    chosen, trial = [Crop(crop.pixels, sampling) for crop in by_size[len(crops) // 3 :: 2]], model.copy()
    scales = trial[-SCALES:].reshape(len(SAMPLINGS), -1)[[*SAMPLINGS].index(sampling)]
    for knot, quality in enumerate(QUALITIES):
        for halvings in range(6):
            drifts = [crop.ours(trial, quality)[1] - crop.libjpeg[knot, 1] for crop in chosen]
            scales[knot] += np.sign(np.percentile(drifts, [10, 90]).sum()) / 2 ** (halvings + 1)
    return np.minimum.accumulate(scales)


def calibrate(model: Numbers, pool: Pool) -> Numbers:
    return np.concatenate(
        [model[:-SCALES], *pool.starmap(matching_scales, [(model, one) for one in SAMPLINGS])]
    )


def write_header(model: Numbers) -> None:
    numbers = iter(model)

    def field(count: int) -> str:
        text = ", ".join(f"{next(numbers):.2f}" for _ in range(count))
        return text if count == 1 else f"{{{text}}}"

    components = [
        ", ".join(f".{name} = {field(len(own))}" for name, own in SPREADS.items()) for _ in range(3)
    ]
    old = HEADER.read_text()
    start, end = old.index("kFittedModel"), old.index(";", old.index("kFittedModel"))
    listed = ", ".join(f"{{{component}}}" for component in components)
    scales = ", ".join(field(len(QUALITIES)) for _ in SAMPLINGS)
    HEADER.write_text(f"{old[:start]}kFittedModel{{{{{{{listed}}}}}, {scales}}}{old[end:]}")


def check_score(pixels: Pixels) -> None:
    file = saved(pixels, "JPEG")
    expected = compute_ssimulacra2(io.BytesIO(saved(pixels, "PNG")), io.BytesIO(file))
    assert abs(measure(pixels, file)[1] - expected) < 0.05, "ssimulacra2.cpp differs from the package"


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    random = np.random.default_rng(1)
    for line in (PROJECT / "tuning/photos.txt").read_text().splitlines():
        if not line.startswith("#"):
            crops.extend(crops_of(Path(sys.argv[1] + line.split()[1]), random))
    check_score(crops[0].pixels)
    model = np.zeros(len(SPREAD))
    assert library.copy_fitted_model(pointer(model)) == model.nbytes, "SPREADS differs from ComponentModel"
    with Pool() as pool:
        write_header(calibrate(descend(model, int(sys.argv[2]) if sys.argv[2:] else 130, pool), pool))


if __name__ == "__main__":
    main()
