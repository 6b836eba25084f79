"""The manual says what the product does."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from core.checks.registry import CHECKS
from docs.scripts.examples import PAGE, worked

ROOT = Path(__file__).parents[1]


def test_the_examples_print_what_the_page_shows(caplog):
    text, figures = worked()
    assert "failed" not in caplog.text
    assert text == PAGE.read_text(encoding="utf-8") and len(figures) == 3
    assert text.count("predicts clearly better") == 2 and "The repair cuts the error" in text


def test_the_readmes_example_runs():
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    exec(code, names := {})
    assert names["better"].finding("funnel").status != "problem"


def test_every_check_has_its_section():
    text = (ROOT / "docs" / "checks.md").read_text("utf-8")
    assert [c.id for c in CHECKS if f"### {c.title}\n" not in text or f"`{c.id}`" not in text] == []


@pytest.mark.slow
def test_the_site_builds_with_no_broken_link(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Fit, validate and check a model" in (tmp_path / "search/search_index.json").read_text()
