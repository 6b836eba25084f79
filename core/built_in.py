"""Samples and generated tables, read exactly as an uploaded file would be."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from core.data.dataset import Dataset
from core.data.generated import FAULT_TITLES, Recipe, generate
from core.data.samples import SAMPLES
from core.errors import no_such
from core.reading.table import read_table


def read_built_in(source: str | dict[str, Any], **options: Any) -> Dataset:
    """`source` is a sample's name or a `Recipe`'s fields. `options` are those of `read_table`.

    >>> run = linlens.diagnose(linlens.read_built_in("engel"), target="foodexp")
    """
    if isinstance(source, str):
        if source not in SAMPLES:
            raise no_such("sample", source, SAMPLES)
        sample = SAMPLES[source]
        frame, name, credit, truth = sample.load(), sample.title, sample.note, None
    else:
        recipe = Recipe.of(source)
        made, fault = generate(recipe), FAULT_TITLES[recipe.fault].lower()
        frame, truth = made.frame, made.truth
        name = "Generated table" + ("" if recipe.fault == "none" else f": {fault}")
        credit = f"This table is generated, not real. Planted fault: {fault}."
    with TemporaryDirectory(prefix="linlens-") as folder:
        frame.to_csv(path := Path(folder) / "table.csv", index=False, lineterminator="\n")
        table = read_table(path, name=name, **options)
    return replace(table, notes=(credit, *table.notes), truth=truth, built_in=source)
