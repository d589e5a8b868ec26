#!/usr/bin/env python3
"""A vision-language server's preprocessing: each request's picture, at its own size, as a row for each patch.

It listens on 127.0.0.1, with a thread for each request, and needs cudaimage and torch. Try it with:
curl --data-binary @photo.jpg http://127.0.0.1:8000/
"""

import argparse
import json
import math
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cudaimage
import torch

PATCH, MOST_PATCHES, MOST_BYTES = 28, 1280, 64 << 20
MEAN, STD = (0.481, 0.458, 0.408), (0.269, 0.261, 0.276)


def in_whole_patches(width: int, height: int) -> tuple[int, int]:
    scale = min(1 / PATCH, math.sqrt(MOST_PATCHES / (width * height)))
    across, down = (max(1, math.floor(side * scale + 1e-9)) for side in (width, height))
    return across * PATCH, down * PATCH


TRANSFORM = cudaimage.Transform(size=in_whole_patches, method="bicubic", mean=MEAN, std=STD, auto_orient=True)


def describe(picture: bytes) -> dict[str, object]:
    pixels = torch.from_dlpack(TRANSFORM(picture))
    patches = torch.nn.functional.unfold(pixels, PATCH, stride=PATCH)[0].T  # what the model would take
    return {
        "size": [pixels.shape[3], pixels.shape[2]],
        "patches": len(patches),
        "mean": patches.mean().item(),
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            if not 0 < (length := int(self.headers.get("Content-Length", 0))) <= MOST_BYTES:
                raise ValueError(f"send a picture of up to {MOST_BYTES >> 20} MiB")
            status, answer = HTTPStatus.OK, describe(self.rfile.read(length))
        except ValueError as error:  # a BadImageError is one
            status, answer = HTTPStatus.BAD_REQUEST, {"error": str(error)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--port", type=int, default=8000)
    with ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}/", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
