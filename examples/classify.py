#!/usr/bin/env python3
"""Classifies the JPEG files of a folder with ResNet-18. It needs cudaimage, timm and tqdm."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import cudaimage
import timm
import torch
from PIL import Image
from timm.data import ImageNetInfo
from torchvision import transforms
from tqdm import tqdm

MODEL = "hf_hub:timm/resnet18.a1_in1k"
# As the model's card gives them.
SIDE, SHORT_SIDE, MEAN, STD = 224, 235, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def through_pillow(files: Sequence[Path]) -> torch.Tensor:
    steps = [
        transforms.Resize(SHORT_SIDE, transforms.InterpolationMode.BICUBIC),
        transforms.CenterCrop(SIDE),
        transforms.ToTensor(),
        transforms.Normalize(MEAN, STD),
    ]
    return torch.stack([transforms.Compose(steps)(Image.open(file).convert("RGB")) for file in files])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--compare", action="store_true", help="also run torchvision's Pillow transforms")
    arguments = parser.parse_args()
    files = sorted(file for file in arguments.folder.rglob("*") if file.suffix.lower() in (".jpg", ".jpeg"))
    if not files:
        sys.exit(f"{arguments.folder} holds no JPEG file")
    model, labels = timm.create_model(MODEL, pretrained=True).eval(), ImageNetInfo()
    batches = cudaimage.load(
        files,
        size=SIDE,
        resize_short=SHORT_SIDE,
        method="bicubic",
        mean=MEAN,
        std=STD,
        batch=64,
        on_error="zero",
    )
    names, difference = iter(files), 0.0
    with torch.inference_mode(), tqdm(total=len(files), unit="photo") as progress:
        for batch in batches:
            own = [next(names) for _ in range(len(batch))]
            for slot, cause in batch.errors.items():
                progress.write(f"{own[slot]}: {cause}", sys.stderr)
            progress.update(len(batch))
            if not (good := [slot for slot in range(len(batch)) if slot not in batch.errors]):
                continue
            logits = model.to(batch.device)(torch.from_dlpack(batch)[good])
            for slot, best in zip(good, logits.argmax(1).tolist(), strict=True):
                progress.write(f"{own[slot]}\t{labels.index_to_description(best)}")
            if arguments.compare:
                theirs = model(through_pillow([own[slot] for slot in good]).to(batch.device))
                difference = max(difference, (logits - theirs).abs().max().item())
    if arguments.compare:
        print(f"The largest difference from Pillow's logits: {difference}")


if __name__ == "__main__":
    main()
