#!/usr/bin/env python3
"""Prints translation units that hold each C++ file once, and writes their commands for clang-tidy.

list-units.py OUTPUT_FOLDER BUILD_FOLDER... <SOURCES
"""

import json
import re
import sys
from pathlib import Path


def sources_in(unit: Path) -> set[Path]:
    """A unity file and an emulated CUDA file only include their sources."""
    included = re.findall(r'^#include ?["<](.*\.(?:cpp|cu))[">]', unit.read_text(), re.M)
    return {(unit.parent / name).resolve() for name in included} or {unit}


def main() -> None:
    output, *builds = map(Path, sys.argv[1:])
    unread = {
        path.resolve() for path in (*map(Path, sys.stdin.read().split()), *Path("kernels").rglob("*.cu"))
    }
    commands = []
    for build in builds:
        for command in json.loads((build / "compile_commands.json").read_text()):
            unit = Path(command["directory"], command["file"]).resolve()
            if unit.suffix == ".cpp" and unit.exists() and (own := sources_in(unit) & unread):
                unread -= own
                commands.append(command)
                print(unit)
    output.mkdir(exist_ok=True)
    (output / "compile_commands.json").write_text(json.dumps(commands))
    for source in sorted(unread):  # clang-tidy borrows a neighbour's command for these
        if source.suffix == ".cpp":
            print(source)


if __name__ == "__main__":
    main()
