"""Builds the segments of photos by hand."""

import io

from PIL import Image


def segment(code, payload):
    return bytes([0xFF, code]) + (len(payload) + 2).to_bytes(2, "big") + payload


def jpeg_of(width, height, **options):
    file = io.BytesIO()
    Image.new("RGB", (width, height), "teal").save(file, "JPEG", **options)
    return file.getvalue()


def directory(*entries, after=0):
    return (
        bytes([0, len(entries)])
        + b"".join(bytes.fromhex(entry) for entry in entries)
        + after.to_bytes(4, "big")
    )


XMP = b"http://ns.adobe.com/xap/1.0/\0"
