"""The guide runs as written, from a file to a query."""

import csv
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.documents import code_blocks


def test_the_guide_runs_as_written(server, tmp_path):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "LINDISC_URL": server.url,
    }
    _, trained, decided, _, _, listed = (
        subprocess.run(
            ["sh", "-ec", step], cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        ).stdout
        for _, step in code_blocks("guide.md")
    )
    digest = hashlib.sha256((tmp_path / "checked.csv").read_bytes()).hexdigest()
    assert all(text in trained for text in ("auto", "Cross-validation", "baseline accuracy", "checked.csv", digest))
    assert all(text in decided for text in ("overripe 5", "trial", "live", "average precision"))
    assert listed.count("checked.csv") == 2 and "held out" in listed
    ours, theirs = (
        list(csv.DictReader((tmp_path / name).read_text().splitlines())) for name in ("scored.csv", "in-database.csv")
    )
    assert len(ours) == 120 and ours[0]["reason_3"]
    assert [row["label"] for row in ours] == [row["predicted_label"] for row in theirs]
    assert [float(row["score"]) for row in ours] == pytest.approx([float(row["score"]) for row in theirs], abs=1e-9)
