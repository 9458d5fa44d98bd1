"""The number of CPUs that this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def count_cpus(root: Path = Path("/")) -> int:
    """Return the number of usable CPUs, under the affinity mask and every cgroup quota."""
    return math.ceil(min([os.process_cpu_count() or 1, *read_cpu_quotas(root)]))


def read_cpu_quotas(root: Path) -> Iterator[float]:
    """Yield the quota, in CPUs, of each of this process's cgroups and their ancestors."""
    membership_file = root / "proc/self/cgroup"
    for line in membership_file.read_text().splitlines() if membership_file.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, file_names = "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, file_names = "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        group_path = Path(group.lstrip("/"))
        for ancestor in (group_path, *group_path.parents):
            # A container mounts its own group at the top, so the deeper directories are absent.
            with suppress(OSError):
                directory = root / mount / ancestor
                quota, period = " ".join((directory / n).read_text() for n in file_names).split()
                if quota not in {"max", "-1"}:
                    yield int(quota) / int(period)
