"""The plate list as a site manager's spreadsheet saves it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO, TextIO

from lpedge.errors import LpedgeError
from lpedge.plate_text import comparable, plain
from lpedge.store.dates import DateOrder, evident_order, parse_start
from lpedge.store.entries import FIELDS, KINDS, Entry
from lpedge.store.hours import parse_hours
from lpedge.store.plate_list import MOST_ENTRIES, Edit, PlateList
from lpedge.store.spreadsheet import guard, guard_plate, unguard

LARGEST_FILE = 32 * 2**20  # bytes
_MOST_PROBLEMS = 20
_HEADER_WITHIN = 30  # rows
_MOST_COLUMNS = 200
_HEADINGS = {
    "plate": r"((licen[sc]e|number|vehicle|car)?(plates?|reg|registration)(no|number|mark)?|vrm|vrn|kennzeichen)",
    "kind": r"(kind|list|action|access|rule|allow(or)?block)",
    "label": r"(label|name|owner|driver|description|comments?|notes?)",  # where there are several, the first here
    "valid_from": r"((valid)?from|starts?|begins?)(date)?",
    "valid_until": r"((valid)?(until|till|to)|ends?|expir(y|es|ation)(on)?)(date)?",
    "hours": r"((weekly|allowed)?hours|schedule|times)",
}
_LABELS = ("label", "name", "owner", "driver", "description")
_RULE_WORDS = {"no", "false", "revoked", "expired", "inactive", "suspended", "disabled", "cancelled"}
_RULE_HEADING = re.compile("block|black|banned|allow|deny|active|enabled|valid|expir")
_LIKE_A_PLATE = re.compile(r"(?=.*\d)[A-Z0-9]{1,12}")
_NUMBER = re.compile(r"\d+[.,]0+|\d([.,]\d+)?E[+-]\d+", re.IGNORECASE)

_Row = tuple[int, list[str]]  # its first line, and its cells


@dataclass(frozen=True, slots=True)
class Sheet:
    entries: list[Entry]
    fields: tuple[str, ...]  # those that it has a column for
    ignored: tuple[str, ...]  # the headings of its other columns


def read_csv(file: BinaryIO, *, date_order: DateOrder | None = None, ignore: Collection[str] = ()) -> Sheet:
    """Every row, or an error that names the line and the cause of each refusal. `ignore` names columns to skip."""
    table = _table(_text(file))
    rows = [row for row in table if not _is_comment(row)]
    if not rows:
        raise LpedgeError("the file is empty")
    header, body = _split(rows)
    skipped = {_squeezed(heading) for heading in ignore}
    columns = _columns(header, skipped)
    _refuse_hidden_rows(table, columns["plate"])
    width = 1 + max(index for index, heading in enumerate(header) if heading)
    others = {
        index: heading or f"column {index + 1}"
        for index, heading in enumerate(header[:width])
        if index not in columns.values() and (heading or any(any(cells[index : index + 1]) for _, cells in body))
    }
    for index, heading in others.items():
        if _squeezed(heading) not in skipped:
            _refuse_unread_rule(heading, index, body)
    entries = _entries(body, header[:width], columns, date_order or _date_order(body, columns))
    return Sheet(entries, tuple(columns), tuple(others.values()))


def import_csv(
    plates: PlateList,
    file: BinaryIO,
    name: str,
    *,
    origin: str,
    replace: bool = False,
    dry_run: bool = False,
    date_order: DateOrder | None = None,
    ignore: Collection[str] = (),
) -> tuple[Edit, tuple[str, ...]]:
    """All of the file's rows, or none. Returns what changed, and the headings of the columns left out."""
    try:
        sheet = read_csv(file, date_order=date_order, ignore=ignore)
        if replace and not sheet.entries:
            raise LpedgeError("it has no plates, so replacing the list with it would shut everyone out")
    except LpedgeError as error:
        raise LpedgeError(f"nothing was imported from {name}:\n{error}") from error
    edit = plates.add(sheet.entries, origin=f"{origin} import", fields=sheet.fields, replace=replace, dry_run=dry_run)
    return edit, sheet.ignored


def write_csv(entries: Iterable[Entry], file: TextIO) -> int:
    """Returns how many were written."""
    rows = [(guard_plate(plate), *map(guard, rest)) for plate, *rest in map(Entry.as_text, entries)]
    csv.writer(file).writerows([FIELDS, *rows])
    return len(rows)


def _text(file: BinaryIO) -> str:
    content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise LpedgeError(f"the file is larger than {LARGEST_FILE // 2**20} MB")
    advice = "in the spreadsheet, save it as 'CSV UTF-8'"
    if b"\0" in content:
        raise LpedgeError(f"the file is not UTF-8 text; {advice}")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise LpedgeError(f"line {line} is not UTF-8 text; {advice}") from None


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    """Without those that are empty or name the separator."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if len(cells) > _MOST_COLUMNS and any(cells[_MOST_COLUMNS:]):
                raise LpedgeError(f"line {line}: it has more than {_MOST_COLUMNS} columns")
            # An unclosed quote swallows the rows after it, blocks and all.
            if reader.line_num > line and any(
                delimiter in cell.partition("\n")[2] or cell[-1:] == "\n" for cell in cells
            ):
                raise LpedgeError(
                    f"line {line}: a cell runs on over the next lines; close its quote, or make it one line"
                )
            cells = [cell.strip() for cell in cells[:_MOST_COLUMNS]]
            if any(cells) and not cells[0].lower().startswith("sep="):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise LpedgeError(f"line {line}: {error}") from None


def _table(text: str) -> list[_Row]:
    def merit(delimiter: str) -> tuple[int, int]:
        lines = text[:65536].splitlines()[:_HEADER_WITHIN]
        rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in lines]
        known = [sum(map(bool, map(_field, cells))) for cells in rows if "plate" in map(_field, cells)]
        return max(known, default=0), sum(len(cells) > 1 for cells in rows)

    rows = list(islice(_rows(text, max(",;\t|", key=merit)), MOST_ENTRIES + _HEADER_WITHIN + 1))
    if len(rows) > MOST_ENTRIES + _HEADER_WITHIN:
        raise LpedgeError(f"the file has more than {MOST_ENTRIES:,} rows")
    return rows


def _is_comment(row: _Row) -> bool:
    return row[1][0].startswith("# ")


def _refuse_hidden_rows(table: list[_Row], plate_column: int) -> None:
    """Where the first column is not the plate's, "# 12" may be a flat, and its row a block."""
    for line, cells in filter(_is_comment, table) if plate_column else ():
        if any(_LIKE_A_PLATE.fullmatch(plain(cell)) for cell in cells[plate_column : plate_column + 1]):
            raise LpedgeError(f"line {line}: it starts like a comment but has a plate; remove the '#' or the row")


def _squeezed(heading: str) -> str:
    return re.sub(r"\(.*?\)|[\W_]", "", heading[:100].lower())


def _field(heading: str) -> str | None:
    squeezed = _squeezed(heading)
    return next((field for field, pattern in _HEADINGS.items() if re.fullmatch(pattern, squeezed)), None)


def _split(rows: list[_Row]) -> tuple[list[str], list[_Row]]:
    """The header, and the rows below it. Titles may stand above it, and one of those may be "Plates"."""
    headers = [index for index, (_, cells) in enumerate(rows[:_HEADER_WITHIN]) if "plate" in map(_field, cells)]
    if headers:
        index = max(headers, key=lambda index: sum(map(bool, map(_field, rows[index][1]))))
        if not any(rows[index][1] == cells for _, cells in rows[:index]):
            for line, cells in rows[:index]:
                if sum(map(bool, cells)) > 1 and re.fullmatch(r"(?=.*\d)[A-Z0-9]{5,8}", comparable(cells[0])):
                    raise LpedgeError(f"line {line}: a plate stands above the header; move the header to the top")
        return rows[index][1], rows[index + 1 :]
    # With no header, only a bare list is safe to read: plates, and perhaps their labels.
    line, first = rows[0]
    if re.search(r"\d", first[0]) and not any(any(cells[2:]) or _looks_like_rule(cells[1:2]) for _, cells in rows):
        return ["plate", "label"][: 1 + any(any(cells[1:]) for _, cells in rows)], rows
    raise LpedgeError(f"line {line}: no column is headed 'plate'. The first row should name them: {', '.join(FIELDS)}")


def _columns(header: list[str], skipped: set[str]) -> dict[str, int]:
    found: dict[str, list[int]] = {}
    for index, heading in enumerate(header):
        if (field := _field(heading)) and _squeezed(heading) not in skipped:
            found.setdefault(field, []).append(index)
    for field, indexes in found.items():
        if field == "label":
            indexes.sort(key=lambda index: (*_LABELS, _squeezed(header[index])).index(_squeezed(header[index])))
        elif len(indexes) > 1:
            first, second = (header[index] for index in indexes[:2])
            raise LpedgeError(f"the columns {first!r} and {second!r} both give the {field}; keep only one")
    if "plate" not in found:
        raise LpedgeError("the column of plates cannot be ignored")
    return {field: indexes[0] for field, indexes in found.items()}


def _looks_like_rule(cells: Iterable[str]) -> bool:
    for cell in filter(None, cells):
        if cell.lower() in _RULE_WORDS or cell.lower() in KINDS.keys() - {"white", "black"}:  # those are also colours
            return True
        if ":" in cell or not cell.isdecimal():
            for parse in (_are_hours, lambda text: parse_start(text, evident_order(text) or "dmy")):
                try:
                    if parse(cell):
                        return True
                except LpedgeError:
                    continue
    return False


def _are_hours(text: str) -> bool:
    """Part by part, so that hours which are ambiguous as a whole count too."""
    return any([parse_hours(part) for part in re.split("[;\n]", text[:1000])])  # noqa: C419  # every part must parse


def _refuse_unread_rule(heading: str, index: int, body: list[_Row]) -> None:
    """Skipping a column of expiry dates or of blocks would let people in."""
    cells = {cell for _, row in body for cell in row[index : index + 1] if cell}
    if cells and (_RULE_HEADING.search(heading.lower()) or _looks_like_rule(cells)):
        raise LpedgeError(
            f"the column {heading!r} seems to say who may enter or when, but is not one of {', '.join(FIELDS)}. "
            f"Rename it, or have the import ignore it (--ignore-column {heading!r})"
        )


def _date_order(body: list[_Row], columns: dict[str, int]) -> DateOrder | None:
    indexes = [columns[field] for field in ("valid_from", "valid_until") if field in columns]
    dates = {cell for _, cells in body for index in indexes for cell in cells[index : index + 1]}
    orders = set(map(evident_order, dates)) - {None}
    return orders.pop() if len(orders) == 1 else None


def _entries(body: list[_Row], header: list[str], columns: dict[str, int], order: DateOrder | None) -> list[Entry]:
    entries: dict[tuple[str, str], tuple[int, Entry]] = {}
    problems: list[str] = []
    for line, cells in body:
        if cells[: len(header)] == header:  # repeated where two sheets were joined
            continue
        try:
            entry = _entry(cells, len(header), columns, order)
            first_line, first = entries.setdefault((comparable(entry.plate), entry.kind), (line, entry))
            if first is not entry and first.as_text()[1:] != entry.as_text()[1:]:
                raise LpedgeError(f"{entry.plate} is also on line {first_line}, with other details; keep one of them")
        except LpedgeError as error:
            problems.append(f"line {line}: {error}")
            if len(problems) == _MOST_PROBLEMS:
                problems.append("and perhaps more")
                break
    if problems:
        raise LpedgeError("\n".join(problems))
    return [entry for _, entry in entries.values()]


def _entry(cells: list[str], width: int, columns: dict[str, int], order: DateOrder | None) -> Entry:
    if any(cells[width:]):
        raise LpedgeError("it has more cells than the header; put quotes around text that holds the separator")
    texts = {field: cells[index] if index < len(cells) else "" for field, index in columns.items()}
    plate = texts["plate"]
    if _NUMBER.fullmatch(plate):
        raise LpedgeError(f"the spreadsheet made the plate into the number {plate!r}; format that column as text")
    texts["plate"] = plate[2:-1] if plate.startswith('="') and plate.endswith('"') else plate.removeprefix("'")
    if "'" in texts.get("label", ""):
        texts["label"] = unguard(texts["label"])
    return Entry.parse(**texts, date_order=order)
