"""Train the embedding: `python -m recipe.embedding PACK_DIRECTORY CHECKPOINT`."""

import argparse
from pathlib import Path

from recipe.embedding.dataset import load_face_sets
from recipe.embedding.task import EmbeddingTask
from recipe.training import add_schedule_arguments, select_device, train_network


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description="Train the compact network.")
    parser.add_argument("pack_directory", type=Path, help="written by recipe.embedding.crops")
    parser.add_argument("checkpoint_path", type=Path)
    add_schedule_arguments(parser, step_count=48_000, batch_size=256, replay_count=0)
    arguments = parser.parse_args()
    select_device()
    task = EmbeddingTask(*load_face_sets(arguments.pack_directory))
    train_network(task, arguments.checkpoint_path, arguments)


if __name__ == "__main__":
    main()
