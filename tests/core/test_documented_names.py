"""Every name and import path that the user docs show must keep working."""

import pkgutil
import re
from pathlib import Path

import pytest

from tests import reference

ROOT = Path(__file__).parents[2]
RELEASED = {
    *(f"core.{name}" for name in ("read_table", "read_built_in", "diagnose", "repair")),
    *(f"core.{name}" for name in ("load_model", "compare_paths", "InputError", "__version__")),
    *(f"core.{name}" for name in ("Dataset", "Finding", "ModelSpec", "Run")),
    "core.reading.frames.from_frame",
    "core.reading.table.read_table",
    "core.reading.limits.Limits",
}


def documented():
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]
    text = " ".join(page.read_text(encoding="utf-8") for page in pages)
    imported = {".".join(pair) for pair in re.findall(r"from (core[\w.]*) import (\w+)", text)}
    return imported | set(re.findall(r"\bcore(?:\.\w+)+", text))


@pytest.mark.parametrize("name", sorted(RELEASED | documented()))
def test_a_documented_name_exists(name):
    assert pkgutil.resolve_name(name)


def test_ci_fails_without_the_reference_tables(monkeypatch, tmp_path):
    monkeypatch.setattr(reference, "FOLDER", tmp_path / "absent")
    monkeypatch.setenv("CI", "true")
    with pytest.raises(pytest.fail.Exception):
        reference.path("mroz")
