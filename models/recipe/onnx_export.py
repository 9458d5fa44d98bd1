"""Export to ONNX, verified against OpenCV's inference.

The graph is written directly, so that it holds only operators that OpenCV runs quickly, and none
of the source paths that torch.onnx records.
"""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from recipe.layers import MIN_DEVIATION, NormalizedConvolution, Residual, Standardization

INPUT_NAME = "image"
MAX_RELATIVE_ERROR = 0.01


class GraphBuilder:
    """Collects nodes and constants. Each `add_` method returns the name of its result."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add_node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def add_constant(self, values: Tensor | float, dtype: type[np.number] = np.float32) -> str:
        name = f"constant_{len(self._constants)}"
        array = values.detach().cpu().numpy() if isinstance(values, Tensor) else values
        self._constants.append(numpy_helper.from_array(np.asarray(array, dtype), name))
        return name

    def add_weights(self, weight: Tensor, bias: Tensor) -> tuple[str, str]:
        """Store `weight` as float16, which halves the file; OpenCV casts it once, on loading."""
        stored = self.add_constant(weight, np.float16)
        return self.add_node("Cast", stored, to=onnx.TensorProto.FLOAT), self.add_constant(bias)

    def add_linear(self, source: str, weight: Tensor, bias: Tensor) -> str:
        return self.add_node("Gemm", source, *self.add_weights(weight, bias), transB=1)

    def add_layer(self, layer: nn.Module, source: str) -> str:
        """Add `layer`, in evaluation mode, applied to `source`."""
        match layer:
            case NormalizedConvolution():
                return self.add_layer(fuse_conv_bn_eval(*layer), source)
            case nn.Sequential():
                output = source
                for child in layer:
                    output = self.add_layer(child, output)
                is_residual = isinstance(layer, Residual)
                return self.add_node("Add", output, source) if is_residual else output
            case nn.Conv2d(kernel_size=size, stride=strides, padding=padding):
                inputs = source, *self.add_weights(layer.weight, layer.bias)
                return self.add_node(
                    "Conv", *inputs, kernel_shape=size, strides=strides, pads=padding * 2
                )
            case nn.Linear():
                return self.add_linear(source, layer.weight, layer.bias)
            case nn.PixelUnshuffle():
                # The two operators order channels alike when the input has one channel.
                return self.add_node("SpaceToDepth", source, blocksize=layer.downscale_factor)
            case Standardization():
                centered = self.add_node("Sub", source, self.add_node("GlobalAveragePool", source))
                squares = self.add_node("Mul", centered, centered)
                deviation = self.add_node("Sqrt", self.add_node("GlobalAveragePool", squares))
                divisor = self.add_node("Add", deviation, self.add_constant(MIN_DEVIATION))
                return self.add_node("Div", centered, divisor)
            case nn.Flatten():
                return self.add_node("Flatten", source)
            case nn.ReLU():
                return self.add_node("Relu", source)
        raise TypeError(f"layer {layer!r} has no ONNX translation")

    def write_model(self, image: Tensor, expected: Tensor, output_path: Path) -> None:
        """Write the graph up to the last node, if OpenCV maps `image` to `expected` with it."""
        float_type = onnx.TensorProto.FLOAT
        graph = helper.make_graph(
            self._nodes,
            output_path.stem,
            [helper.make_tensor_value_info(INPUT_NAME, float_type, [1, 1, "height", "width"])],
            [helper.make_tensor_value_info(self._nodes[-1].output[0], float_type, None)],
            self._constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        onnx_bytes = model.SerializeToString()
        net = cv2.dnn.readNetFromONNX(np.frombuffer(onnx_bytes, np.uint8))
        net.setInput(image.numpy())
        error = np.linalg.norm(net.forward() - expected.detach().numpy()) / expected.norm().item()
        if not error <= MAX_RELATIVE_ERROR:
            raise RuntimeError(f"OpenCV's output has a relative error of {error:.3g}")
        output_path.write_bytes(onnx_bytes)
