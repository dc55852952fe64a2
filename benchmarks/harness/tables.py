"""Tables as lists of rows of text, and their places in the manual.

A page holds a table between `<!-- figures: NAME -->` and `<!-- /figures -->`.
"""

import re

from benchmarks.harness.bench import ROOT
from facefit.io.atomic import replacing

PAGES = (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
_PLACE = re.compile(r"^<!-- figures: (\S+) -->\n((?:\|.*\n|\n)*)<!-- /figures -->$", re.MULTILINE)


def markdown(rows):
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def read_tables(pages=PAGES):
    """The rows that stand in the pages, by their tables' names."""
    tables = {}
    for page in pages:
        for name, text in _PLACE.findall(page.read_text(encoding="utf-8")):
            rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.strip().splitlines()]
            tables[name] = rows[:1] + rows[2:]
    return tables


def write_table(name, rows, pages=PAGES):
    """Put a table in its place, and say whether it has one."""
    for page in pages:
        text = page.read_text(encoding="utf-8")
        for place in _PLACE.finditer(text):
            if place[1] == name:
                # Without the blank lines, some renderers take a marker for a row.
                text = f"{text[: place.start(2)]}\n{markdown(rows)}\n\n{text[place.end(2) :]}"
                with replacing(page) as draft:
                    draft.write_text(text, encoding="utf-8")
                return True
    return False
