"""Running the tools that these checks need. One that is absent fails the check."""

import os
import subprocess
import sys
from pathlib import Path


def run(*command, cwd=None, env=None, seconds=600):
    """The standard output of a command that must succeed. Programs installed beside this Python come first."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {**os.environ, "PATH": path, "UV_PYTHON_DOWNLOADS": "never", **(env or {})}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=seconds,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout
