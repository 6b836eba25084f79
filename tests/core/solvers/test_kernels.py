import shutil
import subprocess
import sys
from pathlib import Path

from core.solvers import kernels

OUTER = """
from inner import inner
from kernels import kernel

@kernel
def outer():
    return inner()

print(outer(), sum(outer.stats.cache_hits.values()))
"""
INNER = "from kernels import inner_kernel\n@inner_kernel\ndef inner():\n    return {}\n"


def test_an_edit_to_an_inlined_kernel_is_compiled_again(tmp_path):
    shutil.copy(Path(kernels.__file__), tmp_path)
    (tmp_path / "outer.py").write_text(OUTER)

    def value_and_cache_hits(value):
        (tmp_path / "inner.py").write_text(INNER.format(value))
        command = [sys.executable, "-B", "-c", "import outer"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    assert [value_and_cache_hits(v) for v in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
