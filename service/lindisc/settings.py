"""What an operator can set, and the limits that are fixed."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NewType

from lindisc import cgroups

Size = NewType("Size", int)
"""Bytes; on the command line also as `500MB` or `2GiB`."""

MAX_LEVELS = 1_000
MAX_NAME_LENGTH = 256
MAX_MISSING_WORDS = 100
MAX_WEIGHTS = 2_000_000
MAX_UNLISTED_WEIGHTS = 30_000_000
MAX_SPARSE_INDEX = 10_000_000
"""Of a model of text or sparse rows, whose replies leave its weights out."""
MAX_REPLY_NUMBERS = 20_000_000
SMALL_BODY = 2**20
"""Bodies up to this size are held in memory; larger ones go to disk and are parsed in a job process."""


def cores() -> int:
    """The cores that this process may use, within the quota of its container or unit."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(count, cgroups.cpu_limit()))


def default_memory_limit() -> Size:
    """Two fifths of the memory of the machine, container or unit, to leave room for two trainings and scoring."""
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return Size(int(min(total, cgroups.memory_limit())) * 2 // 5)


def _flag(help: str, default: Any) -> Any:
    if callable(default):
        return field(default_factory=default, metadata={"help": help})
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class Settings:
    """Each field is a flag of `lindisc serve` and a `LINDISC_*` variable."""

    host: str = _flag("The address to listen on. Any but loopback needs a key.", "127.0.0.1")
    port: int = _flag("The port to listen on.", 8000)
    data_dir: Path = _flag("The folder that holds all state.", Path("lindisc-data"))
    workers: int = _flag("Processes that answer requests and score.", 1)
    training_slots: int = _flag("Long trainings that each worker runs at once.", 2)
    queue_limit: int = _flag("Requests that may wait for a job process, in each worker.", 64)
    threads: int = _flag("Threads of one job. Default: the cores.", cores)
    memory_limit: Size = _flag("Memory of one job. Default: 40% of the machine or container.", default_memory_limit)
    max_body: Size = _flag("The largest JSON body.", Size(256 * 2**20))
    max_upload: Size = _flag("The largest file, after decompression.", Size(16 * 2**30))
    max_features: int = _flag("The most columns, and the most features after encoding.", 25_000)
    max_classes: int = _flag("The most classes.", 1_000)
    max_seconds: float = _flag("The longest that a training or any other job may run.", 600.0)
    drain_seconds: float = _flag("How long running work may go on after SIGTERM.", 8.0)
    client_seconds: float = _flag("How long a client may stall while it sends a request or reads a reply.", 30.0)
    max_connections: int = _flag("Open connections of each worker; at most half of its file descriptors.", 4096)
    root_path: str = _flag("The path prefix under which a proxy offers this server, such as /lindisc.", "")
    cors_origin: tuple[str, ...] = _flag("A site whose pages may call this server. Repeat it for more.", ())
    api_key: str | None = _flag("The key that may do everything.", None)
    scoring_key: str | None = _flag("A key that may only score.", None)
    no_auth: bool = _flag("Ask for no key, even away from loopback.", False)
    allowed_hosts: str = _flag("More host names to answer without a key, separated by commas.", "")
    source_root: Path | None = _flag("The folder under which Parquet data may be linked.", None)
    dask_scheduler: str | None = _flag("The address of a Dask scheduler to train on.", None)
    read_only: bool = _flag("Score from a backup and change nothing.", False)
    log_scoring: bool = _flag("Log successful scoring requests and health checks too.", False)
