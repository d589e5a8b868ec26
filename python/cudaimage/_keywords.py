"""From the values that people write to those that the library takes."""

import enum
import operator
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

_Choice = TypeVar("_Choice", bound=enum.Enum)
_Options = TypeVar("_Options")

Color = int | Sequence[int]
Size = int | Sequence[int]


def check_names(keywords: Mapping[str, object], known: Collection[str]) -> None:
    if unknown := keywords.keys() - known:
        raise TypeError(f"{min(unknown)} is none of the keywords {', '.join(known)}")


def one_of(keyword: str, value: object, names: Collection[str]) -> str:
    """Also takes such as torch.float16, np.float16 and InterpolationMode.BICUBIC."""
    name = value.name if isinstance(value, enum.Enum) else str(getattr(value, "__name__", value))
    if (name := name.rpartition(".")[2].lower()) not in names:
        raise ValueError(f"{keyword}={value!r} is none of {', '.join(names)}")
    return name


def choice(kind: type[_Choice], keyword: str, value: object) -> _Choice:
    return kind[one_of(keyword, value, kind.__members__)]


def whole(keyword: str, value: Any, least: int = 0, most: int = 2**31 - 1) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{keyword}={value!r} is no whole number")
    if not least <= operator.index(value) <= most:
        raise ValueError(f"{keyword}={value} is not from {least} to {most}")
    return int(value)


def sides(keyword: str, size: Size) -> tuple[int, int]:
    both = size if isinstance(size, tuple) else np.ravel(size)
    if len(both) not in (1, 2):
        raise ValueError(f"{keyword}={size!r} is neither one side nor width and height")
    return whole(keyword, both[0]), whole(keyword, both[-1])


def argb(keyword: str, color: Color) -> int:
    parts = np.ravel(color).tolist()
    if len(parts) not in (1, 3) or not all(isinstance(part, int) for part in parts):
        raise ValueError(f"{keyword}={color!r} is neither 0xAARRGGBB nor (red, green, blue) in whole numbers")
    if len(parts) == 1:
        return whole(keyword, parts[0], most=2**32 - 1)
    return int.from_bytes([255, *(whole(keyword, part, most=255) for part in parts)], "big")


def filled(options: _Options, keywords: Mapping[str, Any]) -> _Options:
    """Sets those members of one of the library's structures that `keywords` names."""
    for name, value in keywords.items():
        if (default := getattr(options, name, NotImplemented)) is NotImplemented:
            continue
        if isinstance(default, enum.Enum):
            value = choice(type(default), name, value)
        elif isinstance(default, bool):
            value = bool(value)
        elif name in ("color", "bar_color", "background"):
            value = argb(name, value)
        try:
            setattr(options, name, value)
        except TypeError:
            raise ValueError(f"{name}={value!r} is out of range, or not the right kind of number") from None
    return options
