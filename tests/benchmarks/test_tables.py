"""The manual's tables are rewritten in place, and each belongs to a section."""

from benchmarks.harness.tables import PAGES, read_tables, write_table
from benchmarks.sections import SECTIONS

PAGE = """Before.

<!-- figures: a -->
<!-- /figures -->

| Not | a figure |
|---|---|

<!-- figures: a/b -->

| Old |
|---|
| 1 |

<!-- /figures -->
After, in µs.
"""


def test_a_table_replaces_only_its_own(tmp_path):
    page, rows = tmp_path / "page.md", [["", "`x`"], ["45°", r"\1 (2×)"]]
    page.write_text(PAGE, encoding="utf-8")
    assert write_table("a", rows, [page])
    assert read_tables([page]) == {"a": rows, "a/b": [["Old"], ["1"]]}
    written = page.read_text(encoding="utf-8")
    assert written.replace("\n|  | `x` |\n|---|---|\n| 45° | \\1 (2×) |\n\n", "") == PAGE
    assert write_table("a", rows, [page])
    assert not write_table("c", rows, [page])
    assert page.read_text(encoding="utf-8") == written


def test_each_marker_in_the_manual_is_closed_stands_once_and_names_a_section():
    names = read_tables()
    assert len(names) == sum(page.read_text(encoding="utf-8").count("<!-- figures: ") for page in PAGES)
    assert {name.split("/")[0] for name in names} <= set(SECTIONS)
