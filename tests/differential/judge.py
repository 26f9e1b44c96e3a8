"""Compares what a line did with the plugin to what it does without."""

import re
from collections.abc import Callable, Iterator

from lines import NODES, Line, Shape
from outcome import Outcome
from variants import Row, Variant

# These differ from one step to the next, or are the plugin's own. docs/options.md says why SLURM_CPU_BIND goes.
NEVER_COMPARED = re.compile(
    r"SLURM_(STEP_?ID|.*_PORT|.*_PID|JOB_(START|END)_TIME|JOB_SLUID|STEPLACE_.*|CPU_BIND)|STEPLACE_.*|_?SLURM_SPANK_.*")
# These follow from which nodes the ranks are on.
BY_MAP = re.compile(
    r"SLURMD_(NODENAME|TRES_BIND)|HOSTNAME|TMPDIR|.*_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK"
    r"|SLURM_(NODEID|LOCALID|GTIDS|NNODES|.*_ON_NODE|(STEP_)?TASKS_PER_NODE|STEP_(NODELIST|NUM_NODES|GPUS)"
    r"|TOPOLOGY_.*|CPU_BIND_(LIST|TYPE|VERBOSE))")
OWN_CPUS = re.compile(r"SLURM_(CPUS_ON_NODE|CPU_BIND_.*|TRES_PER_TASK)")
PLACING = ("rank0", "placement", "node-order")

# Runs a line without the plugin, beside the step that is named.
RunPlain = Callable[[Line, str], Outcome]


class Fault(Exception):
    pass


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise Fault(fault)


def broken_limits(shape: Shape, line: Line, outcome: Outcome) -> Iterator[str]:
    """The line's own options that an outcome does not keep to."""
    derived = re.findall(r"cpu[:=](\d+)", outcome.tasks[0].variables.get("SLURM_TRES_PER_TASK", ""))
    cpus_per_task = max([line.count("cpus-per-task"), 1, *map(int, derived)])
    # srun ignores --hint beside any of these.
    rivals = {"cpu-bind", "ntasks-per-core", "threads-per-core", "extra-node-info"}
    is_hinted = line.has("hint") and not rivals & line.options.keys()
    one_thread = line.count("threads-per-core") == 1 or is_hinted
    for node, tasks in outcome.shares.items():
        cpus = shape.cpus_on(node) // (shape.threads if one_thread else 1)
        gpus = outcome.gpus_on(node)
        if not line.has("overcommit") and tasks * cpus_per_task > cpus:
            yield "cpus-per-task"
        if tasks > int(line.options.get("ntasks-per-node") or tasks) and line.value("distribution") != "arbitrary":
            yield "ntasks-per-node"
        if line.has("ntasks-per-gpu") and tasks > gpus * line.count("ntasks-per-gpu"):
            yield "ntasks-per-gpu"
        if gpus == 0 and line.has("gpus"):
            yield "gpus"
        if gpus < tasks * line.count("gpus-per-task"):
            yield "gpus-per-task"
        if outcome.gpus_held_on(node) * line.count("cpus-per-gpu") > shape.cpus_on(node):
            yield "cpus-per-gpu"
        if max(outcome.gpus_held_on(node) * line.count("mem-per-gpu"),
               tasks * cpus_per_task * line.count("mem-per-cpu")) > shape.memory:
            yield "mem"
    if outcome.gpu_count < min(line.count("gpus"), len(outcome.tasks) if binds_gpus(line) else 99):
        yield "gpus"
    listed, used = set(line.nodes("nodelist")), set(outcome.map)
    # A list that is longer than the step's node count is cut with a warning, or is a choice for a range.
    may_be_cut = "nodes" in outcome.errors or "-" in line.value("nodes")
    if not (listed <= used or used < listed and may_be_cut) or set(line.nodes("exclude")) & used:
        yield "nodelist"
    if len(outcome.tasks) < int(line.options.get("ntasks") or 0):
        yield "ntasks"
    if len(outcome.tasks) < line.named_ranks:
        yield "multi-prog"
    if set(NODES[:line.count("relative")]) & set(outcome.map):
        yield "relative"
    least, _, most = line.value("nodes").partition("-")
    # srun cuts the count to its own task count, which the controller may then raise for --ntasks-per-gpu.
    cut = re.search(r"setting nnodes to (\d+)", outcome.errors)
    tasks = int(cut[1]) if cut else len(outcome.tasks)
    if least and not min(int(least), tasks) <= len(outcome.shares) <= int(most or least):
        yield "nodes"


def binds_gpus(line: Line) -> bool:
    """Each task then sees only some of the step's."""
    return line.has("gpu-bind") or line.has("ntasks-per-gpu")


class Judge:
    def __init__(self, shape: Shape, line: Line, variant: Variant, plain: Outcome, ours: Outcome) -> None:
        self.shape, self.line, self.variant, self.plain, self.ours = shape, line, variant, plain, ours
        self.rows: set[Row] = set()
        self.places = any(option in variant.extra.options for option in PLACING)
        self.plains_faults = set(broken_limits(shape, line, plain)) if plain.ran else set()
        self.overlaps = "share-with" in variant.extra.options or variant.row == Row.JOIN

    def judge(self, run_plain: RunPlain) -> set[Row]:
        """The rows of the table that the differences fall under. Any other difference raises a Fault."""
        require(self.ours.status is not None, "it hangs, or crashes Slurm")
        # Plain srun leaks its step after some failures.
        require(self.plain.is_leaked or not self.ours.is_leaked, "it leaves its step in Slurm")
        if not self.ours.ran:
            self.judge_failure()
            return self.rows
        faults = set(broken_limits(self.shape, self.line, self.ours)) - self.plains_faults
        if "Ignoring --ntasks-per-node" in self.ours.errors:
            faults.discard("ntasks-per-node")
        if faults and not self.plain.ran and self.is_slurms_own_doing(run_plain):
            faults.clear()
        require(not faults, f"it breaks {sorted(faults)}")
        require(self.variant.rank0 in ("", self.ours.map[0]), "rank 0 is astray")
        if not self.plain.ran:
            self.judge_rescue()
            return self.rows
        self.judge_task_count()
        self.judge_shares()
        self.judge_variables()
        same_map = self.plain if self.ours.map == self.plain.map else run_plain(self.pinned_line(), "")
        # Plain srun takes no map that has fewer ranks than its own --multi-prog file.
        if same_map.ran or len(self.ours.tasks) >= self.line.named_ranks:
            self.judge_resources(same_map)
        return self.rows

    def is_slurms_own_doing(self, run_plain: RunPlain) -> bool:
        """Whether plain srun, which refuses the line on idle nodes, does just the same once it has ours."""
        if not self.variant.steers:
            same = run_plain(self.line, "neighbour")
        elif self.line.has("overlap"):
            same = run_plain(self.pinned_line(), "")
        else:
            return False
        return same.ran and [(task.node, task.gpus) for task in same.tasks] == [
            (task.node, task.gpus) for task in self.ours.tasks]

    def judge_failure(self) -> None:
        if not self.plain.ran:
            require(self.ours.status == self.plain.status or not self.ours.tasks, "its status differs")
            return
        refusal = re.search(r"error: steplace: (.*)", self.ours.errors)
        if refusal is None or self.ours.tasks or not self.variant.steers:
            raise Fault("it fails, and plain srun does not")
        require(bool(re.search(r"(^|[ (])--?[a-zA-Z]", refusal[1])), "its refusal names no option")
        contradicts = self.places and self.line.value("distribution") == "arbitrary"
        require(contradicts or bool(self.plains_faults), "it is refused, though plain srun keeps to all of its limits")
        self.rows.add(Row.LIMIT)

    def judge_rescue(self) -> None:
        is_refused_for_its_nodes = "Unable to create step" in self.plain.errors or self.line.has("multi-prog")
        require(self.variant.steers or is_refused_for_its_nodes, "it runs, and plain srun does not")
        typed = int(self.line.options.get("ntasks") or 0)
        require(typed in (0, len(self.ours.tasks)) or self.line.has("ntasks-per-gpu"), "its task count is not -n")
        self.rows.add(Row.RESCUED)

    def judge_task_count(self) -> None:
        line, count = self.line, len(self.ours.tasks)
        if count == len(self.plain.tasks):
            return
        fills_nodes = (line.has("cpus-per-task") or line.has("tres-per-task")) and not (
            line.has("ntasks") or line.has("multi-prog"))
        is_typed = count == int(line.options.get("ntasks") or 0)
        if self.has_tasks_per_node() and count in (line.count("ntasks"), line.stated_ranks):
            self.rows.add(Row.STATED)
        elif fills_nodes and self.variant.steers and (self.plains_faults or line.has("nodelist")):
            self.rows.add(Row.LIMIT)
        elif fills_nodes and self.variant.company == "holder" and "-" in line.value("nodes") and line.has("nodelist"):
            self.rows.add(Row.RANGE)
        else:
            require(self.variant.steers and line.has("ntasks-per-gpu") and is_typed, "its task count differs")
            self.rows.add(Row.TASKS_PER_GPU)

    def has_tasks_per_node(self) -> bool:
        return self.line.has("ntasks-per-node") or self.shape.tasks_per_node > 0

    def exceeds_soft_limit(self) -> bool:
        """Whether plain srun has passed a limit that steplace keeps to where it can."""
        most = max(self.plain.shares.values())
        per_node = self.line.count("ntasks-per-node") or self.shape.tasks_per_node
        per_socket = self.line.count("ntasks-per-socket") if self.variant.steers else 0
        return 0 < per_node < most or 0 < per_socket < most or self.line.has("ntasks-per-core")

    def judge_shares(self) -> None:
        line, plain, ours, row = self.line, self.plain, self.ours, self.variant.row
        if ours.map == plain.map:
            return
        require(row != Row.MAP, "its map differs")
        if len(ours.tasks) != len(plain.tasks):
            return
        has_as_many_nodes = len(ours.shares) == len(plain.shares)
        is_even = len(set(self.shape.cpus)) == 1
        is_limited = bool(self.plains_faults) or self.exceeds_soft_limit()
        if row == Row.JOIN or ours.layout == plain.layout or (has_as_many_nodes and not is_even):
            self.rows.add(row)
        elif row in (Row.FEWEST, Row.PACK) and len(ours.shares) <= len(plain.shares):
            self.rows.add(row)
        elif row == Row.SPREAD and len(ours.shares) >= len(plain.shares):
            self.rows.add(row)
        elif "-" in line.value("nodes") and (self.variant.company == "holder" or self.places):
            self.rows.add(Row.RANGE)
        elif is_limited:
            self.rows.add(Row.LIMIT)
        elif ",pack" in plain.tasks[0].variables.get("SLURM_DISTRIBUTION", "") or ",pack" in line.value("distribution"):
            self.rows.add(Row.PACKED)
        else:
            require(self.variant.steers and line.has("ntasks-per-gpu"), "its ranks are shared out otherwise")
            self.rows.add(Row.TASKS_PER_GPU)

    def is_bound_by_us(self) -> bool:
        return self.variant.company == "hub" and "n2" in self.ours.map

    def compare(self, other: Outcome, is_compared: Callable[[str], bool]) -> None:
        for rank, (theirs, mine) in enumerate(zip(other.tasks, self.ours.tasks)):
            for name in sorted(theirs.variables.keys() | mine.variables.keys()):
                expected, found = theirs.variables.get(name), mine.variables.get(name)
                if expected == found or NEVER_COMPARED.fullmatch(name) or not is_compared(name):
                    continue
                require(self.is_bound_by_us() and bool(OWN_CPUS.fullmatch(name)),
                        f"rank {rank} has {name}={found}, not {expected}")
                self.rows.add(Row.SHARED)

    def judge_variables(self) -> None:
        exempt: set[str] = set()
        if "node-exclusive" in self.variant.extra.options or self.variant.extra.variables:
            require(all(task.variables["SLURM_NODELIST"] == task.variables["SLURM_STEP_NODELIST"]
                        for task in self.ours.tasks), "SLURM_NODELIST is not the step's")
            exempt.add("SLURM_NODELIST")
        if "confine" in self.variant.extra.options:
            exempt |= {name for name in self.ours.tasks[0].variables if re.match("OMPI_|PRTE_|MV2_|MVP_", name)}
        if self.line.value("distribution") == "arbitrary" and self.variant.steers:
            exempt.add("SLURM_DISTRIBUTION")
        # srun's default goes by whether a node has several tasks.
        if not self.line.has("distribution") and len(self.ours.shares) != len(self.plain.shares):
            exempt.add("SLURM_DISTRIBUTION")
        # A map states the count, which the controller would otherwise raise after srun has chosen that default.
        if not self.line.has("distribution") and self.variant.row == Row.MAP and self.line.has("ntasks-per-gpu"):
            exempt.add("SLURM_DISTRIBUTION")
        # Plain srun drops the option where it does not suit the job's node count.
        if self.ours.tasks[0].variables.get("SLURM_NTASKS_PER_NODE") == self.line.options.get("ntasks-per-node", ""):
            exempt.add("SLURM_NTASKS_PER_NODE")
        if len(self.ours.tasks) != len(self.plain.tasks):
            exempt |= {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS"}
        self.compare(self.plain, lambda name: name not in exempt and not BY_MAP.fullmatch(name))

    def pinned_line(self) -> Line:
        """The line for which plain srun has our map."""
        pinned = self.line.plus(Line({"ntasks": str(len(self.ours.tasks)), "nodelist": ",".join(self.ours.map),
                                      "distribution": "arbitrary"}))
        for option in ("nodes", "exclude", "relative", "ntasks-per-node"):
            pinned.options.pop(option, None)
        pinned.variables["SLURM_NTASKS_PER_NODE"] = ""
        return pinned

    def judge_resources(self, same_map: Outcome) -> None:
        require(same_map.map == self.ours.map, f"plain srun does not take its map: {same_map}")
        is_shared_evenly = self.overlaps and self.line.has("gpus") and len(self.ours.shares) > 1
        if is_shared_evenly and any(same_map.gpus_on(node) != self.ours.gpus_on(node) for node in self.ours.shares):
            counts = [self.ours.gpus_on(node) for node in self.ours.shares]
            is_even = max(counts) - min(counts) <= 1
            require(is_even or binds_gpus(self.line), "its GPUs are not shared evenly")
            self.rows.add(Row.SHARED)
            return
        self.compare(same_map, lambda name: bool(BY_MAP.fullmatch(name)))
        cpus = [[task.cpus_allowed for task in outcome.tasks] for outcome in (same_map, self.ours)]
        if cpus[0] == cpus[1] and same_map.tres == self.ours.tres:
            return
        require(self.is_bound_by_us(), f"it has CPUs {cpus[1]} and {self.ours.tres}, not {cpus[0]} and {same_map.tres}")
        self.rows.add(Row.SHARED)
