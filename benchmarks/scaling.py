"""How the analysis grows with the text: `python -m benchmarks.scaling`. Linear growth gives ratios near 10."""

import time

from benchmarks import prose
from benchmarks.page import SIDES
from inspector.analysis.comparison import Comparison
from inspector.engines.trust import Access
from inspector.model.report import Settings


def seconds(comparison, text):
    start = time.perf_counter()
    report = comparison.report(text, Settings())
    assert not any(side.error for side in report.sides), report.verdict
    return time.perf_counter() - start


def main():
    comparison = Comparison(SIDES, Access())
    seconds(comparison, "warm")
    for name, text in {
        "prose": prose(2_000_000),
        "unknown and dropped characters": ("a\x04b 🦊 서울  " * 200_000)[:2_000_000],
    }.items():
        short, long = seconds(comparison, text[:200_000]), seconds(comparison, text)
        print(f"{name}: 2,000,000 characters take {long:.1f} s, {long / short:.1f} times 200,000")


if __name__ == "__main__":
    main()
