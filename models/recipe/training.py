"""The training loop of all three networks. It resumes from its checkpoint."""

import argparse
import math
import random
import time
from collections import deque
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor, nn

from recipe.muon import Muon

LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.08
WARMUP_FRACTION = 0.02
# Each checkpoint includes a measurement, which takes a CPU about a minute.
GPU_CHECKPOINT_SECONDS, CPU_CHECKPOINT_SECONDS = 20, 900
# Rendering several batches at once saves kernel launches, the main cost on a GPU.
GPU_BATCHES_PER_CHUNK = 8
REPLAY_BUFFER_BATCH_COUNT = 128


class Task(Protocol):
    network: nn.Sequential
    loss_parameters: nn.ParameterList

    def generate_examples(self, count: int, progress: float) -> tuple[Tensor, ...]:
        """Return tensors of `count` rows."""

    def compute_losses(self, batch: tuple[Tensor, ...], progress: float) -> dict[str, Tensor]:
        """Return the terms of the loss on a slice of `generate_examples`."""

    def summarize_errors(self) -> str:
        """Return the errors on held-out data, if the task has any."""


def add_schedule_arguments(
    parser: argparse.ArgumentParser, *, step_count: int, batch_size: int, replay_count: int
) -> None:
    """Add the options that `train_network` reads, with these defaults."""
    parser.add_argument("--step-count", type=int, default=step_count)
    parser.add_argument("--batch-size", type=int, default=batch_size)
    parser.add_argument(
        "--replay-count",
        type=int,
        default=replay_count,
        help="earlier batches to train on after each new one, where rendering is the main cost",
    )
    parser.add_argument("--compile", action="store_true", help="faster; needs a C++ compiler")
    parser.add_argument(
        "--max-seconds", type=float, default=math.inf, help="compresses the schedule to end by then"
    )


def select_device() -> None:
    """Make the GPU, if there is one, the default device."""
    torch.set_default_device("cuda" if torch.cuda.device_count() else "cpu")
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high")
    torch.set_flush_denormal(True)
    torch.manual_seed(0)


def is_on_gpu() -> bool:
    return bool(torch.get_default_device().type == "cuda")


def load_checkpoint(
    path: Path, network: nn.Sequential, loss_parameters: nn.ParameterList | None = None
) -> nn.Sequential:
    """Return `network` with the weights at `path`, in evaluation mode."""
    checkpoint = torch.load(path, map_location="cpu")
    network.load_state_dict(checkpoint["network"])
    if loss_parameters is not None:
        loss_parameters.load_state_dict(checkpoint["loss_parameters"])
    return network.eval()


def train_network(task: Task, checkpoint_path: Path, schedule: argparse.Namespace) -> None:
    """Train with a warm-up and a linear decay to zero. Muon updates all matrices but the last."""
    network = task.network.to(memory_format=torch.channels_last)
    if schedule.compile:
        network.compile()
    matrices = [weight for weight in network[:-1].parameters() if weight.ndim > 1]
    vectors = [vector for vector in network[:-1].parameters() if vector.ndim == 1]
    others = [*vectors, *network[-1].parameters(), *task.loss_parameters]
    optimizers = (
        Muon(matrices, LEARNING_RATE, WEIGHT_DECAY),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    )
    step, progress = 0, 0.0
    if checkpoint_path.exists():
        # The optimizers' moments are not stored: they recover within a hundred steps.
        load_checkpoint(checkpoint_path, network, task.loss_parameters).train()
        step, progress = torch.load(checkpoint_path, map_location="cpu")["position"]
    torch.manual_seed(step)
    random.seed(step)
    chunk_size = schedule.batch_size * (GPU_BATCHES_PER_CHUNK if is_on_gpu() else 1)
    checkpoint_seconds = GPU_CHECKPOINT_SECONDS if is_on_gpu() else CPU_CHECKPOINT_SECONDS
    initial_progress, start_time, checkpoint_time = progress, math.inf, time.monotonic()
    recent_batches: deque[tuple[Tensor, ...]] = deque(
        maxlen=REPLAY_BUFFER_BATCH_COUNT if schedule.replay_count else 0
    )
    while progress < 1:
        rate = LEARNING_RATE * min(0.02 + progress / WARMUP_FRACTION, 1 - progress)
        examples = task.generate_examples(chunk_size, progress)
        batches = list(zip(*(rows.split(schedule.batch_size) for rows in examples), strict=True))
        recent_batches += batches
        for batch in batches + random.choices(recent_batches, k=schedule.replay_count):
            losses = task.compute_losses(batch, progress)
            torch.stack(list(losses.values())).sum().backward()
            nn.utils.clip_grad_norm_([*matrices, *others], 5.0)
            for optimizer in optimizers:
                for group in optimizer.param_groups:
                    group["lr"] = rate
                optimizer.step()
                optimizer.zero_grad()
            step += 1
            progress += 1 / schedule.step_count
        now = time.monotonic()
        # The clock starts after the first chunk, which includes compilation.
        start_time = min(start_time, now)
        time_progress = (1 - initial_progress) * (now - start_time) / schedule.max_seconds
        progress = max(progress, initial_progress + time_progress)
        if progress >= 1 or now - checkpoint_time > checkpoint_seconds:
            checkpoint_time = now
            _save_checkpoint(task, (step, progress), checkpoint_path)
            terms = " ".join(f"{name}={loss.item():.3f}" for name, loss in losses.items())
            print(f"step={step} {progress:.0%} {terms} {task.summarize_errors()}", flush=True)


def _save_checkpoint(task: Task, position: tuple[int, float], path: Path) -> None:
    """Write atomically, so that an interruption leaves the previous file intact."""
    state = {
        "network": task.network.state_dict(),
        "loss_parameters": task.loss_parameters.state_dict(),
        "position": position,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(state, path.with_suffix(".partial"))
    path.with_suffix(".partial").replace(path)
