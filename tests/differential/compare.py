"""Runs made-up srun lines with and without the plugin, and fails if steering changes what it should not."""

import argparse
import sys
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from cluster import Cluster
from judge import Fault, Judge
from lines import SHAPES, Generator, Line, Shape
from outcome import Outcome
from variants import BESIDE, OPTIONS, Row, Variant

# A line that Slurm can never start may pend for good.
IMMEDIATE = Line({"immediate": None})
BATCH_SIZE = 20


class Comparison:
    def __init__(self, shape: Shape, options_a_line: int) -> None:
        self.shape = shape
        self.options_a_line = options_a_line
        self.options = cycle(OPTIONS)
        self.oracle = Cluster(shape, has_plugin=False)
        self.cluster = Cluster(shape, has_plugin=True)
        self.counts: Counter[str] = Counter()

    def run_plain(self, line: Line, company: str = "") -> Outcome:
        return self.oracle.run(line.plus(IMMEDIATE), company)

    def variants_for(self, line: Line, plain: Outcome) -> list[Variant]:
        suited = filter(None, (option(self.shape, line, plain) for option in self.options))
        return [BESIDE, *islice(suited, self.options_a_line if plain.ran else 1)]

    def run_batch(self, lines: list[Line]) -> None:
        plains = [self.run_plain(line) for line in lines]
        self.counts.update({"lines": len(lines), "lines that plain srun runs": sum(plain.ran for plain in plains)})
        self.counts.update("lines that hang or crash plain Slurm" for plain in plains if plain.status is None)
        runs = [(line, plain, variant) for line, plain in zip(lines, plains) if plain.status is not None
                for variant in self.variants_for(line, plain)]
        # A step that keeps others company is started once for all of them.
        for line, plain, variant in sorted(runs, key=lambda run: run[2].company):
            if variant.model and not self.cluster.run(line.plus(variant.model)).ran:
                continue
            steered = line.plus(variant.extra)
            ours = self.cluster.run(steered if plain.ran else steered.plus(IMMEDIATE), variant.company)
            self.counts["runs with the plugin"] += 1
            try:
                rows = Judge(self.shape, line, variant, plain, ours).judge(self.run_plain)
                self.counts.update(row.name for row in rows)
            except Fault as fault:
                self.counts["faults"] += 1
                print(f"FAULT: {fault}\n  {steered} [{variant.company}]\n  plain: {plain}\n  ours:  {ours}", flush=True)


def undocumented_rows() -> list[Row]:
    manual = (Path(__file__).resolve().parents[2] / "docs/options.md").read_text()
    return [row for row in Row if f"\n| {row.value}" not in manual]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("--lines", type=int, required=True)
    parser.add_argument("--seed", required=True)
    parser.add_argument("--options", type=int, default=2, help="how many of our options each line gets, in turn")
    arguments = parser.parse_args()

    shape = SHAPES[arguments.shape]
    generator = Generator(shape, f"{arguments.shape} {arguments.seed}")
    lines = [generator.next() for _ in range(arguments.lines)]
    comparison = Comparison(shape, arguments.options)
    try:
        for start in range(0, len(lines), BATCH_SIZE):
            comparison.run_batch(lines[start:start + BATCH_SIZE])
    finally:
        comparison.oracle.stop()
        comparison.cluster.stop()
    counts = comparison.counts
    print(f"{arguments.shape}, seed {arguments.seed}:", ", ".join(f"{count} {what}" for what, count in counts.items()))
    if missing := undocumented_rows():
        sys.exit(f"the node-count table of docs/options.md has no row for {missing}")
    if counts["lines that plain srun runs"] < len(lines) / 4:
        sys.exit("plain srun refuses too many of the lines for them to show anything")
    return 1 if counts["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
