"""Runs the Python blocks of the worked examples, and writes their output below each."""

import io
import re
import textwrap
from contextlib import redirect_stdout
from pathlib import Path

PAGE = Path(__file__).parents[1] / "examples.md"
BLOCK = re.compile(r"(```python\n(.*?)```\n\n```text\n).*?```", re.DOTALL)


def worked() -> tuple[str, list]:
    """The page with today's output, and the figure of each example."""
    names, figures = {}, []

    def run(block: re.Match) -> str:
        with redirect_stdout(io.StringIO()) as printed:
            exec(block[2], names)
        figures.extend(filter(None, [names.pop("figure", None)]))
        lines = (textwrap.fill(line, 96) for line in printed.getvalue().splitlines())
        return block[1] + "\n".join(lines) + "\n```"

    return BLOCK.sub(run, PAGE.read_text(encoding="utf-8")), figures
