"""The preprocessing of timm and transformers, as Transform's keywords."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, cast

import numpy as np

from ._batch import Batch
from ._settings import Options

_TIMM_DEFAULTS = {
    "input_size": (3, 224, 224),
    "interpolation": "bilinear",
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
    "crop_pct": 0.875,
    "crop_mode": "center",
}
_METHODS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "area"}  # by Pillow's numbers
_TIMM_METHODS = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "box": 4}
_SAMPLE_SIZES = (331, 250), (97, 402)  # spare lengths of either parity, shrunk and enlarged
_TOLERANCE = 1e-5


def _refuse(what: str) -> NoReturn:
    raise ValueError(f"Transform.like cannot match {what}")


def _like_timm(given: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := given.keys() - _TIMM_DEFAULTS.keys():
        _refuse(f"{min(unknown)}: it takes what timm.data.resolve_model_data_config(model) gives")
    config: dict[str, Any] = _TIMM_DEFAULTS | {
        name: value for name, value in given.items() if value is not None
    }
    sizes = np.ravel(config["input_size"]).tolist()
    channels, height, width = [3, *sizes, *sizes][:3] if len(sizes) < 3 else sizes
    if channels not in (1, 3):
        _refuse(f"input_size={config['input_size']}")
    if config["interpolation"] not in _TIMM_METHODS:
        _refuse(f"interpolation={config['interpolation']!r}")
    scaled = [math.floor(side / config["crop_pct"]) for side in (width, height)]
    options = {
        "size": (width, height),
        "method": _METHODS[_TIMM_METHODS[config["interpolation"]]],
        "order": "grey" if channels == 1 else "rgb",
        "mean": config["mean"],
        "std": config["std"],
    }
    if config["crop_mode"] == "squash":
        return options | {"resize": tuple(scaled)}
    if config["crop_mode"] != "center":
        _refuse(f"crop_mode={config['crop_mode']!r}")
    if scaled[0] != scaled[1]:
        _refuse(f"crop_mode='center' with input_size={config['input_size']}, which is not square")
    return options | {"resize_short": scaled[0]}


def _size_of(settings: Mapping[str, Any], name: str) -> dict[str, int]:
    return {key: value for key, value in dict(settings.get(name) or {}).items() if value is not None}


def _geometry_like(settings: Mapping[str, Any]) -> dict[str, Any]:
    size, crop = _size_of(settings, "size"), _size_of(settings, "crop_size")
    if not settings.get("do_resize"):
        _refuse("do_resize=False")
    if size.keys() == {"shortest_edge"} and (share := settings.get("crop_pct")):  # ConvNeXt and its kin
        side = size["shortest_edge"]
        return {"size": side, "resize_short": int(side / share) if side < 384 else 0}
    is_cropped = settings.get("do_center_crop") and crop.keys() == {"width", "height"}
    if size.keys() == {"width", "height"}:
        scaled = size["width"], size["height"]
        return {"size": (crop["width"], crop["height"]), "resize": scaled} if is_cropped else {"size": scaled}
    if size.keys() != {"shortest_edge"} or not is_cropped:
        _refuse(f"size={size}, which gives each picture a size of its own: pass a function as size")
    return {"size": (crop["width"], crop["height"]), "resize_short": size["shortest_edge"]}


def _like_processor(settings: Mapping[str, Any]) -> dict[str, Any]:
    geometry = _geometry_like(settings)
    if (method := _METHODS.get(settings.get("resample", 2))) is None:
        _refuse(f"resample={settings['resample']}")
    unit = 255 * (settings["rescale_factor"] if settings.get("do_rescale") else 1)
    mean, std = (settings["image_mean"], settings["image_std"]) if settings.get("do_normalize") else (0, 1)
    numbers = {name: (np.ravel(values) / unit).tolist() for name, values in (("mean", mean), ("std", std))}
    return geometry | numbers | {"method": method, "centering": "floor"}


def options_like(model_input: Any) -> Options:
    import PIL

    model_input = getattr(model_input, "image_processor", model_input)
    if isinstance(model_input, Mapping):
        options = _like_timm(model_input)
    elif hasattr(model_input, "preprocess") and hasattr(model_input, "to_dict"):
        options = _like_processor(model_input.to_dict())
    else:
        kind = type(model_input).__name__
        raise TypeError(
            f"like() takes a timm data configuration or a transformers image processor, not {kind}"
        )
    return cast(Options, options | {"pillow": 13 if int(PIL.__version__.split(".")[0]) >= 13 else 12})


def check_on_samples(model_input: Any, transform: Callable[[Any], Batch]) -> None:
    """A processor is a program, and its settings do not tell all that it does."""
    import PIL.Image

    processor = getattr(model_input, "image_processor", model_input)
    if isinstance(processor, Mapping):
        return
    name = type(processor).__name__
    for width, height in _SAMPLE_SIZES:
        sample = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
        outputs = processor([PIL.Image.fromarray(sample)])
        if others := outputs.keys() - {"pixel_values"}:
            _refuse(f"{name}, which also gives {', '.join(sorted(others))}")
        theirs, ours = np.asarray(outputs["pixel_values"][0]), transform(sample).numpy()[0]
        if theirs.shape != ours.shape:
            _refuse(f"{name}, which gives the shape {theirs.shape}")
        if (difference := np.abs(theirs - ours).max()) > _TOLERANCE * max(1, np.abs(theirs).max() / 4):
            advice = "" if name.endswith("Pil") else '. Load it with backend="pil", which resizes with Pillow'
            _refuse(f"{name}, whose values differ by {difference:.2g}{advice}")
