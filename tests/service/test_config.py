import dataclasses
import re
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.errors import LpedgeError
from lpedge.lane import APPROACHES, WHOLE_FRAME, LaneSettings
from lpedge.service.config import VisionSettings, WebSettings, load_config, make_config
from lpedge.service.document import EXAMPLE_PATH, ConfigError
from lpedge.service.schema import TABLES
from lpedge.store import Retention
from tests.service.box import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(example, id=f"{page.name}-{number}")
    for page in PAGES
    for number, example in enumerate(re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL))
]
PORT = '[[serial]]\nport = "/dev/serial0"\nprotocol = "lcus"\n'


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "lpedge.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(path)

    return load


def test_defaults_are_safe(load):
    config = load("[camera]")
    assert (config.lane.zone, config.lane.mode, config.lane.look_alikes) == (None, "list", False)
    assert (config.web.host, config.web.port, str(config.state_dir)) == ("127.0.0.1", 8080, "/var/lib/lpedge")


@pytest.mark.parametrize(
    ("source", "zone"),
    [("simulated", WHOLE_FRAME), ("clip.mp4", WHOLE_FRAME), ("/dev/video0", None), ("rtsp://192.0.2.1/a", None)],
)
def test_only_recordings_have_a_default_zone(load, source, zone):
    assert load(f'[camera]\nsource = "{source}"').lane.zone == zone


def test_values_reach_their_packages(load, tmp_path, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", "/run/credentials")
    config = load(
        'state_dir = "state"\n[camera]\nsource = "clips/a.mp4"\nwidth = 640.0\n'
        '[lane]\nzone = [[0, 0], [1, 0], [0.5, 1]]\napproach = "rear"\n'
        '[access]\nmode = "any"\ntimezone = "Europe/Berlin"\ndeadline = 1\n'
        '[vision]\nformats = ["uk", "@#@"]\nbudget = 50\n[retention]\nlisted_plate_days = 1\n'
        f'[web]\nlisten = "[::1]:80"\n{PORT}loop = "cts"\n'
        '[mqtt]\nurl = "mqtt://192.0.2.1"\nusername = "u"\npassword_file = "$CREDENTIALS_DIRECTORY/p"'
    )
    assert (config.state_dir, config.camera.source) == (tmp_path / "state", str(tmp_path / "clips/a.mp4"))
    assert type(config.camera.width) is int
    assert (config.lane.zone.corners[2], config.lane.approach) == ((0.5, 1), APPROACHES["rear"])
    assert (config.lane.mode, config.lane.loop, config.lane.timezone.key) == ("any", "evidence", "Europe/Berlin")
    assert config.vision == VisionSettings("cascade", 50, ("uk", "@#@"))
    assert (config.mqtt.password_file, config.keep_plates_s, config.web.host) == ("/run/credentials/p", 86400, "::1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"camera is missing: add \[camera\]"),
        ("[camrea]", "camrea is not a setting: did you mean camera"),
        ('[camera]\nsorce = "x"', r"\[camera\] sorce is not a setting: did you mean source"),
        ('[camera]\nSource = "x"', "did you mean source"),
        ('[camera]\nstate_dir = "/x"', "belongs at the top of the file"),
        ('[camera]\n[lane]\nmode = "any"', r"it belongs under \[access\]"),
        ('[camera]\nwidth = "640"', 'width = "640": write a whole number, without quotes'),
        ("[camera]\nwidth = true", "width = true: write a whole number"),
        ("[camera]\nfps = nan", "fps = NaN: write a number"),
        ("[camera]\nfps = 500", "fps is 500: it must be from 1 to 120"),
        ('[camera]\n[access]\nmode = "all"', 'mode = "all": use one of "list", "any", "report"'),
        ('[camera]\n[access]\nlook_alikes = "no"', 'look_alikes = "no": write true or false'),
        ('[camera]\n[access]\ntimezone = "berlin"', 'timezone = "berlin": use a name such as "Europe/Berlin"'),
        ("[camera]\n[access]\ndeadline = 2000", "deadline = 2000: use a value from 0.1 to 10"),
        ("[camera]\n[lane]\nzone = [[0, 0], [640, 0], [640, 480]]", r"zone = \[\[0, 0\].*not pixels"),
        ("[camera]\n[lane]\nzone = [0, 0, 1, 1]", "corners in fractions"),
        ('[camera]\n[lane]\nloop = "condition"', "no port reads a detector"),
        ("[camera]\n[vision]\nbudget = 0", "budget = 0: use a value from 1"),
        ('[camera]\n[vision]\nformats = ["england"]', r'formats = \["england"\]: .* preset'),
        ('[camera]\n[serial]\nport = "/dev/serial0"', r"double brackets: \[\[serial\]\]"),
        ('[camera]\n[[serial]]\nport = "/dev/serial0"', "protocol is missing"),
        (f"[camera]\n{PORT}{PORT}", "an earlier"),
        ('[camera]\n[web]\nlisten = "8080"', 'listen = "8080": write host:port'),
        ('[camera]\n[web]\nkey_file = "k"', "set both"),
        ("[camera]\nsource = picamera2", "source: .* line 2|source: .* end of document"),
        ("[camera]\nsource = “picamera2”\n", "source: .*line 2.*straight quotes"),
        ("[camera]\n[camera]\n", "once"),
        ("[camera]\n" + "#" * 200_000, "too large"),
        ("a = " + "[" * 20_000, "nested too deeply"),
        ("[camera]".encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_is_named_with_its_fix(load, text, message):
    with pytest.raises(ConfigError, match=f"lpedge.toml: .*({message})"):
        load(text)


def test_all_mistakes_are_named_at_once(load):
    with pytest.raises(ConfigError) as refusal:
        load('[camera]\nfsp = 1\nwidth = "wide"\n[access]\nmode = 1')
    assert len(str(refusal.value).splitlines()) == 3


@pytest.mark.parametrize(
    "text",
    [
        "[camera]\n[mqtt]\nurl = 'mqtt://192.0.2.1'\nusername = 'u'\npassword = 271828",
        "[camera]\n[mqtt]\nurl = 'mqtt://192.0.2.1'\npasword = '271828'",
        "[camera]\n[mqtt]\npassword = 271828x",
        "[camera]\n[mqtt]\nurl = 'mqt://u:271828@192.0.2.1'",
        "[camera]\n[[mqtt]]\npassword = '271828'",
        "mqtt = 'mqtt://u:271828@192.0.2.1'\n[camera]",
        "camera = 'rtsp://192.0.2.1/user=u&password=271828'",
        "[camera]\nsource = 'rstp://u:271828@192.0.2.1'",
        "[camera]\nsource = ['rtsp://u:271828@192.0.2.1']",
    ],
)
def test_no_refusal_shows_a_password(load, text):
    with pytest.raises(ConfigError) as refusal:
        load(text)
    assert "271828" not in str(refusal.value)


def test_file_saved_on_windows_means_the_same(load):
    text = EXAMPLE_PATH.read_text()
    assert repr(load(text.replace("\n", "\r\n").encode("utf-8-sig"))) == repr(load(text))


VALUES = st.recursive(
    st.one_of(st.booleans(), st.integers(), st.floats(), st.text(max_size=8), st.dates()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.sampled_from([(name, key) for name in TABLES for key in TABLES[name] if key != "timezone"]), VALUES)
def test_any_value_is_taken_or_refused_by_the_name_of_a_key(place, value):
    name, key = place
    required = {"serial": tomllib.loads(PORT)["serial"][0], "mqtt": {"url": "mqtt://192.0.2.1"}}
    table = required.get(name, {}) | {key: value}
    try:
        make_config({"camera": {}, name: [table] if name == "serial" else table})
    except LpedgeError as error:
        assert any(key in str(error) for key in TABLES[name])


def test_shipped_example_loads_as_it_is_and_with_every_setting_switched_on(load):
    assert load_config(EXAMPLE_PATH).lane.zone is None
    config = load(re.sub(r"(?m)^#(?=\S)", "", EXAMPLE_PATH.read_text()))
    assert config.lane.zone and config.serial and config.mqtt


@pytest.mark.parametrize("example", EXAMPLES)
def test_example_in_the_docs_loads(load, example):
    assert load(example if "camera" in tomllib.loads(example) else f"{example}\n[camera]\n").camera


def test_reference_lists_exactly_the_keys():
    sections = re.split(r"(?m)^## `\[+(\w+)\]+`$", (ROOT / "docs/configuration.md").read_text())
    first_cells = {
        name: re.findall(r"(?m)^\| (`.*?) \|", text) for name, text in zip(sections[1::2], sections[2::2], strict=True)
    }
    documented = {name: set(re.findall(r"`(\w+)`", " ".join(cells))) for name, cells in first_cells.items()}
    assert documented == {name: set(keys) for name, keys in TABLES.items()}


def test_every_setting_of_the_other_packages_has_a_key():
    def names(settings_class):
        return {field.name for field in dataclasses.fields(settings_class)}

    assert names(LaneSettings) - {"thresholds"} == TABLES["lane"].keys() | TABLES["access"].keys()
    for table, settings_class in (("retention", Retention), ("vision", VisionSettings), ("web", WebSettings)):
        assert names(settings_class) == TABLES[table].keys()


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (f"from lpedge.service.config import load_config; load_config({str(EXAMPLE_PATH)!r})", "cv2 numpy paho PIL"),
        ("import lpedge.cli.gate, lpedge.service.relay_off", "cv2 numpy paho voluptuous sqlite3"),
    ],
    ids=["configuration", "gate off"],
)
def test_quick_commands_import_nothing_heavy(code, unwanted):
    listing = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert not set(unwanted.split()) & set(listing.split())
