"""Every timing in docs/performance.md, one after another: `python -m benchmarks`."""

import subprocess
import sys

for name in ("paths", "peers", "whole_job", "partitions", "pages"):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
