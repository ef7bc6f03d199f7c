"""Cells that stay text in a spreadsheet, and come back from one unchanged."""

import re

# A spreadsheet set to semicolons starts a new cell at each one, whatever the quotes say.
_FORMULA = re.compile(r"(^|;[ \"]*)(?=['=+\-@])")
_GUARDED_FORMULA = re.compile(r"(^|;[ \"]*)'(?=['=+\-@])")
_MONTH = "(JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEPT?|OCT|NOV|DEC)"
_NUMBER_OR_DATE = re.compile(rf"0\d+|\d{{12}}|\d+E\d+|\d*{_MONTH}\d+|\d+{_MONTH}")


def guard(text: str) -> str:
    """Puts an apostrophe before what would be taken for a formula."""
    return _FORMULA.sub(r"\1'", text)


def unguard(cell: str) -> str:
    return _GUARDED_FORMULA.sub(r"\1", cell)


def guard_plate(plate: str) -> str:
    """Puts an apostrophe before a plate that would be turned into a number or a date, such as 007, 12E3 or MAR5."""
    return f"'{plate}" if _NUMBER_OR_DATE.fullmatch(plate) else plate
