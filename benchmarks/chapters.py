"""How long each chapter takes to pass nbval in a fresh kernel. Run it on an idle machine."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.common import ROOT, Row, seconds, write_table


def rows() -> Iterator[Row]:
    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        command = [sys.executable, "-m", "pytest", "-q", str(path)]
        time = seconds(partial(subprocess.run, command, cwd=ROOT, check=True))
        yield {"chapter": path.stem, "time (s)": round(time)}


if __name__ == "__main__":
    write_table("chapters", rows())
