"""A float copy of the block-quantised SFace file, for tests and benchmarks."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def dequantize_network(onnx_bytes: bytes) -> bytes:
    """Return the network with each dequantised and reshaped weight stored as a float tensor."""
    model = onnx.load_from_string(onnx_bytes)
    graph = model.graph
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        inputs = [tensors.get(name) for name in node.input]
        if node.op_type == "DequantizeLinear":
            attributes = {attribute.name: attribute.i for attribute in node.attribute}
            axis = attributes["axis"]
            values, scales, zero_points = inputs
            blocks = np.arange(values.shape[axis]) // attributes["block_size"]
            centered = values.astype(np.float32) - zero_points.take(blocks, axis)
            tensors[node.output[0]] = centered * scales.take(blocks, axis)
        elif node.op_type == "Reshape" and inputs[0] is not None:
            tensors[node.output[0]] = inputs[0].reshape(inputs[1])
        else:
            nodes.append(node)
    used_names = {name for node in nodes for name in node.input}
    float_graph = helper.make_graph(
        nodes,
        graph.name,
        [value for value in graph.input if value.name == "data"],
        graph.output,
        [numpy_helper.from_array(tensors[name], name) for name in sorted(used_names & {*tensors})],
    )
    float_model = helper.make_model(float_graph, opset_imports=model.opset_import, ir_version=10)
    return float_model.SerializeToString()
