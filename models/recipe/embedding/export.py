"""Export the compact network: `python -m recipe.embedding.export CHECKPOINT OUTPUT_DIRECTORY`."""

import argparse
import json
from pathlib import Path

import torch
from torch import nn

from recipe.embedding.layout import INPUT_SIZE, compute_input_landmarks
from recipe.embedding.network import (
    EMBEDDING_SIZE,
    build_inference_network,
    build_network,
    split_outputs,
)
from recipe.onnx_export import INPUT_NAME, GraphBuilder
from recipe.training import load_checkpoint

# Keeps the output finite if an embedding is the zero vector.
MIN_LENGTH = 1e-12


@torch.no_grad()
def export_network(network: nn.Sequential, output_path: Path) -> None:
    """Write a graph from a crop to [max(e, 0), max(−e, 0), quality] of its unit embedding e."""
    graph = GraphBuilder()
    features = graph.add_layer(network[:-1], INPUT_NAME)
    head = network[-1]
    embedding, logit = (
        graph.add_linear(features, weight, bias)
        for weight, bias in zip(
            head.weight.split(EMBEDDING_SIZE), head.bias.split(EMBEDDING_SIZE), strict=True
        )
    )
    length = graph.add_node("ReduceL2", embedding, axes=[1])
    length = graph.add_node("Add", length, graph.add_constant(MIN_LENGTH))
    unit = graph.add_node("Div", embedding, length)
    parts = unit, graph.add_node("Neg", unit), graph.add_node("Sigmoid", logit)
    graph.add_node("Relu", graph.add_node("Concat", *parts, axis=1))

    image = 255 * torch.rand(1, 1, INPUT_SIZE, INPUT_SIZE)
    signed, quality = split_outputs(network(image))
    graph.write_model(image, torch.cat([signed, -signed, quality[None]], 1).relu(), output_path)


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description="Write compact.onnx and compact.json.")
    parser.add_argument("checkpoint_path", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--terms-of-use", required=True, help="what the training data allows")
    arguments = parser.parse_args()
    network = load_checkpoint(arguments.checkpoint_path, build_network())
    centers = torch.load(arguments.checkpoint_path, map_location="cpu")["loss_parameters"]["0"]
    network = build_inference_network(network, centers)
    export_network(network, arguments.output_directory / "compact.onnx")
    preprocessing = {
        "crop_size": INPUT_SIZE,
        "channel_count": 1,
        "target_landmarks": compute_input_landmarks(),
        "has_quality_output": True,
    }
    description = {"preprocessing": preprocessing, "terms_of_use": arguments.terms_of_use}
    (arguments.output_directory / "compact.json").write_text(json.dumps(description) + "\n")


if __name__ == "__main__":
    main()
