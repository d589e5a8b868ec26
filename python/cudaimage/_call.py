"""What the calls on images have in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from . import _core, _devices, _keywords, _pillow, _sources
from ._image import Image
from ._sources import BadImageError

Order = Literal["rgb", "bgr", "grey", "gray"]


class CallOptions(TypedDict, total=False):
    order: Order
    device: object


class Call:
    """One source, or a list of them, on its way through the library."""

    def __init__(self, source: Any, keywords: Mapping[str, Any], known: type = CallOptions) -> None:
        _keywords.check_names(keywords, known.__annotations__)
        self.is_list = _sources.is_list(source)
        self.sources: Sequence[Any] = source if self.is_list else [source]
        self.order = _keywords.choice(_core.Order, "order", keywords.get("order", "rgb"))
        self._threads = _devices.usual_threads() if len(self.sources) > 1 else 0
        named = keywords.get("device")
        self.device = _devices.open_device(
            _sources.device_among(self.sources) if named is None else named, self._threads
        )

    def decoding(self) -> _core.DecodeOptions:
        options = _core.DecodeOptions()
        options.format = _core.Format["gray8" if self.order == _core.Order.grey else self.order.name]
        options.auto_orient = options.as_pillow = True
        return options

    def read(self, options: _core.DecodeOptions, keeps_damaged: bool) -> list[_core.Image | BadImageError]:
        """Files get the format of `options`, and pixels keep theirs."""
        files, pictures = {}, {}
        for index, source in enumerate(self.sources):
            if (file := _sources.as_file(source)) is None:
                pictures[index] = source
            else:
                files[index] = file
        results: dict[int, _core.Image | BadImageError] = {}
        if files:
            results = self._decode(files, options, keeps_damaged)
        is_bgr = self.order == _core.Order.bgr
        images = _sources.on_device(
            [*pictures.values()], self.device, is_bgr=is_bgr, auto_orient=options.auto_orient
        )
        results.update(zip(pictures, images, strict=True))
        return [results[index] for index in range(len(results))]

    def _decode(
        self, files: dict[int, _core._File], options: _core.DecodeOptions, keeps_damaged: bool
    ) -> dict[int, _core.Image | BadImageError]:
        images = dict(zip(files, _core.decode(self.device, tuple(files.values()), options), strict=True))
        causes = {
            index: image.error or ("" if keeps_damaged else image.damage) for index, image in images.items()
        }
        strays = [index for index, cause in causes.items() if _pillow.may_read(cause)]
        limits = options.auto_orient, options.max_pixels, self._threads
        for index, stray in zip(
            strays, _pillow.read_all([files[index] for index in strays], *limits), strict=True
        ):
            if isinstance(outcome := stray.result(), str):
                causes[index] = outcome
            else:
                (images[index],) = _core.convert(_sources.on_device([outcome], self.device), options.format)
                causes[index] = images[index].error
        return {
            index: _sources.bad_image(index, files[index], causes[index]) if causes[index] else image
            for index, image in images.items()
        }

    def images(self) -> list[_core.Image]:
        """Raises for a bad file."""
        images = []
        for result in self.read(self.decoding(), keeps_damaged=False):
            if isinstance(result, BadImageError):
                raise result
            images.append(result)
        return images

    def whole_samples(self) -> list[_core.Image]:
        images = self.images()
        for index, image in enumerate(images):
            if image.format == _core.Format.float:
                raise TypeError(self.about(index, "this call takes uint8 or uint16, not float32"))
        return images

    def about(self, index: int, message: str) -> str:
        return f"input {index}: {message}" if self.is_list else message

    def image_for(self, index: int, pixels: _core.Image) -> Image:
        if error := pixels.error:
            raise ValueError(self.about(index, error))
        return Image(pixels, has_channels=len(getattr(self.sources[index], "shape", ())) != 2)

    def result(self, images: Sequence[_core.Image]) -> Image | list[Image]:
        results = [self.image_for(index, pixels) for index, pixels in enumerate(images)]
        return results if self.is_list else results[0]
