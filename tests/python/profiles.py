"""ICC profiles for the tests, built from the specification so that they owe nothing to the plugin."""

import io
import itertools
import struct

import numpy as np
from PIL import ImageCms

D50 = (0.9642, 1.0, 0.8249)
# Adapted to D50, as profiles have them.
SRGB = [(0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141)]
ADOBE_RGB = [(0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446)]
PRO_PHOTO = [(0.7977, 0.2880, 0.0), (0.1352, 0.7119, 0.0), (0.0313, 0.0001, 0.8249)]


def fixed(*values):
    return b"".join(struct.pack(">i", round(value * 65536)) for value in values)


def profile(device, model, connection, tags):
    tags = {**tags, "wtpt": b"XYZ " + bytes(4) + fixed(*D50)}
    table, data = struct.pack(">I", len(tags)), b""
    for name, tag in tags.items():
        table += name.encode() + struct.pack(">II", 132 + 12 * len(tags) + len(data), len(tag))
        data += tag + bytes(-len(tag) % 4)
    header = struct.pack(">III", 128 + len(table) + len(data), 0, 0x02100000) + device + model + connection
    return (header + bytes(12) + b"acsp" + bytes(28) + fixed(*D50)).ljust(128, b"\0") + table + data


def curve(gamma):
    return b"curv" + struct.pack(">IIH", 0, 1, round(gamma * 256))


def matrix_profile(primaries, gamma):
    tags = {
        f"{name}XYZ": b"XYZ " + bytes(4) + fixed(*xyz) for name, xyz in zip("rgb", primaries, strict=True)
    }
    return profile(b"mntr", b"RGB ", b"XYZ ", tags | {f"{name}TRC": curve(gamma) for name in "rgb"})


def grey_profile(gamma):
    return profile(b"mntr", b"GRAY", b"XYZ ", {"kTRC": curve(gamma)})


def grid_profile(model):
    """A scanner's or a press's: a table of Lab colours."""
    channels, side = len(model.strip()), 7
    nodes = np.array(list(itertools.product(np.linspace(0, 1, side), repeat=channels)))
    light = nodes if channels == 3 else (1 - 0.9 * nodes[:, :3]) * (1 - 0.85 * nodes[:, 3:])
    x, y, z = np.cbrt(0.01 + 0.99 * light**1.9 @ np.array(ADOBE_RGB) / D50).T
    lab = np.stack([(116 * y - 16) * 652.8, (500 * (x - y) + 128) * 256, (200 * (y - z) + 128) * 256], 1)
    line = struct.pack(">HH", 0, 65535)
    table = b"mft2" + bytes([0, 0, 0, 0, channels, 3, side, 0]) + fixed(1, 0, 0, 0, 1, 0, 0, 0, 1)
    table += (
        struct.pack(">HH", 2, 2) + line * channels + lab.clip(0, 65535).astype(">u2").tobytes() + line * 3
    )
    return profile(b"scnr", model, b"Lab ", {"A2B0": table})


def as_seen(image, icc_profile=None):
    """In sRGB, by LittleCMS through Pillow."""
    if icc_profile := icc_profile or image.info.get("icc_profile"):
        image = ImageCms.profileToProfile(
            image, io.BytesIO(icc_profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    return np.asarray(image.convert("RGB"), int)
