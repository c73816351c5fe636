"""Where the sources and the build under test are."""

import os
from pathlib import Path

TOP = Path(__file__).resolve().parents[3]
PROGRAMS = TOP / "tests/programs"
USUAL_BUILD = TOP if (TOP / "config.status").exists() else TOP / "build"
BUILD = Path(os.environ.get("DWSTUB_BUILD", USUAL_BUILD)).resolve()
TOOLS = Path(os.environ.get("DWSTUB_TEST_TOOLS", TOP / "build"))  # Fetched by ./bootstrap check.
