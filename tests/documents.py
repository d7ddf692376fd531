"""The repository's own files, and the examples in its docs."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def code_blocks(page, section=None):
    """(language, text) of each fenced block of a page under docs/, or of one of its sections."""
    text = (ROOT / "docs" / page).read_text()
    if section:
        text = text.split(f"\n## {section}\n")[1].split("\n## ")[0]
    return re.findall(r"^```(\w+)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def aimed_at(server, example):
    """The example, with the port of a test's server for the default one."""
    return example.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")
