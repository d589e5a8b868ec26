#!/usr/bin/env python3
"""Classifies a large folder on every GPU of a Ray cluster, into CSV files.

It needs cudaimage, timm and ray[data].
Only paths and labels travel between the machines, so all of them must see both folders under the same names.
RAY_ADDRESS names a cluster; without one, this machine is used.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import cudaimage
import ray
import timm
import torch

MODEL = "hf_hub:timm/resnet18.a1_in1k"
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Classifier:
    """Ray makes one for each GPU, and shows it that GPU alone."""

    def __init__(self) -> None:
        self.device = "cuda" if ray.get_gpu_ids() else "cpu"
        self.model = timm.create_model(MODEL, pretrained=True).eval().to(self.device)

    def __call__(self, rows: dict[str, Any]) -> dict[str, Any]:
        classes: list[int] = []
        errors: list[str] = []
        for batch in cudaimage.load(
            rows["path"],
            size=224,
            resize_short=235,
            method="bicubic",
            mean=MEAN,
            std=STD,
            batch=256,
            on_error="zero",
            device=self.device,
        ):
            with torch.inference_mode():
                best = self.model(torch.from_dlpack(batch)).argmax(1).tolist()
            classes += [-1 if slot in batch.errors else number for slot, number in enumerate(best)]
            errors += [batch.errors.get(slot, "") for slot in range(len(batch))]
        return {"path": rows["path"], "class": classes, "error": errors}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--share", type=int, default=16384, help="files that a worker takes at a time")
    arguments = parser.parse_args()
    files = [
        file for file in arguments.folder.resolve().rglob("*") if file.suffix.lower() in (".jpg", ".jpeg")
    ]
    if not files:
        sys.exit(f"{arguments.folder} holds no JPEG file")
    ray.init()
    gpus = int(ray.cluster_resources().get("GPU", 0))
    shares = -(-len(files) // arguments.share)
    workers = ray.data.ActorPoolStrategy(size=min(gpus or len(ray.nodes()), shares))
    paths = ray.data.from_items([{"path": str(file)} for file in files], override_num_blocks=shares)
    labels = paths.map_batches(Classifier, batch_size=arguments.share, compute=workers, num_gpus=min(gpus, 1))
    labels.write_csv(str(arguments.output.resolve()))


if __name__ == "__main__":
    main()
