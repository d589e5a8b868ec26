from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, overload

from . import _core, _keywords, _pillow, _sources
from ._call import Call, CallOptions, Order
from ._image import Image
from ._sources import BadImageError

if TYPE_CHECKING:
    import PIL.Image
    from typing_extensions import Unpack

    from ._sources import Source, Sources

_FIRST_SIDEWAYS_ORIENTATION = 5


class Info(NamedTuple):
    """The size is as viewers show it. `orientation` is EXIF's, and `kind` such as "jpeg" or "array"."""

    width: int
    height: int
    orientation: int
    kind: str
    channels: int
    bits: int
    progressive: bool = False

    @property
    def stored_size(self) -> tuple[int, int]:
        is_sideways = self.orientation >= _FIRST_SIDEWAYS_ORIENTATION
        return (self.height, self.width) if is_sideways else (self.width, self.height)


class DecodeOptions(TypedDict, total=False):
    device: object
    to_srgb: bool
    max_pixels: int
    damaged: Literal["error", "keep"]
    on_error: Literal["raise", "return"]


class EncodeOptions(CallOptions, total=False):
    subsampling: Literal["auto", "420", "422", "444", 420, 422, 444]
    restart_interval: int
    optimize_huffman: bool
    progressive: bool
    tune: Literal["libjpeg", "perceptual"]
    background: _keywords.Color
    metadata: Literal["picture", "none", "all", "rights"]
    max_frame_bytes: int


def _info_of_picture(picture: PIL.Image.Image) -> Info:
    from PIL import Image, ImageMode

    # A PNG's own getexif() would decode it, to look behind the pixels.
    tag = Image.Image.getexif(picture).get(_pillow.ORIENTATION_TAG, 1)
    orientation = int(tag) if tag in range(1, 9) else 1
    width, height = picture.size[:: -1 if orientation >= _FIRST_SIDEWAYS_ORIENTATION else 1]
    mode = ImageMode.getmode(picture.mode)
    kind = (picture.format or "array").lower()
    return Info(width, height, orientation, kind, len(mode.bands), 8 * int(mode.typestr[-1]))


def info_of_file(file: _core._File) -> Info:
    try:
        width, height, orientation, channels, bits, progressive = _core.info(file)
        return Info(width, height, orientation, "jpeg", channels, bits, progressive)
    except _core.UnusableFile as error:
        if not _pillow.may_read(str(error)):
            raise
    with _pillow.opened(file) as picture:
        return _info_of_picture(picture)


def _info(index: int, source: Any) -> Info:
    if (file := _sources.as_file(source)) is not None:
        try:
            return info_of_file(file)
        except _core.UnusableFile as error:
            raise _sources.bad_image(index, file, str(error)) from None
    if _pillow.is_picture(source):
        return _info_of_picture(source)
    if len(source.shape) not in (2, 3):
        raise ValueError(f"a picture is height x width x channels, and this is {tuple(source.shape)}")
    height, width, channels = [*source.shape, 1][:3]
    return Info(
        width, height, 1, "array", channels, int("".join(filter(str.isdigit, str(source.dtype))) or 8)
    )


@overload
def info(source: Sources) -> list[Info]: ...
@overload
def info(source: Source) -> Info: ...
def info(source: Source | Sources) -> Info | list[Info]:
    """Reads only the header."""
    if isinstance(source, list | tuple):
        return [_info(index, one) for index, one in enumerate(source)]
    return _info(0, source)


@overload
def decode(
    source: Sources, order: Order = "rgb", auto_orient: bool = True, **options: Unpack[DecodeOptions]
) -> list[Image]: ...
@overload
def decode(
    source: Source, order: Order = "rgb", auto_orient: bool = True, **options: Unpack[DecodeOptions]
) -> Image: ...
def decode(
    source: Source | Sources, order: Order = "rgb", auto_orient: bool = True, **options: Unpack[DecodeOptions]
) -> Image | list[Image]:
    """Gives files 8 bits and this order of channels. An array is taken to be in that order already.

    With on_error="return", a bad file's BadImageError stands in its place.
    """
    _keywords.check_names(options, DecodeOptions.__annotations__)
    call = Call(source, {"order": order, "device": options.get("device")})
    raises = _keywords.one_of("on_error", options.get("on_error", "raise"), ("raise", "return")) == "raise"
    keeps_damaged = _keywords.one_of("damaged", options.get("damaged", "error"), ("error", "keep")) == "keep"
    decoding = _keywords.filled(call.decoding(), {"auto_orient": auto_orient, **options})
    results: list[Any] = []
    for index, result in enumerate(call.read(decoding, keeps_damaged)):
        if isinstance(result, BadImageError):
            if raises:
                raise result
            results.append(result)
            continue
        if _pillow.is_picture(call.sources[index]):
            (result,) = _core.convert([result], decoding.format)
        results.append(call.image_for(index, result))
    return results if call.is_list else results[0]


@overload
def encode(image: Sources, quality: int = 85, **options: Unpack[EncodeOptions]) -> list[bytes]: ...
@overload
def encode(image: Source, quality: int = 85, **options: Unpack[EncodeOptions]) -> bytes: ...
def encode(
    image: Source | Sources, quality: int = 85, **options: Unpack[EncodeOptions]
) -> bytes | list[bytes]:
    """JPEG files, by default with libjpeg-turbo's bytes. The keywords are cudajpegenc's properties."""
    call = Call(image, options, EncodeOptions)
    settings = _keywords.filled(_core.EncodeOptions(), {"quality": quality, **options})
    files, errors = _core.encode(call.whole_samples(), settings)
    if errors:
        raise ValueError(call.about(*min(errors.items())))
    return files if call.is_list else files[0]
