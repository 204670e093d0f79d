"""How many cores this process may use, which in a container is fewer than it sees."""

import math
import os
from collections.abc import Iterator
from pathlib import Path


def usable_cores(root: Path = Path("/")) -> int:
    """The cores that this process may run on, but no more than its CPU quota. /proc and /sys are under `root`."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    quotas = [quota for group in _control_groups(root) if (quota := _quota(group))]
    return min([cores, *quotas])


def _control_groups(root: Path) -> Iterator[Path]:
    """The folder of each cgroup that may limit our CPU time: our own, and all above it."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        mount = root / "sys/fs/cgroup"
        if "cpu" in controllers.split(","):  # cgroup v1
            mount /= "cpu"
        elif controllers:
            continue
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            yield mount / folder


def _quota(group: Path) -> int | None:
    """The cores that a cgroup's quota amounts to, rounded up. None if it has no quota."""
    words = _text(group / "cpu.max").split()
    if not words:
        words = _text(group / "cpu.cfs_quota_us").split() + _text(group / "cpu.cfs_period_us").split()
    if not words or not words[0].isdigit():
        return None
    allowed, period = map(int, words)
    return math.ceil(allowed / period)


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
