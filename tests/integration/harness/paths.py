"""Where the sources and the build under test are."""

import os
from pathlib import Path

TOP = Path(__file__).resolve().parents[3]
PROGRAMS = TOP / "tests/programs"
BUILD = Path(os.environ.get("DWSTUB_BUILD", TOP / "build")).resolve()
