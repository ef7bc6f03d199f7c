import pytest

from tests.outputs.broker import Broker
from tests.service.box import Box


@pytest.fixture
def box(tmp_path):
    with Box(tmp_path) as box:
        yield box


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path, persistent=True) as broker:
        yield broker
