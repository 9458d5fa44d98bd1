import os

import pytest

from faceverify.api.server import choose_concurrency
from faceverify.cpus import count_cpus
from tests.api.support import requires_linux


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "max 100000\n"}, 16),
        ("0::/a/b", {"a/cpu.max": "300000 100000\n", "a/b/cpu.max": "max 100000\n"}, 3),
        (
            "2:cpu,cpuacct:/docker/1\n1:cpuset:/",
            {"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"},
            1,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16),
    ],
)
def test_cpu_count_follows_cgroup_quota(tmp_path, monkeypatch, membership, files, expected):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 16)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert count_cpus(tmp_path) == expected


@requires_linux
@pytest.mark.parametrize(
    ("cpu_count", "worker_count", "expected"),
    [(1, None, (1, 2)), (2, None, (2, 2)), (32, None, (8, 4)), (8, 1, (1, 8))],
)
def test_threads_cover_every_cpu(cpu_count, worker_count, expected):
    concurrency = choose_concurrency(cpu_count, worker_count)
    assert (concurrency.worker_count, concurrency.thread_count) == expected
