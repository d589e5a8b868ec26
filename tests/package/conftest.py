"""These tests are for the installed package. They share their oracles with those of the plugin."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "python"))
