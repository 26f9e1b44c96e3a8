"""The jobs of the differential test, and the srun lines that it makes up for them."""

import re
import shlex
from dataclasses import dataclass, field
from random import Random

NODES = ["n1", "n2", "n3", "n4"]
MEMORY = "--conf=SelectTypeParameters=CR_Core_Memory"


@dataclass(frozen=True)
class Shape:
    sandbox: str
    job: str
    # What the job has on each node.
    cpus: tuple[int, ...]
    gpus: int = 0
    memory: int = 0
    threads: int = 1
    tasks_per_node: int = 0

    @property
    def is_bound(self) -> bool:
        """Only nodes this small have their tasks bound on every machine."""
        return max(self.cpus) <= 2

    def cpus_on(self, node: str) -> int:
        return self.cpus[NODES.index(node)]


SHAPES = {
    "bound": Shape(f"-N4 --cpus=2 --gpus=2 {MEMORY}", "-N4 --exclusive --gres=gpu:2 --mem=2000", (2,) * 4, 2, 2000),
    "gpus": Shape(f"-N4 --cpus=2:4:1 --gpus=4 {MEMORY}", "-N4 --exclusive --gres=gpu:4 --mem=0", (8,) * 4, 4, 4000),
    "threads": Shape("-N4 --cpus=2:2:2 --gpus=2", "-N4 -n8 --exclusive --gpus-per-node=2", (8,) * 4, 2, threads=2),
    "uneven": Shape("-N4 --cpus=2,8,4,4", "-N4 --exclusive", (2, 8, 4, 4)),
    "partial": Shape(f"-N4 --cpus=8 {MEMORY}", "-N4 --ntasks-per-node=2 -c2 --mem-per-cpu=400", (4,) * 4,
                     memory=1600, tasks_per_node=2),
    "packing": Shape("-N4 --cpus=4 --conf=SelectTypeParameters=CR_Core,CR_Pack_Nodes", "-N4 --exclusive", (4,) * 4),
}

# The variables from which srun takes an option.
VARIABLES = {
    "ntasks": ["SLURM_NTASKS"],
    "cpus-per-task": ["SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK"],
    "ntasks-per-node": ["SLURM_NTASKS_PER_NODE"],
    "ntasks-per-gpu": ["SLURM_NTASKS_PER_GPU"],
    "threads-per-core": ["SLURM_THREADS_PER_CORE"],
    "hint": ["SLURM_HINT"],
    "exact": ["SLURM_EXACT"],
    "overcommit": ["SLURM_OVERCOMMIT"],
    "distribution": ["SLURM_DISTRIBUTION"],
    "gres": ["SLURM_STEP_GRES"],
    "gpus": ["SLURM_GPUS"],
    "gpus-per-task": ["SLURM_GPUS_PER_TASK"],
    "cpus-per-gpu": ["SLURM_CPUS_PER_GPU"],
}


@dataclass
class Line:
    # By their long names. A switch has None.
    options: dict[str, str | None] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)

    @property
    def named_ranks(self) -> int:
        return max((int(last) + 1 for last in re.findall(r"\n1-(\d+)", self.files.get("programs", ""))), default=0)

    @property
    def stated_ranks(self) -> int:
        return 0 if "*" in self.files.get("programs", "") else self.named_ranks

    def words(self) -> list[str]:
        return [f"--{name}" if value is None else f"--{name}={value}" for name, value in self.options.items()]

    def value(self, option: str) -> str:
        """Typed, or from its variable. Empty if neither."""
        variable = VARIABLES.get(option, [""])[0]
        return str(self.options.get(option) or self.variables.get(variable, ""))

    def has(self, option: str) -> bool:
        return option in self.options or self.value(option) != ""

    def count(self, option: str) -> int:
        return int(self.value(option).rpartition(":")[2] or 0)

    def nodes(self, option: str) -> list[str]:
        return [node for node in self.value(option).split(",") if node]

    def plus(self, other: "Line") -> "Line":
        return Line(self.options | other.options, self.variables | other.variables, self.files | other.files)

    def __str__(self) -> str:
        settings = [f"{name}={value}" for name, value in self.variables.items()]
        return shlex.join([*settings, "srun", *self.words()]) + "".join(f" {text!r}" for text in self.files.values())


class Generator:
    def __init__(self, shape: Shape, seed: str) -> None:
        self.shape = shape
        self.dice = Random(seed)
        self.line = Line()

    def add(self, option: str, *values: object) -> None:
        value = self.dice.choice(values) if values else None
        if option in VARIABLES and self.dice.random() < 0.15:
            self.line.variables |= {name: str(value or 1) for name in VARIABLES[option]}
        else:
            self.line.options[option] = None if value is None else str(value)

    def maybe(self, chance: float, option: str, *values: object) -> None:
        if self.dice.random() < chance:
            self.add(option, *values)

    def some_nodes(self, most: int) -> str:
        return ",".join(self.dice.sample(NODES, self.dice.randint(1, most)))

    def add_counts(self) -> None:
        self.maybe(0.5, "nodes", 1, 1, 2, 2, 3, 4, "1-2", "1-4", "2-3", "2-8")
        if self.dice.random() < 0.12:
            last = self.dice.choice([1, 2, 5, 7])
            rest = self.dice.choice(["", "", "* TASK rest\n"])
            self.line.files["programs"] = f"# roles\n0 TASK first\n1-{last} TASK others\n{rest}"
            self.add("multi-prog")
            self.maybe(0.2, "ntasks", last + 1)
        else:
            self.maybe(0.6, "ntasks", 1, 2, 2, 3, 4, 4, 5, 6, 8, 12)
        self.maybe(0.15, "ntasks-per-node", 1, 2, 2, 3)
        self.maybe(0.05, "ntasks-per-socket", 1, 2)
        self.maybe(0.05, "ntasks-per-core", 1)
        self.maybe(0.03, "extra-node-info", "1:1:1", "1:2:1")

    def add_cpus_and_memory(self) -> None:
        self.maybe(0.3, "cpus-per-task", 1, 1, 2, 2, 3, 4)
        if not self.line.has("cpus-per-task"):
            self.maybe(0.06, "tres-per-task", "cpu=2", "cpu:2")
        self.maybe(0.1, "exact")
        self.maybe(0.04, "exclusive")
        self.maybe(0.04, "overlap")
        self.maybe(0.05, "overcommit")
        self.maybe(0.1, "cpu-bind", "cores", "threads", "none")
        if self.shape.threads > 1:
            self.maybe(0.1, "threads-per-core", 1, 2)
            self.maybe(0.1, "hint", "nomultithread", "compute_bound")
        if self.shape.memory and self.dice.random() < 0.3:
            self.add(*self.dice.choice([("mem", 0, 500, 1500), ("mem-per-cpu", 100, 500, 800)]))

    def add_gpus(self) -> None:
        kind = self.dice.choice(["gres", "gpus", "gpus-per-node", "gpus-per-task", "ntasks-per-gpu"])
        values = {"gres": ["gpu:1", "gpu:2", "none"], "gpus": ["1", "2", "3", "4", "6"]}
        self.add(kind, *values.get(kind, ["1", "2"]))
        if kind not in ("gpus-per-task", "ntasks-per-gpu") and not self.line.has("ntasks-per-node"):
            self.maybe(0.2, "ntasks-per-gpu", 1, 2)
        if not self.line.has("cpus-per-task"):
            self.maybe(0.2, "cpus-per-gpu", 1, 2, 4)
        if self.shape.memory and not self.line.has("mem") and not self.line.has("mem-per-cpu"):
            self.maybe(0.1, "mem-per-gpu", 500, 1500)
        self.maybe(0.05, "gpu-bind", "single:1", "closest")

    def add_places(self) -> None:
        self.maybe(0.25, "distribution", "block", "cyclic", "plane=2", "block:block", "cyclic:cyclic", "block,pack",
                   "block,nopack")
        chance = self.dice.random()
        if chance < 0.2:
            self.add("nodelist", self.some_nodes(3))
        elif chance < 0.3:
            self.add("exclude", self.some_nodes(2))
        elif chance < 0.34:
            self.add("relative", 1, 2)
        elif chance < 0.38:
            ranks = self.dice.choices(NODES, k=self.line.count("ntasks") or 3)
            self.line.options |= {"distribution": "arbitrary", "nodelist": ",".join(ranks)}
            self.line.options.pop("nodes", None)

    def next(self) -> Line:
        self.line = Line()
        self.add_counts()
        self.add_cpus_and_memory()
        if self.shape.gpus and self.dice.random() < 0.55:
            self.add_gpus()
        self.add_places()
        return self.line
