"""Train an embedding: `python -m recipe.embedding {teacher,compact} PACK_DIRECTORY CHECKPOINT`."""

import argparse
from pathlib import Path

import torch

from recipe.embedding.dataset import load_face_sets
from recipe.embedding.network import STAGES, build_network
from recipe.embedding.task import EmbeddingTask, LossOptions
from recipe.training import add_schedule_arguments, load_checkpoint, select_device, train_network


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description="Train the teacher or the compact network.")
    parser.add_argument("network", choices=STAGES)
    parser.add_argument("pack_directory", type=Path, help="written by recipe.embedding.crops")
    parser.add_argument("checkpoint_path", type=Path)
    parser.add_argument("--teacher-path", type=Path, help="a checkpoint on the same packs")
    for name, default in vars(LossOptions()).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=float, default=default)
    add_schedule_arguments(parser, step_count=30_000, batch_size=256, replay_count=0)
    arguments = parser.parse_args()
    select_device()
    options = LossOptions(**{name: getattr(arguments, name) for name in vars(LossOptions())})
    teacher = build_network("teacher") if arguments.teacher_path else None
    face_sets = load_face_sets(arguments.pack_directory)
    task = EmbeddingTask(build_network(arguments.network), teacher, face_sets, options)
    if teacher is not None:
        # The teacher's centers put both networks' embeddings in one space.
        load_checkpoint(arguments.teacher_path, teacher, task.loss_parameters)
        teacher.to(memory_format=torch.channels_last).requires_grad_(False)
        task.loss_parameters.requires_grad_(False)
    train_network(task, arguments.checkpoint_path, arguments)


if __name__ == "__main__":
    main()
