"""Times whole frames with the networks on the convolution kernel, and with the same weights on OpenCV's `dnn`.

pip install onnx; python -m benchmarks.runtime DATA
"""

import statistics
import time
from pathlib import Path
from unittest import mock

import click
import cv2
import numpy as np
from onnx import TensorProto, helper, numpy_helper

from benchmarks.photos import BENCHMARK, labels_of
from lpedge import Recognizer
from lpedge.camera.files import read_image


class OnOpenCv:
    """Stands in for lpedge.vision.network.Network."""

    def __init__(self, path: Path, height: int, width: int, most_patches: int) -> None:
        stored, nodes, tensors, source = np.load(path), [], [], "patches"
        self.fitted = stored["fitted"].tolist()
        for index, (*stride, pad_y, pad_x, dilation, shift) in enumerate(stored["layers"].tolist()):
            weights, biases = f"weights{index}", f"biases{index}"
            for name, values in ((weights, stored[weights].transpose(0, 3, 1, 2)), (biases, stored[biases])):
                tensors.append(numpy_helper.from_array(np.float32(values / 2**shift), name))
            shape = {"strides": stride, "pads": [pad_y, pad_x] * 2, "dilations": [dilation] * 2}
            shape["kernel_shape"] = stored[weights].shape[1:3]
            nodes.append(helper.make_node("Conv", [source, weights, biases], [f"sums{index}"], **shape))
            nodes.append(helper.make_node("Relu", [f"sums{index}"], [source := f"rectified{index}"]))
        result = helper.make_tensor_value_info(nodes[-2].output[0], TensorProto.FLOAT, None)
        self._nets = {}  # one for each size of batch, since a change of shape is slow
        for count in range(1, most_patches + 1):
            entry = helper.make_tensor_value_info("patches", TensorProto.FLOAT, [count, 1, height, width])
            graph = helper.make_graph(nodes[:-1], path.stem, [entry], [result], tensors)
            model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
            self._nets[count] = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))

    def __call__(self, patches: np.ndarray) -> np.ndarray:
        net = self._nets[len(patches)]
        net.setInput(np.float32(patches[:, None]))
        return np.ascontiguousarray(net.forward().transpose(0, 2, 3, 1), np.int16)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    cv2.setNumThreads(1)
    recognizers = {"kernel": Recognizer()}
    with (
        mock.patch("lpedge.vision.screen.Network", OnOpenCv),
        mock.patch("lpedge.vision.verify.Network", OnOpenCv),
        mock.patch("lpedge.vision.read.Network", OnOpenCv),
    ):
        recognizers[f"cv2.dnn {cv2.__version__}"] = Recognizer()
    times: dict[tuple[str, str], list[float]] = {}
    for label in labels_of(data, BENCHMARK, "all"):
        frame = read_image(label.image)
        for call in ("locate", "recognize"):
            for name, recognizer in recognizers.items():
                started = time.process_time()
                getattr(recognizer, call)(frame)
                times.setdefault((call, name), []).append(1000 * (time.process_time() - started))
    for (call, name), samples in times.items():
        click.echo(f"{call:10} {name:16} {statistics.median(samples):.2f} ms")


if __name__ == "__main__":
    main()
