from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _devices, _models, _pillow, _sources
from ._batch import Batch, numbers_of
from ._batcher import Batcher, Request
from ._settings import Options, Settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._sources import Source, Sources


class Transform:
    """Turns one source, or a list, into a Batch with Pillow's pixels. Any thread may call it.

    Keywords and defaults: size=(224, 224) as width and height, fit="stretch", resize_short=0, resize=0,
    centering="round", crop=None, flip=0, bar_color=0xFF000000, method="bilinear", pillow=12, order="rgb",
    layout="nchw", dtype="float32", mean=0, std=1, auto_orient=False, max_pixels=2**28, damaged="error",
    on_error="raise", device="auto" and threads, at most 10.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self._settings = Settings(options)

    @classmethod
    def like(cls, model_input: object, **options: Unpack[Options]) -> Transform:
        """Gives the values of a timm data configuration or a transformers image processor.

        It raises ValueError for what it cannot match. `options` come on top.
        """
        matched = _models.options_like(model_input)
        _models.check_on_samples(model_input, cls(**matched | {"device": "cpu"}))
        return cls(**matched | options)

    @property
    def options(self) -> Options:
        """The keywords, as load() and frames() take them too."""
        return self._settings.options.copy()

    def __repr__(self) -> str:
        return f"Transform({', '.join(f'{name}={value!r}' for name, value in self.options.items())})"

    def __getstate__(self) -> tuple[Options]:
        return (self.options,)

    def __setstate__(self, state: tuple[Options]) -> None:
        self._settings = Settings(*state)

    def __call__(self, source: Source | Sources, *, boxes: ArrayLike | None = None) -> Batch:
        """`boxes` gives a slot for each row of left, top, right and bottom, from one decode."""
        settings = self._settings
        sources = source if isinstance(source, list | tuple) else [source]
        threads = settings.threads if len(sources) > 1 else 0
        named = _sources.device_among(sources) if settings.device is None else settings.device
        batcher = Batcher(settings, _devices.open_device(named), threads)
        try:
            if boxes is None:
                batcher.submit(_request_for(sources, batcher))
            elif len(sources) == 1:
                batcher.submit(_request_for_boxes(sources[0], boxes, batcher))
            else:
                raise ValueError("boxes belong to one source")
            return batcher.take()
        finally:
            batcher.close()


def _request_for(sources: Sources, batcher: Batcher) -> Request:
    files: list[Any] = [_sources.as_file(source) for source in sources]
    if places := [index for index, file in enumerate(files) if file is None]:
        for index, image in zip(places, batcher.on_device([sources[index] for index in places]), strict=True):
            files[index] = image
    return Request(files, range(len(files)))


def _request_for_boxes(source: Source, boxes: ArrayLike, batcher: Batcher) -> Request:
    corners = np.atleast_2d(numbers_of(boxes))
    if corners.size == 0:
        return Request((), ())
    if corners.ndim > 2 or corners.shape[1] < 4:
        raise ValueError(f"boxes holds rows of left, top, right and bottom, and its shape is {corners.shape}")
    corners = corners[:, :4]
    # Pillow's crop rounds halves to even in 12, and up from 13.1 on.
    corners = np.floor(corners + 0.5) if batcher.settings.tensor.pillow >= 13 else corners.round()
    crops = [
        (box, False, False) for box in np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).tolist()
    ]
    picture = _decoded(batcher.snapshot(source), batcher)
    if isinstance(picture, _core.Image) and picture.format in (_core.Format.rgb, _core.Format.bgr):
        (picture,) = _core.convert([picture], _core.Format.rgbp)  # once, and not for each box
    return Request([picture] * len(crops), range(len(crops)), crops, crops_may_leave=True)


def _decoded(source: _core._Source, batcher: Batcher) -> _core._Source:
    """A bad file stays as it is, so that each of its slots names the cause."""
    if isinstance(source, _core.Image):
        return source
    tensor, options = batcher.settings.tensor, _core.DecodeOptions()
    options.format = _core.Format.rgbp  # which the scaler reads as it is
    options.auto_orient, options.max_pixels, options.as_pillow = tensor.auto_orient, tensor.max_pixels, True
    (image,) = _core.decode(batcher.device, (source,), options)
    if _pillow.may_read(image.error):
        pixels = _pillow.read(source, tensor.auto_orient, tensor.max_pixels)
        return source if isinstance(pixels, str) else batcher.on_device([pixels])[0]
    return source if image.error or (image.damage and not tensor.keeps_damaged) else image
