#!/usr/bin/env python3
"""Trains ResNet-18 with DistributedDataParallel. It needs cudaimage and torchvision.

torchrun --standalone --nproc-per-node GPUS train.py photos/     a folder for each class
torchrun --standalone --nproc-per-node GPUS train.py *.tar       WebDataset shards of KEY.jpg and KEY.cls
"""

import argparse
import itertools
import os
import random
import tarfile
from collections.abc import Iterator
from pathlib import Path

import cudaimage
import torch
from torch import distributed
from torchvision.datasets import ImageFolder
from torchvision.models import resnet18

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Shards:
    """Gives (bytes, label) from tar files, which it takes in another order each time."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths, self.draws = paths, random.Random(0)

    def __iter__(self) -> Iterator[tuple[bytes, int]]:
        for path in self.draws.sample(self.paths, len(self.paths)):
            with tarfile.open(path, "r|*") as tar:
                files = (
                    (Path(member.name), file.read()) for member in tar if (file := tar.extractfile(member))
                )
                for _, members in itertools.groupby(files, lambda file: file[0].with_suffix("")):
                    parts = {name.suffix.lower(): contents for name, contents in members}
                    picture = next(
                        parts[suffix] for suffix in (".jpg", ".jpeg", ".png", ".webp") if suffix in parts
                    )
                    yield picture, int(parts[".cls"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--classes", type=int, default=1000)
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--batch", type=int, default=256, help="on each GPU")
    parser.add_argument("--side", type=int, default=224)
    parser.add_argument("--learning-rate", type=float, default=0.1)
    arguments = parser.parse_args()

    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if torch.cuda.is_available() else "cpu")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    rank, ranks = distributed.get_rank(), distributed.get_world_size()

    samples = ImageFolder(arguments.data[0]).samples if arguments.data[0].is_dir() else Shards(arguments.data)
    transform = cudaimage.Transform(
        size=arguments.side, crop=cudaimage.RandomResizedCrop(), flip=0.5, mean=MEAN, std=STD, device=device
    )
    loader = cudaimage.Loader(
        samples,
        transform,
        arguments.batch,
        shuffle=True,
        shard=(rank, ranks),
        drop_last=True,
        on_error="skip",
    )
    model = torch.nn.parallel.DistributedDataParallel(resnet18(num_classes=arguments.classes).to(device))
    optimizer = torch.optim.SGD(model.parameters(), arguments.learning_rate, 0.9, weight_decay=1e-4)

    for epoch in range(arguments.epochs):
        loader.set_epoch(epoch)
        totals = torch.zeros(2, device=device)  # the loss, and the pictures
        for batch in loader:
            for error in batch.skipped:
                print(f"skipped {error}", flush=True)
            labels = torch.tensor(batch.labels, dtype=torch.long).to(device, non_blocking=True)
            with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
                loss = torch.nn.functional.cross_entropy(
                    model(torch.from_dlpack(batch)), labels, reduction="sum"
                )
            optimizer.zero_grad()
            (loss / arguments.batch).backward()
            optimizer.step()
            totals[0] += loss.detach()
            totals[1] += len(batch)
        distributed.all_reduce(totals)
        if rank == 0:
            print(f"epoch {epoch}: {totals[1]:.0f} pictures, loss {totals[0] / totals[1]:.3f}", flush=True)
    del model  # or its end would destroy the process group with the GIL held, where Gloo can deadlock
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
