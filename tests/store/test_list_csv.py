import csv
import io
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.errors import LpedgeError
from lpedge.store import Entry
from lpedge.store.dates import parse_end, parse_start
from lpedge.store.hours import format_hours, parse_hours
from lpedge.store.list_csv import LARGEST_FILE, read_csv, write_csv

EXPECTED = [
    Entry.parse("AB12CDE", label="Müller, Flat 3", valid_until="2027-03-04"),
    Entry.parse("X9", valid_until="2027-03-25"),
]


def read(text, **options):
    return read_csv(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


@pytest.mark.parametrize(
    "text",
    [
        'plate,label,valid_until\nAB12CDE,"Müller, Flat 3",2027-03-04\nX9,,2027-03-25',
        "\ufeffNumber Plate;Name;Expiry date\r\nab12 cde;Müller, Flat 3;04.03.2027\r\n;;\r\nX-9;;25.03.2027\r\n",
        "sep=;\nPlates\nMarch;;\n\n;Valid until;Reg. No.;Owner;\n;4/3/27;AB12CDE; Müller, Flat 3 ;\n;25/3/27;X9\n",
        "plate\tlabel\tuntil\rAB12CDE\tMüller, Flat 3\t3/4/2027\rX9\t\t3/25/2027\rX9\t\tMar 25, 2027",
        'plate,notes,name,colour,to\nAB12CDE,x,"Müller,\nFlat 3",black,4 March 2027\nX9,,,white,25-Mar-27\n',
    ],
)
def test_a_list_as_spreadsheets_save_it(text):
    assert read(text).entries == EXPECTED


def test_a_bare_list_needs_no_header():
    assert read("AB12CDE\nX9\n").entries == [Entry("AB12CDE"), Entry("X9")]
    assert read("AB12CDE,Flat 3\nX9\n").entries == [Entry("AB12CDE", label="Flat 3"), Entry("X9")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("Cars\nAB12CDE", "line 1: no column is headed 'plate'"),
        ("AB12CDE,block", "no column is headed"),
        ("plate\nA1\n\nA*2\nЖ3", r"line 4: .*'\*'.*\nline 5: .*'Ж'"),
        ("plate,label\n,Nobody", "line 2: the plate is empty"),
        ("plate,kind\nA1,maybe", "line 2: the kind 'maybe'"),
        ("plate,until\nA1,01/02/2027", "line 2: .*day or the month first"),
        ("plate,until\nA1,01/02/2027\nA2,13/02/2027\nA3,02/13/2027", "line 2: .*day or the month first"),
        ("plate,until\nA1,2027-02-30", "does not exist"),
        ("plate,until\nA1,46400", "not a date"),
        ("plate,until\nA1,2027-02-03 00:00:00", "before or after that day"),
        ("plate,from,until\nA1,2027-02-03,2027-02-01", "before it starts"),
        ("plate,hours\nA1,9-5", "afternoon"),
        ("plate\n1.23E+05", "format that column as text"),
        ("plate\n12345.0", "format that column as text"),
        ("plate,until\nA1,\nA1,2027-01-01", "line 3: A1 is also on line 2"),
        ("plate,label\nA1,Smith, John", "line 2: .*more cells"),
        ('plate,label,kind\nA1,"Smith,allow\nA2,Thief,block\n', "line 2: .*close its quote"),
        ("plate,reg\nA1,A2", "both give the plate"),
        ("plate,Last day\nA1,2027-01-01", "'Last day' seems to say"),
        ("plate,Status\nA1,blocked", "'Status' seems to say"),
        ("plate,Blocked\nA1,x", "'Blocked' seems to say"),
        ("plate,When\nA1,Mon-Fri; 8-18", "'When' seems to say"),
        ("plate,,label\nA1,blocked,x", "'column 2' seems to say"),
        (",plate\n2020-01-01,A1", "'column 1' seems to say"),
        ("name,plate,kind\n# 12,AB12CDE,block", "line 2: .*comment"),
        ("plate,label\nA1,x\nA2,Müller".encode("cp1252"), "line 3 is not UTF-8"),
        ("plate\nA1".encode("utf-16"), "CSV UTF-8"),
        pytest.param(b"A" * (LARGEST_FILE + 1), "larger than", id="too large"),
        pytest.param("plate\n" + "A" * 200_000, "line 2", id="a huge cell"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(text, cause):
    with pytest.raises(LpedgeError, match=cause):
        read(text)


def test_ambiguities_can_be_settled_by_options():
    sheet = read("plate,until,Born\nA1,01/02/2027,1980-01-01", date_order="mdy", ignore=["born"])
    assert (sheet.entries[0].valid_until, sheet.fields, sheet.ignored) == (
        datetime(2027, 1, 3),
        ("plate", "valid_until"),
        ("Born",),
    )


def test_a_column_without_a_heading_is_named_by_its_number():
    assert read(",plate,,\n0,A1,,").ignored == ("column 1",)
    assert read("plate,,label\nA1,blocked,x", ignore=["column 2"]).entries == [Entry("A1", label="x")]


def test_comments_are_skipped():
    assert read("# Residents, 2027\nplate,label\n# A2,Moved out\nA1,x").entries == [Entry("A1", label="x")]
    assert read("name,plate\n# North side, by flat\nx,A1").entries == [Entry("A1", label="x")]


def test_dates():
    assert parse_start("2027-03-25T08:30") == parse_start("3/25/2027 8:30 AM") == datetime(2027, 3, 25, 8, 30)
    assert parse_end("25 March 2027, 6:00 pm") == datetime(2027, 3, 25, 18)
    assert parse_end("9999-12-31") is parse_end("never") is None


@pytest.mark.parametrize(
    ("typed", "tidy"),
    [
        ("monday to friday 8am – 6:30pm", "Mon-Fri 08:00-18:30"),
        ("weekends", "Sat-Sun 00:00-24:00"),
        ("22:00-06:00", "Mon-Sun 22:00-06:00"),
        ("Fri-Mon 7-19", "Mon,Fri-Sun 07:00-19:00"),
        ("Mon, Wed 08:00-12:00, 14:00-00:00, Sun", "Mon,Wed 08:00-12:00; Mon,Wed 14:00-24:00; Sun 00:00-24:00"),
        ("always", ""),
    ],
)
def test_hours(typed, tidy):
    assert format_hours(parse_hours(typed)) == tidy


@pytest.mark.parametrize(
    "typed", ["Mon 25:00-26:00", "Moon", "Mon 8", "08:00-08:00", "8-18 Mon", ";", "8-6pm", "9:00-5:00"]
)
def test_hours_that_are_unclear_are_refused(typed):
    with pytest.raises(LpedgeError, match="Write them like"):
        parse_hours(typed)


@pytest.mark.parametrize("typed", ["Mon-Fri; 08:00-18:00", "Mon-Fri\n08:00-18:00", "08:00-18:00; weekdays"])
def test_days_parted_from_their_times_do_not_become_whole_days_and_every_day(typed):
    with pytest.raises(LpedgeError, match="days apart from times"):
        parse_hours(typed)


def exported(entries):
    write_csv(entries, file := io.StringIO())
    return file.getvalue()


def test_an_export_holds_no_formula_and_no_plate_that_turns_into_a_number():
    text = exported(
        [Entry("007", label="=cmd|' /c calc'!A0"), Entry("12E3", label="x;@SUM(1)"), Entry("MAR5", label="-1")]
    )
    assert [row[0] for row in csv.reader(io.StringIO(text))][1:] == ["'007", "'12E3", "'MAR5"]
    for delimiter in ",;":
        assert not any(
            cell[:1] in tuple("=+-@") for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row
        )


moments = st.none() | st.datetimes(datetime(2000, 1, 2), datetime(2100, 1, 1)).map(lambda m: m.replace(microsecond=0))
spans = st.tuples(st.integers(0, 7 * 1440 - 1), st.integers(1, 1439)).map(lambda span: (span[0], sum(span)))
entries = st.builds(
    lambda plate, kind, label, start, end, hours: Entry(
        plate, kind, label, start, None if start and end and end <= start else end, tuple(sorted(hours))
    ),
    st.from_regex(r"[A-Z0-9]{1,12}", fullmatch=True) | st.just("PLATE"),
    st.sampled_from(["allow", "block"]),
    st.text(max_size=20) | st.text("'=+-@;,\" \t\nx#", max_size=8),
    moments,
    moments,
    st.sets(spans, max_size=4),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(entries, max_size=3, unique_by=lambda entry: entry.plate.replace("O", "0")))
def test_an_export_imports_back_unchanged(originals):
    assert read(exported(originals)).entries == originals
