"""Reads the frame header of a Huffman-coded file."""

import struct
from typing import NamedTuple

LOSSLESS, START_OF_SCAN = 0xC3, 0xDA


class FrameHeader(NamedTuple):
    code: int
    precision: int
    height: int
    width: int
    components: int

    @property
    def is_deep(self):
        """Whether it takes libjpeg-turbo 3."""
        return self.code == LOSSLESS or self.precision > 8


def frame_header(path):
    data, at = path.read_bytes(), 2
    while at + 10 < len(data) and data[at + 1] != START_OF_SCAN:
        if 0xC0 <= data[at + 1] <= LOSSLESS:
            return FrameHeader(data[at + 1], *struct.unpack_from(">BHHB", data, at + 4))
        at += 2 + int.from_bytes(data[at + 2 : at + 4], "big")
    return None
