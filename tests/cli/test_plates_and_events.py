import csv
import json

import pytest
from click.testing import CliRunner

from lpedge.cli import main
from tests.store.support import Box, event, noise, on_disk


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "lpedge.toml"
    path.write_text(
        f'state_dir = "{tmp_path}/state"\n[camera]\nsource = "simulated"\n[access]\ntimezone = "Asia/Tokyo"\n'
    )
    return str(path)


@pytest.fixture
def run(config):
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [*map(str, arguments), "--config", config], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def history(tmp_path):
    with Box(tmp_path / "state") as writer:
        writer.note("start", "lpedge")
        writer.event(event(0), noise())  # 21:00 on 4 January in Tokyo
        writer.event(event(14400, "KL55MNP", entry="KL55MNP", label="=1+1", decision="granted", reason="listed"))
        writer.output("e14400", "relay", "sent")


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_add_list_and_remove(run):
    run("plates", "add", "ab12 cde", "--label", "Flat 3", "--until", "2099-03-25", "--hours", "weekdays 7-19")
    run("plates", "add", "XY98ZTU", "--block")
    allowed, blocked = lines(run("plates", "list", "--json"))
    assert list(allowed.values()) == ["AB12CDE", "allow", "Flat 3", None, "2099-03-25", "Mon-Fri 07:00-19:00"]
    assert (blocked["plate"], blocked["kind"]) == ("XY98ZTU", "block")
    assert "a block wins" in run("plates", "add", "XY98ZTU")
    assert "Was: AB12CDE" in run("plates", "add", "AB12CDE")
    run("plates", "remove", "xy98-ztu")
    assert run("plates", "list").split() == ["AB12CDE", "allow"]
    assert "not on the list" in run("plates", "remove", "XY98ZTU", status=1)
    assert all(change["origin"].startswith("cli:") for change in lines(run("plates", "changes", "--json")))


def test_a_plate_typed_without_quotes_is_not_taken_for_two(run):
    assert "quotes" in run("plates", "add", "AB12", "CDE", status=1)
    assert run("plates", "list", "--json") == ""


def test_config_may_stand_before_the_subcommand(config):
    for arguments in (["plates", "--config", config, "add", "A1"], ["events", f"--config={config}", "erase", "A1"]):
        assert CliRunner().invoke(main, arguments).exit_code == 0


def test_import_is_all_or_nothing_and_an_export_comes_back_unchanged(run, tmp_path):
    sheet = tmp_path / "résidents.csv"
    sheet.write_text("Plate;Name\n007;=Bond\nB*2;x\n")
    assert "line 3" in run("plates", "import", sheet, status=1)
    sheet.write_text("Plate;Name\n007;=Bond\nB2;Zoë\n")
    assert "2 added" in run("plates", "import", sheet, "--dry-run")
    assert run("plates", "list", "--json") == ""
    run("plates", "import", sheet)
    run("plates", "export", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").stat().st_mode & 0o007 == 0
    run("plates", "add", "C3")
    assert "0 updated, 2 unchanged, 1 removed" in run("plates", "import", "--replace", tmp_path / "out.csv")
    sheet.write_text("plate\n")
    assert "shut everyone out" in run("plates", "import", "--replace", sheet, status=1)
    assert "cannot write" in run("plates", "export", tmp_path / "nowhere" / "out.csv", status=1)


def test_events_before_the_first_run(run):
    assert run("events", "--json") == ""
    assert "No events" in run("events")


@pytest.mark.parametrize(
    ("filters", "plates"),
    [
        ((), [None, "AB12CDE", "KL55MNP"]),
        (("--plate", "ab12-cde"), ["AB12CDE"]),
        (("--decision", "granted"), ["KL55MNP"]),
        (("--since", "2027-01-05"), ["KL55MNP"]),
        (("--since", "2027-01-04T13:00:00+00:00"), ["KL55MNP"]),
        (("--until", "2027-01-04", "--kind", "passage"), ["AB12CDE"]),
        (("--since", "99999d", "--limit", "1"), ["KL55MNP"]),
    ],
)
def test_events_are_filtered_in_the_sites_time(run, history, filters, plates):
    assert [line["plate"] for line in lines(run("events", "--json", *filters))] == plates


def test_events_as_text_and_as_csv(run, history, tmp_path):
    last = " ".join(run("events").splitlines()[-1].split())
    assert last == "2027-01-05 01:00:00 granted KL55MNP listed =1+1 [relay sent]"
    run("events", "export", tmp_path / "out.csv", "--decision", "granted")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (row["time"], row["label"], row["outputs"]) == ("2027-01-05 01:00:00+09:00", "'=1+1", "relay sent")
    assert "not a date" in run("events", "--since", "soon", status=1)


def test_a_snapshot_can_be_saved_until_its_plate_is_erased(run, config, history, tmp_path):
    run("plates", "add", "AB12CDE")
    run("plates", "remove", "AB12CDE")
    run("events", "snapshot", "p0", tmp_path / "car.jpg")
    assert (tmp_path / "car.jpg").read_bytes() == noise().jpeg()
    assert (tmp_path / "car.jpg").stat().st_mode & 0o007 == 0
    piped = CliRunner().invoke(main, ["events", "snapshot", "p0", "-", "--config", config])
    assert piped.stdout_bytes == noise().jpeg()
    assert "1 event " in run("events", "erase", "ab12cde")
    assert b"AB12CDE" not in on_disk(tmp_path / "state")
    assert "no snapshot" in run("events", "snapshot", "p0", tmp_path / "car.jpg", status=1)
