"""Imports point down the table in docs/contributing.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_no_part_imports_from_above_it():
    table = (ROOT / "docs/contributing.md").read_text("utf-8").split("| Parts of `irkit`")[1]
    rows = [row.split("|")[1] for row in table.split("\n\n")[0].splitlines()[2:]]
    depth = {name: i for i, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}
    upward = []
    for path in ROOT.glob("irkit/**/*.py"):
        part, source = path.relative_to(ROOT).parts[1].removesuffix(".py"), path.read_text("utf-8")
        lists = re.findall(r"from irkit import ([\w, ]+)", source)
        imported = re.findall(r"from irkit\.(\w+)", source) + re.findall(r"\w+", " ".join(lists))
        if not part.startswith("__"):
            upward += [(part, name) for name in imported if depth.get(name, 99) < depth[part]]
    assert upward == []
