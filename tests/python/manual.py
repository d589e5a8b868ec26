"""Finds the manual's code blocks and commands."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = ["README.md", "CONTRIBUTING.md", "examples/README.md"]
PAGES += [f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md"))]

FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
INDENTED = re.compile(r"(?<=\n\n)(?: {4}.*\n)+")
# Code within a sentence is a command if it names a script, or gives arguments to a program.
PROGRAMS = r"gst-[\w-]+-1\.0|camera-server|cudaimage|pip|python3?|sudo|apt|meson|ninja|dpkg-\w+|systemctl"
PROGRAMS += r"|systemd-\w+|helm|kubectl|podman|docker|curl|ffmpeg|promtool|torchrun"
PROGRAMS += r"|(build|benchmarks|examples|tuning)/\S+"
COMMAND = re.compile(rf"(scripts|\.ci)/|({PROGRAMS}) ")


@dataclass(frozen=True)
class Code:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def commands_of(script):
    """Yields each command after the offset of its first line. A loop is one command."""
    for match in re.finditer(r"^ *(while (?s:.*?)^done|(?:.*\\\n)+.*|\S.*)", script, re.MULTILINE):
        yield script.count("\n", 0, match.start()), re.sub(r" *\\\n *", " ", re.sub(r" +# .*", "", match[1]))


def code_of(page, text):
    """Yields each block, or for the shell each command."""

    def line_of(position):
        return text.count("\n", 0, position) + 1

    blocks = [(match.start(2), match[1], match[2]) for match in FENCED.finditer(text)]
    prose = FENCED.sub(lambda match: re.sub(".", "-", match[0]), text)
    blocks += [(match.start(), "sh", match[0]) for match in INDENTED.finditer(prose)]
    spans = re.finditer("`([^`]+)`", prose)
    blocks += [(span.start(), "sh", " ".join(span[1].split())) for span in spans if COMMAND.match(span[1])]
    for position, language, body in sorted(blocks):
        for offset, part in commands_of(body) if language == "sh" else [(0, body)]:
            yield Code(page, line_of(position) + offset, language, part)


def all_code():
    return [code for page in PAGES for code in code_of(page, (ROOT / page).read_text())]


def find(language, pattern=""):
    """The texts in this language that have the pattern. There is at least one."""
    found = [code.text for code in all_code() if code.language == language and re.search(pattern, code.text)]
    assert found, f"the manual has no {language} code with {pattern!r}"
    return found
