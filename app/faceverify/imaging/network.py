"""Inference of ONNX networks with OpenCV."""

import threading
from contextlib import AbstractContextManager, nullcontext

import cv2
import numpy as np

from faceverify.arrays import FloatArray


class Network:
    """An ONNX network with one input and one output. Safe to call from several threads."""

    def __init__(self, onnx_bytes: bytes, input_name: str = "") -> None:
        self._buffer = np.frombuffer(onnx_bytes, np.uint8)
        self._input_name = input_name
        # A cv2.dnn.Net that threads share silently returns wrong outputs, so each call takes one
        # for itself. Reusing the last one keeps its weights in the CPU cache.
        self._idle_nets: list[cv2.dnn.Net] = []
        self._copy_limit: AbstractContextManager[object] = nullcontext()

    def limit_copies(self, copy_count: int) -> None:
        """Make the calls past `copy_count` wait, so that no more copies of the weights load."""
        self._copy_limit = threading.Semaphore(copy_count)

    def run_inference(self, blob: FloatArray) -> FloatArray:
        """Return the output for a float32 `blob` of shape (batch, channels, height, width)."""
        with self._copy_limit:
            try:
                net = self._idle_nets.pop()
            except IndexError:
                net = cv2.dnn.readNetFromONNX(self._buffer)
            net.setInput(blob, self._input_name)
            output = np.array(net.forward(), np.float32)
            self._idle_nets.append(net)
        return output
