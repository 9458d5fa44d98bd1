from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import cv2
import numpy as np

from faceverify.imaging.network import Network


def test_threads_share_a_limited_number_of_copies(monkeypatch):
    onnx_bytes = (files("faceverify_models") / "landmarks.onnx").read_bytes()
    blobs = np.random.default_rng(0).standard_normal((200, 1, 1, 64, 64), np.float32)
    expected = list(map(Network(onnx_bytes).run_inference, blobs))
    nets, read_net = [], cv2.dnn.readNetFromONNX

    def record_net(buffer):
        nets.append(net := read_net(buffer))
        return net

    monkeypatch.setattr(cv2.dnn, "readNetFromONNX", record_net)
    network = Network(onnx_bytes)
    network.limit_copies(2)
    with ThreadPoolExecutor(8) as executor:
        np.testing.assert_array_equal(list(executor.map(network.run_inference, blobs)), expected)
    assert 1 <= len(nets) <= 2
