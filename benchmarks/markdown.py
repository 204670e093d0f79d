"""Printing a benchmark's results as Markdown."""

from collections.abc import Sequence

Row = Sequence[object]


def print_table(title: str, header: Row, rows: Sequence[Row]) -> None:
    """Print a table under a heading, or nothing if it has no rows."""
    if not rows:
        return
    print(f"### {title}\n")
    rule = ["---"] * len(header)
    for row in (header, rule, *rows):
        cells = " | ".join(str(cell) for cell in row)
        print(f"| {cells} |")
    print(flush=True)
