"""The README's examples run as written, and the docs' links lead somewhere."""

import json
import re
import subprocess
import sys

import pytest

from tests.documents import ROOT, aimed_at, code_blocks
from tests.server import Server

START, TEST, FILE, COMMANDS, POINTS = (text for _, text in code_blocks("../README.md"))


def test_the_examples_run_as_written(tmp_path):
    (tmp_path / ".venv").symlink_to(sys.prefix)

    def run(example):
        script = aimed_at(server, example)
        return subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    with Server(tmp_path, data_dir=tmp_path / "lindisc-data") as server:
        output = run(POINTS)
        model, end = json.JSONDecoder().raw_decode(output)
        assert model["bias"] + model["weights"][0] == pytest.approx([11 / 3, -4 / 3, -2 / 3])
        assert json.loads(output[end:])["labels"] == ["w1", "w2"]
        for example in (FILE, COMMANDS):
            rows = run(example).split("id,label,score_")[1].splitlines()[1:]
            assert len(rows) == 120


def test_ci_runs_the_test_command():
    assert TEST.strip() in (ROOT / ".ci/run").read_text()
    assert START.count("\n") == TEST.count("\n") == 1


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: page.stem)
def test_links_lead_to_a_page_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
