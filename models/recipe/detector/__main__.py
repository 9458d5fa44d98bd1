"""Train and export a network: `python -m recipe.detector {detector,landmarks} PACK WORK OUTPUT`.

Train the detector first: its false proposals are the landmark network's negatives.
"""

import argparse
from pathlib import Path

import torch
from torch import nn

from recipe.detector.detector_task import DetectorTask
from recipe.detector.geometry import CROP_SIZE
from recipe.detector.landmark_task import LandmarkTask
from recipe.detector.networks import LANDMARK_OUTPUT_COUNT, build_detector_network
from recipe.detector.sources import load_sources
from recipe.onnx_export import INPUT_NAME, GraphBuilder
from recipe.training import add_schedule_arguments, load_checkpoint, select_device, train_network


@torch.no_grad()
def export_network(network: nn.Sequential, output_path: Path) -> None:
    """Write `network` without its auxiliary points, which serve training only."""
    network = network.cpu().eval()
    for parameter in network[-1].parameters():
        parameter.data = parameter.data[:LANDMARK_OUTPUT_COUNT]
    graph = GraphBuilder()
    graph.add_layer(network, INPUT_NAME)
    image = torch.randn(1, 1, CROP_SIZE, CROP_SIZE, device="cpu")
    graph.write_model(image, network(image), output_path)


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description="Train the detector or the landmark network.")
    parser.add_argument("network", choices=("detector", "landmarks"))
    parser.add_argument("pack_path", type=Path)
    parser.add_argument("checkpoint_directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    add_schedule_arguments(parser, step_count=50_000, batch_size=64, replay_count=3)
    arguments = parser.parse_args()
    select_device()
    sources = load_sources(arguments.pack_path)
    task: DetectorTask | LandmarkTask
    if arguments.network == "detector":
        task = DetectorTask(sources)
    else:
        detector_path = arguments.checkpoint_directory / "detector.pt"
        task = LandmarkTask(sources, load_checkpoint(detector_path, build_detector_network()))
    train_network(task, arguments.checkpoint_directory / f"{arguments.network}.pt", arguments)
    export_network(task.network, arguments.output_directory / f"{arguments.network}.onnx")


if __name__ == "__main__":
    main()
