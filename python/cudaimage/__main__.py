"""The command `cudaimage`."""

import argparse
import signal
import sys
from collections.abc import Callable

from . import __version__, _core, _thumbnails


def _within(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not from {least} to {most}")
        return int(text)

    return number


def _add_thumbnail_options(parser: argparse.ArgumentParser) -> None:
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    add("source", help="a folder of photos, with any folders in it")
    add("destination", help="gets a folder for each size")
    add("--size", type=_within(1, 16384), action="append", help="the longest side; may be repeated (256)")
    add("--quality", type=_within(0, 100), help="on libjpeg's scale (85)")
    add("--tune", choices=["perceptual", "libjpeg"], help="(perceptual)")
    add("--progressive", action=switch, help="(yes)")
    add("--subsampling", choices=["auto", "420", "422", "444"], help="(auto: 420, and none for grey)")
    add(
        "--metadata",
        choices=["rights", "picture", "none", "all"],
        help="only `all` has the position (rights)",
    )
    add("--method", choices=[*_core.Method.__members__], help="how to scale (lanczos)")
    add("--auto-orient", action=switch, help="turn photos upright (yes)")
    add("--to-srgb", action=switch, help="convert colours to sRGB (yes)")
    add("--denoise", action="store_true", help="remove noise before scaling")
    add(
        "--keep-damaged", dest="keeps_damaged", action="store_true", help="use what is left of a damaged JPEG"
    )
    add("--max-pixels", type=_within(1, 2**32), help="refuse larger photos (268435456)")
    add("--force", action="store_true", help="also make those that are up to date, as after changing options")
    add("--device", help="cpu, cuda or cuda:N (the GPU, if there is one)")
    add("--threads", type=_within(1, 256), help="(one for each core)")


def main() -> int:
    parser = argparse.ArgumentParser(prog="cudaimage")
    parser.add_argument("--version", action="version", version=__version__)
    about = "Makes small JPEG files of all the photos in a folder."
    commands = parser.add_subparsers(dest="command", required=True)
    thumbnails = commands.add_parser("thumbnails", help=about, description=about)
    _add_thumbnail_options(thumbnails)
    options = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _thumbnails.run(options)
    except (ValueError, RuntimeError) as error:
        thumbnails.exit(2, f"cudaimage: {error}\n")
    except KeyboardInterrupt:
        thumbnails.exit(128 + signal.SIGINT, "\nStopped. The same command goes on from here.\n")


if __name__ == "__main__":
    sys.exit(main())
