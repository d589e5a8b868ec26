from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

from . import _core, _crops, _devices
from ._batch import Batch
from ._batcher import Batcher, Request, in_chunks
from ._settings import Options, Settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._sources import Source

_Crops = Iterable[Sequence[Any] | None]


def _with_crops(
    sources: Iterator[_core._Source], crops: _Crops
) -> Iterator[tuple[_core._Source, _core._Crop]]:
    fields = map(_crops.fields_of, crops)
    for source in sources:
        if (crop := next(fields, None)) is None:
            raise ValueError("there are fewer crops than files")
        yield source, crop


def _requests(sources: Iterator[_core._Source], crops: _Crops | None, batch: int) -> Iterator[Request]:
    first = 0
    pairs: Iterator[Any] = sources if crops is None else _with_crops(sources, crops)
    for chunk in in_chunks(pairs, batch):
        own, boxes = (chunk, ()) if crops is None else zip(*chunk, strict=True)
        yield Request(own, range(first, first := first + len(chunk)), boxes)


def _not_empty(batches: Generator[Batch, None, None]) -> Generator[Batch, None, None]:
    with closing(batches):
        yield from filter(None, batches)


def load(
    files: Iterable[Source], *, crops: _Crops | None = None, **options: Unpack[Options]
) -> Generator[Batch, None, None]:
    """Yields pictures as batches, in order. The keywords are Transform's, and batch=1.

    `crops` holds a Crop, its fields, or None for each file.
    """
    if isinstance(files, str | bytes | os.PathLike):
        raise TypeError("load() takes an iterable of files: put a single one in a list")
    settings = Settings(options)
    if crops is not None and settings.crop:
        raise ValueError("crops and a fixed crop exclude each other")
    batcher = Batcher(settings, _devices.open_device(settings.device), settings.threads)
    requests = _requests(map(batcher.snapshot, files), crops, settings.batch)
    return _not_empty(batcher.stream(requests, settings.batch))
