"""The limits that Linux control groups set on this process: a container's, a systemd unit's or those of its slice."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

PROC = Path("/proc/self")


def memory_limit() -> float:
    """In bytes; infinite if there is none."""
    return min(
        (
            size
            for folder in _groups("memory")
            for name in ("memory.max", "memory.high", "memory.limit_in_bytes")
            for size in _numbers(folder / name)
        ),
        default=math.inf,
    )


def cpu_limit() -> float:
    """In cores; infinite if there is none."""
    limit = math.inf
    for folder in _groups("cpu"):
        match _numbers(folder / "cpu.max") or _numbers(folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"):
            case [quota, period] if quota > 0:
                limit = min(limit, quota / period)
    return limit


def _numbers(*paths: Path) -> list[int]:
    """Nothing if a file is absent, or says `max`."""
    try:
        return [int(word) for path in paths for word in path.read_text().split()]
    except (OSError, ValueError):
        return []


def _lines(name: str) -> list[str]:
    try:
        return (PROC / name).read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of the groups above it, since the limits of all of them hold."""
    # Version 2 has one hierarchy, which is listed with no controller. See cgroups(7) and proc_pid_mountinfo(5).
    memberships = (line.split(":", 2) for line in _lines("cgroup"))
    paths = {name: PurePosixPath(path) for _, names, path in memberships for name in names.split(",")}
    for line in _lines("mountinfo"):
        _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
        if kind == "cgroup2" or (kind == "cgroup" and controller in options.split(",")):
            yield Path(mount_point)
            with suppress(KeyError, ValueError):  # A container may see its own group only, at the mount point.
                group = paths["" if kind == "cgroup2" else controller].relative_to(root)
                yield from (mount_point / Path(part) for part in (group, *group.parents))
