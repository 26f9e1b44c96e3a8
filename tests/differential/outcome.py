"""What came of one srun, by its tasks' own word."""

from collections import Counter
from dataclasses import dataclass


@dataclass
class Task:
    variables: dict[str, str]
    cpus_allowed: str

    @property
    def node(self) -> str:
        return self.variables["SLURMD_NODENAME"]

    @property
    def gpus(self) -> set[str]:
        listed = self.variables.get("CUDA_VISIBLE_DEVICES", "").split(",")
        return {gpu for gpu in listed if gpu.isdigit()}


@dataclass
class Outcome:
    # None if srun had to be killed.
    status: int | None
    errors: str
    tres: str
    tasks: list[Task]
    # Whether the controller still has the step after srun's end.
    is_leaked: bool = False

    @property
    def ran(self) -> bool:
        return self.status == 0

    @property
    def map(self) -> list[str]:
        return [task.node for task in self.tasks]

    @property
    def shares(self) -> Counter[str]:
        return Counter(self.map)

    @property
    def layout(self) -> list[int]:
        """The map, with the nodes numbered in rank order."""
        nodes = list(self.shares)
        return [nodes.index(node) for node in self.map]

    def gpus_on(self, node: str) -> int:
        return len({gpu for task in self.tasks if task.node == node for gpu in task.gpus})

    def gpus_held_on(self, node: str) -> int:
        """Also those that no task is bound to."""
        held = [int(task.variables.get("SLURM_GPUS_ON_NODE", 0)) for task in self.tasks if task.node == node]
        return max(self.gpus_on(node), *held)

    @property
    def gpu_count(self) -> int:
        return sum(self.gpus_on(node) for node in self.shares)

    def __str__(self) -> str:
        shares = " ".join(f"{node}:{tasks}/{self.gpus_on(node)}gpu" for node, tasks in self.shares.items())
        return f"status {self.status}, {shares or 'no tasks'}, {self.tres} {self.errors.strip()[:400]!r}"
