"""Real Chromium and the real `lpedge web`, before the real service and recognizer on the simulated lane.

With LPEDGE_SCREENSHOTS naming a folder, each step leaves a picture there.
"""

import contextlib
import os
import re
import time
from dataclasses import replace

import pytest

from lpedge.camera.simulated import STOP_LINE, SimulatedLane, arrives, parked
from lpedge.service.config import load_config
from lpedge.service.rehearsal import running
from lpedge.service.service import Service
from lpedge.store import Entry
from tests.service.puppet import PuppetTime
from tests.web.support import PASSWORD, free_port, serving

expect = pytest.importorskip("playwright.sync_api", reason="Playwright, of the dev extra, is not installed").expect

DEVICES = {
    "phone": {
        "viewport": {"width": 390, "height": 780},
        "device_scale_factor": 1.5,
        "is_mobile": True,
        "has_touch": True,
        "color_scheme": "dark",
    },
    "desk": {"viewport": {"width": 1280, "height": 780}, "color_scheme": "light"},
}
ZONE = [(0.3, 0.4), (0.9, 0.4), (0.94, 0.9), (0.3, 0.9)]
MARKUP = "<img src=x onerror=alert(1)>"


class Person:
    """Uses a finger on the phone and the mouse at the desk."""

    def __init__(self, page, device):
        self.page, self.device = page, device

    def press(self, name, role="button"):
        target = self.page.get_by_role(role, name=name, exact=True).first
        target.tap() if self.device == "phone" else target.click()

    def sign_in(self, address):
        self.page.goto(address)
        self.page.get_by_label("Password").fill(PASSWORD)
        self.press("Sign in")
        expect(self.page.locator("#gate")).to_be_visible()

    def trace(self, *points):
        """Down at the first point of the picture, and up at the last."""
        stage = self.page.locator("#overlay").bounding_box()
        first, *rest = (
            {"x": stage["x"] + x * stage["width"], "y": stage["y"] + y * stage["height"]} for x, y in points
        )
        if self.device == "phone":
            screen = self.page.context.new_cdp_session(self.page)
            for kind, touches in (("Start", [first]), *(("Move", [point]) for point in rest), ("End", [])):
                screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})
            return
        self.page.mouse.move(**first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(**point)
        self.page.mouse.up()

    def shoot(self, step):
        """Also the moment to check that nothing sticks out sideways."""
        assert self.page.evaluate("document.documentElement.scrollWidth") <= DEVICES[self.device]["viewport"]["width"]
        if folder := os.environ.get("LPEDGE_SCREENSHOTS"):
            self.page.wait_for_load_state()
            self.page.screenshot(path=f"{folder}/{self.device}-{step}.png")


@pytest.fixture(params=DEVICES)
def person(request, box, chromium):
    """Signs in at `address`. No script may fail, be refused by the page's policy, or reach another host."""
    box.configure(camera={"source": "simulated"}, lane=None, web={"listen": f"127.0.0.1:{free_port()}"})
    with serving(box.path) as address, contextlib.closing(chromium.new_context(**DEVICES[request.param])) as context:
        page, complaints = context.new_page(), []
        page.on("pageerror", complaints.append)
        page.on("dialog", complaints.append)
        page.on("console", lambda line: "Security Policy" in line.text and complaints.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((address, "data:")) or complaints.append(sent.url))
        person = Person(page, request.param)
        person.address = address
        yield person
    assert complaints == []


def lane_with(vehicle):
    return SimulatedLane([vehicle], fps=10).play()


def test_commissioning_a_gate(box, person):
    page, gate, config = person.page, person.page.locator("#gate"), load_config(box.path)
    service = Service(
        replace(config, lane=replace(config.lane, zone=None)),  # as with a live camera
        source=lane_with(parked("B 482 HNE", seconds=600, ahead=STOP_LINE)),
        system_time=PuppetTime(synchronised=False),
    )
    with running(service):
        person.sign_in(f"{person.address}/health")
        person.shoot("clock")
        person.press("Set it from this device")
        expect(page.locator("#clock")).to_contain_text("Set by hand")
        assert box.client.status()["clock"]["time"] == pytest.approx(time.time(), abs=30)

        person.press("Aim", "link")
        expect(gate).to_contain_text("Not armed The zone is not set")
        expect(page.locator("#reading")).to_have_text("B482HNE")
        expect(page.locator("#verdicts strong")).to_have_text(["Width", "Tilt", "Sharpness", "Clipping"])
        expect(page.locator("#verdicts .good")).to_have_count(4)
        expect(page.locator("#plates .judged")).to_have_count(1)
        person.shoot("aim")

        person.press("Draw zone")
        for corner in (ZONE[0], ZONE[1], ZONE[3], ZONE[2]):
            person.trace(corner)
        person.press("Save zone and arm")
        expect(page.locator("#lane-mistake")).to_contain_text("crosses itself")
        expect(page.locator(".handle")).to_have_count(4)
        person.trace(ZONE[2], (0.5, 0.6))
        person.trace(ZONE[3], (0.6, 0.8), ZONE[2])
        person.trace((0.5, 0.6), ZONE[3])
        person.shoot("zone")
        person.press("Save zone and arm")
        expect(gate).to_contain_text("Armed Opens for plates on the list")
        assert box.client.status()["zone"] == [pytest.approx(corner, abs=0.01) for corner in ZONE]

        person.press("Direction")
        person.trace((0.35, 0.45), (0.5, 0.6), (0.6, 0.7))
        person.shoot("direction")
        person.press("Save direction")
        expect(page.locator("#lane-summary")).to_contain_text("follow the arrow")
        assert box.client.status()["approach"] == [pytest.approx(end, abs=0.01) for end in ((0.35, 0.45), (0.6, 0.7))]
        person.shoot("armed")

        person.press("Passages", "link")
        service.loop.call(lambda: service.loop.change_source(lambda: lane_with(arrives("KT19 RXA", wait=600))))
        newest = page.locator(".passage").first
        expect(newest).to_contain_text("KT19RXA Refused")
        expect(newest).to_contain_text("Not on the list")
        assert box.pulses == 0
        person.shoot("refused")
        person.press("Allow this plate")
        expect(newest).to_contain_text("KT19RXA Granted")
        expect(newest).to_contain_text("relay: sent")
        box.wait_for_pulses(1)
        expect(newest.locator("img")).to_have_js_property("naturalWidth", 960)
        person.shoot("granted")
        person.press("Snapshot", "link")
        expect(page.locator("dialog img")).to_be_visible()
        person.press("Close")

        person.press("Edit entry", "link")
        expect(page.locator("h1")).to_have_text("Edit KT19RXA")
        person.shoot("entry")

        person.press("Health", "link")
        expect(page.locator(".plot rect")).to_have_count(1)
        person.shoot("health")
        person.press("Test pulse…", "link")
        expect(page.locator("h1")).to_have_text("Open the gate now?")
        person.shoot("pulse")
        assert box.pulses == 1
        person.press("Send the pulse")
        box.wait_for_pulses(2)
        expect(page.locator(".notice")).to_have_text("Pulse on relay: sent.")

    expect(gate).to_contain_text("Not armed The service is not running")
    page.context.set_offline(True)
    expect(gate).to_contain_text("State unknown No connection to the box")


@pytest.mark.parametrize("person", ["phone"], indirect=True)
def test_keeping_the_list(box, person):
    page = person.page
    box.plates.add([Entry("AB12CDE", label="Flat 3"), Entry("XY98ZTU", "block", MARKUP)], origin="test")
    person.sign_in(f"{person.address}/plates")
    expect(page.locator(".entry", has_text="XY98ZTU")).to_contain_text(MARKUP)

    person.press("Add a plate", "link")
    typed = {"Plate": "wy 6305 c", "Label": "Cleaner", "Until": "2099-03-31", "Hours": "Mon-Fri 9-5"}
    for label, text in typed.items():
        page.get_by_label(label, exact=True).fill(text)
    person.press("Save")
    expect(page.get_by_label("Hours")).to_have_accessible_description(re.compile("which times are in the afternoon"))
    assert {label: page.get_by_label(label, exact=True).input_value() for label in typed} == typed
    person.shoot("mistake")
    person.press("Mon-Fri 07:00-19:00")
    person.press("Save")
    expect(page.locator(".entry")).to_contain_text("until 2099-03-31 · Mon-Fri 07:00-19:00")

    person.press("Import", "link")
    sheet = b"Registration;Name;Expiry date\nAB12 CDE;Flat 4;\nGF57 ZPD;Visitor;04/03/2099\n"
    page.locator("#file").set_input_files({"name": "residents.csv", "mimeType": "text/csv", "buffer": sheet})
    person.press("Preview")
    expect(page.locator("#file-mistake")).to_contain_text("line 3: the date '04/03/2099'")
    person.shoot("import-mistake")
    page.get_by_label("Date order").select_option("dmy")
    person.press("Preview again")
    expect(page.locator("#preview dd")).to_have_text(["1", "1", "0", "0"])
    person.shoot("import")
    person.press("Import")
    expect(page.locator(".entry", has_text="GF57ZPD")).to_contain_text("until 2099-03-04")
    person.shoot("plates")

    with page.expect_download() as download:
        person.press("Export", "link")
    assert "AB12CDE,allow,Flat 4" in download.value.path().read_text("utf-8-sig")
    person.press("Changes", "link")
    expect(page.locator(".entry").first).to_contain_text("by web:127.0.0.1 import")
    person.shoot("changes")
