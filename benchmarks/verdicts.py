"""Error rates of the checks on planted tables: python -m benchmarks.verdicts --help

Rules are tuned on seeds below 1,000. Published figures use seeds from 1,000 up.
"""

import argparse
import re
from concurrent.futures import ProcessPoolExecutor

import pandas as pd
from threadpoolctl import threadpool_limits

import core
from benchmarks.planted import SCENARIOS, make
from benchmarks.textbook import NAMES, textbook_alarms
from core.pipeline import run_spec
from core.reading.frames import from_frame
from core.spec import ModelSpec

HUGE_SHARE = 10  # a 50,000-row table is made for one seed in this many


def judge(name: str, rows: int, seed: int, *, textbook: bool = False) -> list[dict]:
    """One record per check that the scenario scores."""
    scenario = SCENARIOS[name]
    table, culprit = make(name, rows, seed)
    with threadpool_limits(1):
        findings = run_spec(from_frame(table), ModelSpec(target="y", **scenario.options)).findings
        textbook &= scenario.task != "family"
        alarms = textbook_alarms(table, binary=scenario.task == "binary") if textbook else {}
    truths = {"large": scenario.present, "moderate": scenario.visible, "absent": scenario.absent}
    return [
        {
            "scenario": name,
            "rows": rows,
            "seed": seed,
            "check": finding.check,
            "truth": truth,
            "status": finding.status,
            "healthy": not scenario.present and not scenario.visible,
            "named": _names(finding, culprit) if truth == "large" else None,
            "textbook": alarms.get(finding.check),
        }
        for finding in findings
        for truth, checks in truths.items()
        if finding.check in checks and (finding.status != "not_applicable" or truth != "absent")
    ]


def _names(finding: core.Finding, culprit: str | None) -> bool | None:
    """A pair or a group has no single first culprit."""
    if culprit is None or finding.status != "problem":
        return None
    shared = finding.check in ("interaction", "collinearity")
    return culprit in (finding.columns if shared else finding.columns[:1])


def _rate(hits: pd.Series) -> str:
    hits = hits.dropna().astype(bool)
    return f"{hits.mean():.1%} of {len(hits):,}" if len(hits) else "–"


def report(records: pd.DataFrame) -> None:
    records = records.assign(problem=records.status == "problem")
    print("| Check | False problem | Found, 100 rows | Found, 1,000+ | Right column "
          "| Moderate, not ok | Textbook test | Its false alarms | It finds |")  # fmt: skip
    print("|---" * 9 + "|")
    for check, own in records.groupby("check"):
        absent, large, moderate = (own[own.truth == t] for t in ("absent", "large", "moderate"))
        cells = [
            _rate(absent.problem),
            _rate(large.problem[large.rows == 100]),
            _rate(large.problem[large.rows > 100]),
            _rate(large.named),
            _rate(moderate.status != "ok"),
            NAMES.get(check, "–"),
            _rate(absent.textbook).split()[0],
            _rate(own.textbook[own.truth != "absent"]).split()[0],
        ]
        print(f"| `{check}` | {' | '.join(cells)} |")
    healthy = records[records.healthy & (records.truth == "absent")]
    tables = ["scenario", "rows", "seed"]
    print(f"\nHealthy tables with a false problem: {_rate(healthy.groupby(tables).problem.any())}")
    if healthy.textbook.notna().any():
        # Cook > 4/n fires on every table, which would hide the other tests' share.
        others = (
            healthy[(healthy.check != "influence") & healthy.textbook.notna()]
            .groupby(tables)
            .textbook.any()
        )
        print(f"Healthy tables with a textbook alarm, Cook's rule aside: {_rate(others)}")
    wrong = records[
        (records.problem & (records.truth == "absent"))
        | (~records.problem & (records.truth == "large"))
        | ((records.status == "ok") & (records.truth == "moderate"))
        | (records.status == "error")
        | records.named.eq(False)
    ]
    print("\nMistakes, with their seeds (a large fault shown as a problem named the wrong column):")
    for key, own in wrong.groupby(["check", "truth", "status", "scenario", "rows"]):
        print(*key, own.seed.tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1_000, help="the first seed")
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--scenarios", default="", help="a regular expression")
    parser.add_argument("--rows", type=int, nargs="*", default=[100, 1_000, 50_000])
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--textbook", action="store_true", help="also run the usual tests")
    options = parser.parse_args()
    tables = [
        (name, rows, options.first + step)
        for name, scenario in SCENARIOS.items()
        for rows in scenario.sizes
        for step in range(options.seeds if rows < 50_000 else max(options.seeds // HUGE_SHARE, 1))
        if rows in options.rows and re.search(options.scenarios, name)
    ]
    with ProcessPoolExecutor(options.processes) as pool:
        judged = [pool.submit(judge, *table, textbook=options.textbook) for table in tables]
        report(pd.DataFrame([record for future in judged for record in future.result()]))


if __name__ == "__main__":
    main()
