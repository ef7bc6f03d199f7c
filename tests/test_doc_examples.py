import re
from pathlib import Path

import cv2
import pytest

from lpedge.camera.simulated import SimulatedLane, arrives

ROOT = Path(__file__).parents[1]
EXAMPLES = [
    pytest.param(example, id=f"{page.name}-{number}")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, example in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
]


@pytest.mark.parametrize("example", EXAMPLES)
def test_python_examples_run_and_read_the_car(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("car.jpg", SimulatedLane([arrives("KT19 RXA")], fps=1).frame(4).pixels)
    exec(example, {})
    assert ("KT19RXA" in capsys.readouterr().out) == ("car.jpg" in example)
