"""The time that one request spends in each stage."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter
from typing import Literal

type Stage = Literal["upload", "image", "decision", "database"]

_stage_seconds: ContextVar[dict[Stage, float]] = ContextVar("stage_seconds")


@contextmanager
def collect_stages() -> Iterator[dict[Stage, float]]:
    """Yield the seconds by stage that `measure_stage` adds up in this context and its copies."""
    seconds: dict[Stage, float] = {}
    with _stage_seconds.set(seconds):
        yield seconds


@contextmanager
def measure_stage(stage: Stage) -> Iterator[None]:
    seconds, start_time = _stage_seconds.get({}), perf_counter()
    try:
        yield
    finally:
        seconds[stage] = seconds.get(stage, 0.0) + perf_counter() - start_time
