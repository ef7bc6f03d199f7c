import pytest

from lpedge.outputs import Outputs
from tests.outputs.broker import Broker
from tests.outputs.cable import Cable
from tests.outputs.helpers import Reports, wait_until


@pytest.fixture
def reports():
    return Reports()


@pytest.fixture
def cable(tmp_path):
    with Cable(tmp_path / "relay") as cable:
        yield cable


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path, persistent=True) as broker:
        yield broker


@pytest.fixture
def start(tmp_path, reports, cable):
    """Starts Outputs, waits until they are connected, and stops them after the test."""
    started = []

    def start(*serial, mqtt=None, connected=True, **options):
        outputs = Outputs(serial, mqtt, tmp_path, reports, **options)
        started.append(outputs)
        outputs.start()
        if connected:
            wait_until(lambda: all(status.connected for status in outputs.status()))
        return outputs

    yield start
    for outputs in started:
        outputs.stop()
