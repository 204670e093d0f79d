"""Users' text in a cell of a CSV file, which a spreadsheet must not run."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(cell: str) -> str:
    """Quote a cell that starts like a formula."""
    if cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell


def unquoted(cell: str) -> str:
    """The text that `as_text` was given."""
    if cell == as_text(cell[1:]):
        return cell[1:]
    return cell
