"""An assessment as a page of Markdown and as a CSV table."""

import csv
import io
import re
from collections.abc import Sequence

from segment.base.spreadsheets import as_text

_MARKUP = re.compile(r"[\\`*_\[\]<>|#&~$]")


def markdown_page(statement: str, tables: dict[str, list[list[str]]]) -> str:
    """A paragraph, and tables under their titles. The first row of each holds its headings."""
    lines = ["# Accuracy", "", _escaped(statement)]
    for title, (headings, *rows) in tables.items():
        rule = "|---|" + "--:|" * (len(headings) - 1)
        lines += ["", f"## {title}", "", _table_line(headings), rule, *map(_table_line, rows)]
    return "\n".join(lines) + "\n"


def csv_table(rows: Sequence[Sequence[object]]) -> str:
    """Rows of names and numbers, in which no name can be run as a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in rows:
        writer.writerow([as_text(cell) if isinstance(cell, str) else cell for cell in row])
    return text.getvalue()


def _table_line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    """Text that stays text in Markdown, whatever a user has called a class."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
