import shutil

import pytest

from tests.service.box import Box
from tests.web.support import Visitor, set_password


@pytest.fixture
def box(tmp_path):
    with Box(tmp_path) as box:
        set_password(box)
        yield box


@pytest.fixture
def stranger(box):
    return Visitor(box)


@pytest.fixture
def manager(box):
    return Visitor(box).signed_in()


@pytest.fixture(scope="module")
def chromium():
    path = shutil.which("chromium") or pytest.skip("Chromium is not on the PATH; Debian's package is chromium")
    sync_api = pytest.importorskip("playwright.sync_api", reason="Playwright, of the dev extra, is not installed")
    sync_api.expect.set_options(timeout=30_000)
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()
