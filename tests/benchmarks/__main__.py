"""Runs the benchmarks and prints their tables, after installing the peers in environments of their own.

It needs Linux, uv in this interpreter, and wrk.
"""

import argparse
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
PARTS = [
    "solvers",
    "scoring",
    "training",
    "files",
    "steadiness",
    "first-requests",
    "wide",
    "large",
    "zero-one",
    "accuracy",
    "auto",
    "text",
    "sparse",
]
# MLServer pins an old FastAPI, so lindisc cannot share its environment.
OURS_IN = {"fit": ["-c", "constraints.txt", "-e", ".[test,dask]"], "dask": ["-e", ".[dask]"], "serve": []}

_DESCRIBE = """
import importlib.metadata, platform, numpy, scipy.linalg, threadpoolctl
names = "lindisc numpy scipy scikit-learn pandas fastapi uvicorn".split()
print("Python", platform.python_version(), *(f"{name} {importlib.metadata.version(name)}" for name in names), sep="; ")
for pool in threadpoolctl.threadpool_info():
    print("BLAS:", pool["internal_api"], pool["version"], pool.get("architecture"), pool["num_threads"], "threads")
"""


def run(*command):
    return subprocess.run(list(map(str, command)), cwd=ROOT).returncode


@cache
def environment(folder, name):
    """The interpreter of an environment with requirements-NAME.txt. It is built again when that file changes."""
    target, requirements = folder / name, HERE / f"requirements-{name}.txt"
    python, installed = target / "bin/python", target / "requirements.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        # pip cannot resolve MLServer's requirements. Compiling spares each side a slow first start.
        uv = sys.executable, "-m", "uv", "-q"
        install = "pip", "install", "--compile-bytecode", "--python", python, "-r", requirements, *OURS_IN[name]
        if run(*uv, "venv", "--clear", "--python", sys.executable, target) or run(*uv, *install):
            sys.exit(f"The peers in {requirements} could not be installed.")
        shutil.copy(requirements, installed)
    return python


def commands(part, folder, data):
    def module(name, *arguments, within="fit"):
        return environment(folder, within), "-m", f"tests.benchmarks.{name}", *arguments

    if part == "solvers":
        return [module("solvers_least_squares", "targets"), module("solvers_newton")]
    if part == "scoring":
        return [module("scoring", "--mlserver", environment(folder, "serve").parent.parent)]
    if part == "text":
        mlserver = environment(folder, "serve").parent.parent
        return [module("text", "--data", data.parent / "text", "--mlserver", mlserver)] if data else []
    if part == "large":
        return [module("large", "--peer-python", environment(folder, "dask"))]
    if part == "auto":
        return [module(part, *(("--data", data) if data else ()))]
    if part in ("zero-one", "accuracy"):
        return [module(part.replace("-", "_"), "--data", data)] if data else []
    return [module(part.replace("-", "_"))]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--data", type=Path, help="the folder of public tables; that of texts lies beside it")
    parser.add_argument("--environments", type=Path, default=ROOT / ".venv-peers", help="where the peers go")
    arguments = parser.parse_args()
    parts, folder = arguments.parts or PARTS, arguments.environments.resolve()
    if unknown := set(parts) - set(PARTS):
        parser.error(f"unknown part: {', '.join(unknown)}")
    if {"scoring", "steadiness", "auto"} & set(parts) and not shutil.which("wrk"):
        parser.error("scoring, steadiness and auto need wrk on the PATH")
    # Everything is installed first, so that no timing shares the machine with an installer.
    planned = [
        command for part in parts for command in commands(part, folder, arguments.data and arguments.data.resolve())
    ]
    run(environment(folder, "fit"), "-c", _DESCRIBE)
    sys.exit(any([run(*command) for command in planned]))  # noqa: C419 - a failure must not stop the rest


if __name__ == "__main__":
    main()
