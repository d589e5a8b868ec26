#!/usr/bin/env python3
"""Detects objects with DETR, and classifies each with ResNet-18, from one decode of the photo.

It needs cudaimage, timm and transformers.
"""

import argparse
import json

import cudaimage
import timm
import torch
from timm.data import ImageNetInfo, resolve_model_data_config
from transformers import AutoModelForObjectDetection

DETECTOR, CLASSIFIER, SIDE = "facebook/detr-resnet-50", "hf_hub:timm/resnet18.a1_in1k", 640
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    parser.add_argument("--least-score", type=float, default=0.8)
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    image = cudaimage.decode(arguments.photo)
    detector = AutoModelForObjectDetection.from_pretrained(DETECTOR).eval().to(image.device)
    classifier = timm.create_model(CLASSIFIER, pretrained=True).eval().to(image.device)

    whole = cudaimage.Transform(size=SIDE, fit="pad", mean=MEAN, std=STD)(image)
    output = detector(pixel_values=torch.from_dlpack(whole))
    scores, classes = output.logits[0].softmax(-1)[:, :-1].max(-1)  # the last class is "nothing"
    found = scores >= arguments.least_score
    centres, sizes = (output.pred_boxes[0, found] * SIDE).split(2, -1)
    boxes = whole.geometry[0].to_picture(torch.cat([centres - sizes / 2, centres + sizes / 2], -1))

    crops = cudaimage.Transform.like(resolve_model_data_config(classifier), on_error="skip")(
        image, boxes=boxes
    )
    kinds, names = classifier(torch.from_dlpack(crops)).argmax(1).tolist(), ImageNetInfo()
    for index, kind in zip(crops.indices, kinds, strict=True):
        label = detector.config.id2label[int(classes[found][index])]
        print(
            json.dumps(
                {
                    "label": label,
                    "kind": names.index_to_description(kind),
                    "box": boxes[index].round().tolist(),
                }
            )
        )


if __name__ == "__main__":
    main()
