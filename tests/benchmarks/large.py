"""Past memory and past one machine: python -m tests.benchmarks.large [memory] [workers] [peer]

It needs Linux, the dask extra and, at full size, 20 GB of disk. For `peer`, give --peer-python: the interpreter of an
environment with requirements-dask.txt and lindisc[dask]. The scheduler and the workers then run in that one.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.awkward_table import link
from tests.benchmarks.harness import compare, heading, side_by_side
from tests.cluster import LocalCluster
from tests.server import Server

WIDTH = 28
GROUP_ROWS = 100_000
MEMORY_LIMIT = 10**9
SAME_OBJECTIVE = 1e-8
PEER_TOLERANCES = {"newton": lambda rows: 0.1, "lbfgs": lambda rows: 1e-5 * rows}
"""The loosest powers of ten at which each solver still reaches the same objective."""


def write_table(path, rows):
    """Correlated features, and two classes that overlap."""
    random = np.random.default_rng(0)
    mixing = np.eye(WIDTH) + 0.5 * random.standard_normal((WIDTH, WIDTH)) / np.sqrt(WIDTH)
    rule = random.standard_normal(WIDTH) * 3 / np.sqrt(WIDTH)
    schema = pa.schema([*((f"x{index}", pa.float64()) for index in range(WIDTH)), ("y", pa.int8())])
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for low in range(0, rows, GROUP_ROWS):
            x = random.standard_normal((WIDTH, min(GROUP_ROWS, rows - low)))
            labels = (rule @ x + random.logistic(size=x.shape[1]) > 0.5).astype(np.int8)
            writer.write_table(pa.table([*(mixing @ x), labels], schema=schema))


def train(server, criterion, dataset, **options):
    model = server.train(criterion, dataset=dataset, label="y", alias="last", options=options)
    assert model["report"]["converged"], model["report"]
    return model


def watched(server, work):
    """The seconds of `work`, and the peak resident bytes of the server and of its largest job process."""
    server.train("logistic", dataset="tiny", label="y")  # So that starting a job process is not timed.
    for process in server.processes():
        with suppress(OSError):
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Resets the kernel's record of the peak.
    peaks, began = {}, time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        seconds, done = pool.submit(lambda: (work(), time.perf_counter() - began)[1]), False
        while not done:
            done = wait([seconds], 0.2).done
            for process in server.processes():
                with suppress(OSError, IndexError):
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peaks[process.pid] = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    return seconds.result(), peaks.pop(server.process.pid), max(peaks.values())


def works(server, path):
    def send(method, url):
        with path.open("rb") as file, server.stream(method, url, content=file) as response:
            response.raise_for_status()
            return sum(map(len, response.iter_bytes()))

    yield "link", partial(link, server, "linked", path.name)
    yield "upload", partial(send, "PUT", "/datasets/uploaded")
    for dataset in ("linked", "uploaded"):
        for criterion in ("mse", "min-misclassification"):
            yield f"`{criterion}`, {dataset}", partial(train, server, criterion, dataset)
    yield "evaluate, uploaded", partial(server.evaluate, "last", dataset="uploaded")
    yield "`/predict/file`", partial(send, "POST", "/predict/file?model=last")


def memory(folder, arguments):
    sizes, found = (arguments.rows // 10, arguments.rows), {}
    with Server(folder / "memory", "--source-root", folder, "--memory-limit", MEMORY_LIMIT) as server:
        server.timeout = 700
        write_table(folder / "tiny.parquet", 1000)
        link(server, "tiny", "tiny.parquet")
        for rows in sizes:
            write_table(path := folder / "memory.parquet", rows)
            for name, work in works(server, path):
                found.setdefault(name, []).append(watched(server, work))
            server.delete("/datasets/uploaded")
            path.unlink()
    print(f"\n## {WIDTH} features with --memory-limit 1GB\n")
    print(f"| Work | {sizes[0]:,} rows | {sizes[1]:,} rows | Ratio, at most 12 | Peaks of server and job |")
    print("|---|---|---|---|---|")
    for name, runs in found.items():
        (small, large), servers, jobs = zip(*runs, strict=True)
        ratio = f"{large / small:.1f}, {verdict(large <= 12 * small)}"
        peaks = f"{max(servers) / 1e6:.0f} and {max(jobs) / 1e6:.0f} MB, {verdict(max(servers + jobs) <= MEMORY_LIMIT)}"
        print(f"| {name} | {small:.1f} s | {large:.1f} s | {ratio} | {peaks} |", flush=True)


def verdict(is_met):
    return "met" if is_met else "**missed**"


@contextmanager
def on_cluster(folder, arguments, worker_count, python=sys.executable):
    """A warm server with the table linked, and its scheduler's address."""
    if not (folder / "cluster.parquet").exists():
        write_table(folder / "cluster.parquet", arguments.cluster_rows)
    home = Path(tempfile.mkdtemp(dir=folder))
    with LocalCluster(home, python) as cluster:
        cluster.start_scheduler()
        cluster.start_workers(worker_count, memory="8GB")
        with Server(home, "--source-root", folder, "--dask-scheduler", cluster.address) as server:
            link(server, "table", "cluster.parquet")
            train(server, "mse", "table")
            yield server, cluster.address


def workers(folder, arguments):
    heading(f"Two one-thread workers against one, {arguments.cluster_rows:,} × {WIDTH} from Parquet")
    with on_cluster(folder, arguments, 1) as (one, _), on_cluster(folder, arguments, 2) as (two, _):
        for criterion in ("mse", "min-misclassification", "logistic"):
            runs = (partial(train, server, criterion, "table") for server in (two, one))
            (ours, _), (alone, _) = side_by_side(*runs, repeats=3)
            compare(f"`{criterion}`", ours, "one worker", alone, 1.6, "s")


def peer(folder, arguments):
    heading(f"`logistic` on two workers, {arguments.cluster_rows:,} × {WIDTH} from Parquet")
    with on_cluster(folder, arguments, 2, arguments.peer_python) as (server, address):
        script = [arguments.peer_python, "-P", "-Wignore", Path(__file__).with_name("peer_dask_ml.py")]
        runs = {solver: [] for solver in PEER_TOLERANCES}

        def run(solver):
            tolerance = PEER_TOLERANCES[solver](arguments.cluster_rows)
            command = [*script, address, folder / "cluster.parquet", solver, str(tolerance)]
            runs[solver].append(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))

        fit = partial(train, server, "logistic", "table", l2=0)
        (ours, model), *_ = side_by_side(fit, *(partial(run, solver) for solver in runs), repeats=3)
    for solver, timings in runs.items():
        reading, fitting, objective = (statistics.median(each[key] for each in timings) for key in timings[0])
        excess = objective / model["report"]["objective"] - 1
        assert excess >= -SAME_OBJECTIVE, f"Dask-ML's objective is lower by {-excess:.1e}"
        name = f"Dask-ML `{solver}` (objective {excess:+.0e})"
        compare("Read and fit", ours, name, reading + fitting, 2, "s")
        compare("The same, against the peer's fit alone", ours, name, fitting, None, "s")


def main():
    parts = {part.__name__: part for part in (memory, workers, peer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(parts)}. By default all that can run.")
    parser.add_argument("--rows", type=int, default=20_000_000, help="Of the larger table in `memory`.")
    parser.add_argument("--cluster-rows", type=int, default=6_000_000)
    parser.add_argument("--peer-python")
    arguments = parser.parse_args()
    chosen = arguments.parts or [name for name in parts if name != "peer" or arguments.peer_python]
    if set(chosen) - set(parts) or ("peer" in chosen and not arguments.peer_python):
        parser.error(f"The parts are {', '.join(parts)}, and peer needs --peer-python.")
    with tempfile.TemporaryDirectory(prefix="lindisc-large-") as folder:
        for name in chosen:
            parts[name](Path(folder), arguments)


if __name__ == "__main__":
    main()
