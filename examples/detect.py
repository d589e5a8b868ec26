#!/usr/bin/env python3
"""Prints what DETR detects in a camera's frames, in the camera's own pixels.

It needs cudaimage, timm and transformers.
"""

import argparse
import json

import cudaimage
import torch
from transformers import AutoModelForObjectDetection

MODEL = "facebook/detr-resnet-50"
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("line", help='a launch line, such as "v4l2src ! image/jpeg"')
    parser.add_argument("--side", type=int, default=800, help="of the model's square input")
    parser.add_argument("--least-score", type=float, default=0.8)
    arguments = parser.parse_args()
    model = AutoModelForObjectDetection.from_pretrained(MODEL).eval()
    batches = cudaimage.frames(
        arguments.line, size=arguments.side, fit="pad", mean=MEAN, std=STD, on_error="zero"
    )
    for frame, batch in enumerate(batches):
        if batch.errors:
            print(json.dumps({"frame": frame, "error": batch.errors[0]}), flush=True)
            continue
        with torch.inference_mode():
            output = model.to(batch.device)(pixel_values=torch.from_dlpack(batch))
        scores, classes = output.logits[0].softmax(-1)[:, :-1].max(-1)  # the last class is "nothing"
        centres, sizes = (output.pred_boxes[0] * arguments.side).split(2, -1)
        boxes = batch.geometry[0].to_picture(
            torch.cat([centres - sizes / 2, centres + sizes / 2], -1).tolist()
        )
        found = [
            {"label": model.config.id2label[number], "score": round(score, 3), "box": box.round().tolist()}
            for score, number, box in zip(scores.tolist(), classes.tolist(), boxes, strict=True)
            if score >= arguments.least_score
        ]
        print(json.dumps({"frame": frame, "objects": found}), flush=True)


if __name__ == "__main__":
    main()
