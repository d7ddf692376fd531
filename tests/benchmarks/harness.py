"""Timing and reporting that every benchmark shares."""

import statistics
import time
import tracemalloc


def side_by_side(*works, repeats=5, pause=0.15):
    """The median seconds and the last result of each work. They take turns, so that all meet the same machine."""
    seconds = [[] for _ in works]
    results = [None] * len(works)
    for _ in range(repeats):
        for index, work in enumerate(works):
            # A BLAS pool spins for a while after its last call, which would slow whoever comes next.
            time.sleep(pause)
            began = time.perf_counter()
            results[index] = work()
            seconds[index].append(time.perf_counter() - began)
    return [(statistics.median(times), result) for times, result in zip(seconds, results, strict=True)]


def extra_memory(work):
    """The most bytes that `work` holds at one time."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def heading(title):
    print(
        f"\n## {title}\n\n| Work | Ours | Peer | Peer's | Ratio | Target | |\n|---|---|---|---|---|---|---|", flush=True
    )


def compare(work, ours, peer, theirs, target=None, unit="ms"):
    """Print one row; a ratio above 1 is in our favour. Times come in seconds, memory in bytes, rates per second."""
    factor = {"ms": 1e3, "s": 1, "MiB": 2**-20, "/s": 1}[unit]
    ratio = ours / theirs if unit == "/s" else theirs / ours
    verdict = "" if target is None else "met" if ratio >= target else "**missed**"

    def shown(value):
        value *= factor
        return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"

    goal = "" if target is None else f"{target:.3g}"
    print(f"| {work} | {shown(ours)} | {peer} | {shown(theirs)} | {ratio:.2f} | {goal} | {verdict} |", flush=True)
