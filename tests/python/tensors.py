"""What Pillow makes of files, for the tests of cudatensor and of the Python package."""

import io

import numpy as np
import PIL
from PIL import Image, ImageOps

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
METHODS = {
    "area": Image.BOX,
    "bilinear": Image.BILINEAR,
    "bicubic": Image.BICUBIC,
    "lanczos": Image.LANCZOS,
    "nearest": Image.NEAREST,
}
KINDS = [
    ("RGB", {"subsampling": 2}),
    ("RGB", {"subsampling": 0, "quality": 95, "optimize": True}),
    ("RGB", {"subsampling": 1, "quality": 40}),
    ("RGB", {"progressive": True}),
    ("L", {}),
    ("CMYK", {}),
]
SETTINGS = [
    *({"method": method} for method in METHODS),
    {"method": "nearest", "size": (300, 7)},
    {"size": (64, 64), "resize_short": 73, "method": "bicubic"},
    {"size": (50, 31), "resize_short": 40},
    {"fit": "pad", "bar_color": 0xFF336699},
    {"fit": "cover", "order": "bgr", "layout": "nhwc"},
    {"fit": "pad", "order": "grey", "bar_color": 0xFFFF0000},
    {"auto_orient": True, "resize_short": 48},
    {"dtype": "float32", "mean": MEAN, "std": STD},
    {"dtype": "float16", "mean": MEAN, "std": STD, "order": "bgr"},
    {"dtype": "float16", "mean": 0.50195, "std": 4, "layout": "nhwc"},
    {"dtype": "bfloat16", "mean": 0.5, "std": 0.5},
]
USUAL = {"size": (48, 40), "dtype": "uint8", "pillow": 13 if int(PIL.__version__.split(".")[0]) >= 13 else 12}


def photo(seed, size=None):
    """Each seed has its own size, kind and orientation."""
    random = np.random.default_rng(seed)
    width, height = size or random.integers(8, 200, 2)
    coarse = Image.fromarray(random.integers(0, 256, (height // 4 + 1, width // 4 + 1, 3), np.uint8))
    mode, options = KINDS[seed % len(KINDS)]
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 1 + seed % 8
    coarse.resize((width, height), Image.BICUBIC).convert(mode).save(file, "JPEG", exif=exif, **options)
    return file.getvalue()


def on_bars(picture, size, offset, color):
    slot = Image.new("RGB", size, tuple(color.to_bytes(4, "big")[1:])).convert(picture.mode)
    slot.paste(picture, offset)
    return slot


def fitted(picture, size, method, fit="stretch", resize_short=0, bar_color=0, **_):
    sides, slot = np.array(picture.size), np.array(size)
    if resize_short:
        scaled = resize_short * sides // sides.min()
        offset = [
            -round((own - side) / 2) if own > side else (side - own) // 2
            for own, side in zip(scaled, slot, strict=True)
        ]
        return on_bars(picture.resize(tuple(scaled), method), size, tuple(offset), bar_color)
    if fit == "pad":
        exact = np.minimum(slot, sides * slot[::-1] / sides[::-1])
        scaled = np.where(slot - exact < 2, slot, np.floor(exact + 0.5).clip(1).astype(int))
        return on_bars(picture.resize(tuple(scaled), method), size, tuple((slot - scaled) // 2), bar_color)
    if fit == "cover":
        part = np.floor(np.minimum(sides, slot * sides[::-1] / slot[::-1]) + 0.5).astype(int)
        corner = (sides - part) // 2
        picture = picture.crop((*corner.tolist(), *(corner + part).tolist()))
    return picture.resize(size, method)


def expected_slot(
    file, size, dtype, method="bilinear", order="rgb", layout="nchw", mean=0, std=1, **settings
):
    """bfloat16 comes as float32."""
    picture = Image.open(io.BytesIO(file))
    if settings.get("auto_orient"):
        picture = ImageOps.exif_transpose(picture)
    picture = picture.convert("RGB").convert("L" if order == "grey" else "RGB")
    values = np.atleast_3d(fitted(picture, size, METHODS[method], **settings))[
        ..., :: -1 if order == "bgr" else 1
    ]
    if dtype != "uint8":
        values = (values.astype(np.float32) / np.float32(255) - np.float32(mean)) / np.float32(std)
    if dtype == "bfloat16":
        fraction, exponent = np.frexp(values)
        values = np.ldexp(np.rint(fraction * 256) / 256, exponent)
    else:
        values = values.astype(dtype)
    return values.transpose(2, 0, 1) if layout == "nchw" else values


def expected_batch(files, **settings):
    return np.stack([expected_slot(file, **settings) for file in files])


def saved(picture, kind="JPEG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def opened(file):
    return Image.open(io.BytesIO(file)).convert("RGB")


def scene(seed, size=(90, 70)):
    return np.array(opened(photo(seed * len(KINDS), size)))
