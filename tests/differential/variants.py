"""The ways in which a line is run with the plugin, and what each of them may change."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from lines import NODES, Line, Shape
from outcome import Outcome


class Row(Enum):
    """A difference from plain srun. The value is how its row starts in the node-count table of docs/options.md."""

    OTHER_NODES = "None of these, or no option of ours"
    FEWEST = "`--node-exclusive` and `-n`"
    ONE_A_NODE = "`STEPLACE_NODE_EXCLUSIVE=1`"
    PACK = "`--placement=pack`"
    SPREAD = "`--placement=spread`"
    JOIN = "`--rank0=step:STEP`"
    ORDER = "`--rank0=NODE`"
    MAP = "`--placement=like:`"
    SHARED = "A node that it shares"
    RANGE = "`-N MIN-MAX`"
    PACKED = "`-m pack`"
    STATED = "`-n` or `--multi-prog`"
    TASKS_PER_GPU = "`--ntasks-per-gpu`"
    LIMIT = "More than its nodes hold"
    RESCUED = "A request that plain srun refuses"


@dataclass
class Variant:
    extra: Line
    company: str = ""
    row: Row = Row.OTHER_NODES
    steers: bool = True
    rank0: str = ""
    # Options for a run of the same line that must come first.
    model: Line | None = None


def option(name: str, value: str | None = None) -> Line:
    return Line({name: value})


def exclusive(line: Line, by_variable: bool) -> Variant:
    extra = Line(variables={"STEPLACE_NODE_EXCLUSIVE": "1"}) if by_variable else option("node-exclusive")
    if by_variable and line.options.get("ntasks") == str(len(NODES)) and "nodes" not in line.options:
        return Variant(extra, row=Row.ONE_A_NODE)
    return Variant(extra, row=Row.FEWEST if "ntasks" in line.options else Row.OTHER_NODES)


def rank0(where: str, node: str, row: Row, plain: Outcome, company: str = "") -> Variant | None:
    """Only for a node that plain srun has used, so that the line does not rule it out."""
    return Variant(option("rank0", where), company, row, rank0=node) if node in plain.map else None


def most_cpus(shape: Shape, plain: Outcome) -> Variant | None:
    if len(set(shape.cpus)) == 1:
        return Variant(option("rank0", "most-cpus"), row=Row.PACK)
    return rank0("most-cpus", max(NODES, key=shape.cpus_on), Row.PACK, plain)


def plains_map(line: Line, plain: Outcome, by_step: bool) -> Variant | None:
    if not plain.ran or line.count("ntasks") not in (0, len(plain.tasks)):
        return None
    from_file = Line({"placement": "file:map"}, files={"map": "\n".join(plain.map)})
    if not by_step:
        return Variant(from_file, row=Row.MAP)
    return Variant(option("placement", "like:model"), row=Row.MAP, model=from_file.plus(option("job-name", "model")))


BESIDE = Variant(Line(), company="holder", steers=False)

# Each gives None for a line that it does not suit.
OPTIONS: list[Callable[[Shape, Line, Outcome], Variant | None]] = [
    lambda shape, line, plain: exclusive(line, False),
    lambda shape, line, plain: Variant(option("placement", "pack"), row=Row.PACK),
    lambda shape, line, plain: rank0(plain.map[-1], plain.map[-1], Row.ORDER, plain) if plain.ran else None,
    lambda shape, line, plain: Variant(option("queue-lane", "lane")),
    lambda shape, line, plain: Variant(option("placement", "spread"), row=Row.SPREAD),
    lambda shape, line, plain: Variant(option("node-order", "n3,n2"), row=Row.ORDER),
    lambda shape, line, plain: exclusive(line, True),
    lambda shape, line, plain: plains_map(line, plain, False),
    lambda shape, line, plain: Variant(option("share-with", "any"), company="holder"),
    lambda shape, line, plain: most_cpus(shape, plain),
    lambda shape, line, plain: Variant(option("after-step", "ok:1.0")),
    lambda shape, line, plain: rank0("step:hub", "n2", Row.JOIN, plain, company="hub"),
    lambda shape, line, plain: Variant(option("share-with", "hub"), company="hub"),
    lambda shape, line, plain: rank0("batch", "n1", Row.ORDER, plain),
    lambda shape, line, plain: plains_map(line, plain, True),
    lambda shape, line, plain: Variant(option("confine"), steers=False) if shape.is_bound else None,
    lambda shape, line, plain: rank0("here", "n1", Row.ORDER, plain),
    lambda shape, line, plain: Variant(Line(dict.fromkeys(["show-map", "report-bindings"])), steers=False),
]
