"""Random mixes of steps in a job of 2 nodes with 4 GPUs each:  gpu_mixes.py GPU-TASK MIXES SEED

Each step runs until it is told to end. The judge goes by what the tasks have written in gpus.log.
"""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

NODES = ["n1", "n2"]
GPUS = {0, 1, 2, 3}
DEADLINE = float(os.environ.get("DEADLINE", "60"))


@dataclass
class Step:
    name: str
    kind: str
    nodes: list[str]
    # For each node. 0 for a step that names none.
    gpus: int
    # The step that it joins, shares with, or runs inside.
    host: "Step | None" = None

    def is_in(self, other: "Step") -> bool:
        return self.kind == "nested" and self.host is other

    def has_ended(self) -> bool:
        return Path(f"{self.name}.status").exists()


def make_step(dice: random.Random, name: str, hosts: list[Step]) -> Step:
    kind = dice.choice(["plain", "plain", "exclusive"] + 2 * ["nested", "sharing", "joining"] * bool(hosts))
    if kind in ("plain", "exclusive"):
        nodes = NODES if dice.random() < 0.2 else [dice.choice(NODES)]
        return Step(name, kind, nodes, dice.choice([1, 1, 2, 2, 3, 0]))
    host = dice.choice(hosts)
    may_spread = kind == "sharing" or (kind == "nested" and host.kind == "plain")
    most = host.gpus if kind == "nested" else 2
    return Step(name, kind, NODES if may_spread and dice.random() < 0.3 else host.nodes, dice.randint(1, most), host)


def submit(step: Step, task: str, dice: random.Random) -> None:
    count = len(step.nodes)
    words = ["srun", "--quiet", "-J", step.name, f"-N{count}", f"-n{count}", "-c1", "--cpu-bind=none"]
    words.append("--nodelist=" + ",".join(step.nodes))
    # A nested srun may inherit the other options from its parent.
    forms = ["--gres=gpu:{}"] if step.host is None else ["--gres=gpu:{}", "--gpus-per-node={}", "--gpus-per-task={}"]
    words += [dice.choice(forms).format(step.gpus)] if step.gpus else []
    words += ["--node-exclusive"] if step.kind == "exclusive" else []
    if step.host and step.kind != "nested":
        words.append(("--share-with=" if step.kind == "sharing" else "--rank0=step:") + step.host.name)
    name = step.name
    script = f"{shlex.join([*words, task, name])} 2>{name}.log & echo $! >{name}.pid; wait $!; echo $? >{name}.status"
    if step.host and step.kind == "nested":
        Path(f"{name}.script").write_text(script)
        Path(f"{name}.script").rename(f"{step.host.name}.{name}.run")
    else:
        subprocess.Popen(["bash", "-c", script], stdin=subprocess.DEVNULL)


def read_log() -> list[tuple[int, str, str, str, set[int]]]:
    """Time, event, step, node and GPUs."""
    lines = [line.split() for line in Path("gpus.log").read_text().splitlines()]
    return sorted((int(at), event, name, node, set(map(int, gpus.split(","))) - {-1})
                  for event, name, _, node, at, gpus in lines)


def check_no_gpu_twice(steps: dict[str, Step]) -> None:
    held: dict[tuple[str, str], set[int]] = {}
    for _, event, name, node, gpus in read_log():
        step = steps[name]
        if event == "end":
            del held[name, node]
            continue
        assert len(gpus) == (step.gpus or len(GPUS)), f"{step} got {gpus} on {node}"
        for (other, where), theirs in held.items():
            if where == node and step.is_in(steps[other]):
                assert gpus <= theirs, f"{step} got {gpus} on {node}, and its parent has {theirs}"
            elif where == node:
                assert not gpus & theirs, f"{step} and {steps[other]} both got {gpus & theirs} on {node}"
        held[name, node] = gpus


def fits(step: Step, steps: dict[str, Step]) -> bool:
    held = {(name, node): gpus for _, _, name, node, gpus in read_log() if not steps[name].has_ended()}
    for node in step.nodes:
        present = {name: gpus for (name, where), gpus in held.items() if where == node}
        strangers = [steps[name] for name in present if steps[name] is not step.host]
        if any("exclusive" in (step.kind, other.kind) for other in strangers):
            return False
        parent = next((name for name in present if step.is_in(steps[name])), None)
        free = present.pop(parent) if parent else GPUS
        if len(free.difference(*present.values())) < (step.gpus or len(GPUS)):
            return False
    return True


def waiters() -> dict[str, str]:
    """Their reasons, by name."""
    status = json.loads(subprocess.check_output(["steplace", "status", "--json"]))
    return {step["name"]: step["reason"] for step in status["steps"] if step["state"] == "waiting"}


def is_settled(steps: dict[str, Step]) -> bool:
    """Whether each step runs, or waits for a cause: it does not fit, or nodes are kept for one that does not."""
    reasons = waiters()
    started = Counter(name for _, event, name, _, _ in read_log() if event == "start")
    pending = [step for step in steps.values() if not step.has_ended() and started[step.name] < len(step.nodes)]
    if any(step.name not in reasons for step in pending):
        return False
    fitting = [step for step in pending if fits(step, steps)]
    return not fitting or (len(fitting) < len(pending) and all("kept for" in reasons[step.name] for step in fitting))


def wait_until(condition: Callable[[], bool], steps: dict[str, Step]) -> None:
    end = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < end, f"stuck: {waiters()} among {list(steps.values())} after {read_log()}"
        time.sleep(0.02)


def end_one(steps: dict[str, Step], dice: random.Random) -> None:
    live = [step for step in steps.values() if not step.has_ended()]
    free_to_end = [step for step in live if not any(other.host is step for other in live)]
    running = [step for step in free_to_end if Path(f"{step.name}.started").exists()]
    # A guest may wait for the GPUs of its own host.
    step = dice.choice(running or [step for step in free_to_end if step.host])
    Path(f"{step.name}.go").touch()
    if not running:
        os.kill(int(Path(f"{step.name}.pid").read_text()), signal.SIGTERM)
    status = Path(f"{step.name}.status")
    wait_until(lambda: status.exists() and status.read_text() != "", steps)
    assert not running or status.read_text() == "0\n", f"{step}: {Path(f'{step.name}.log').read_text()}"


def run_mix(number: int, task: str, dice: random.Random, counts: Counter[str]) -> None:
    Path("gpus.log").write_text("")
    steps: dict[str, Step] = {}
    while len(steps) < 8 or not all(step.has_ended() for step in steps.values()):
        live = [step for step in steps.values() if not step.has_ended()]
        if len(steps) >= 8 or (live and dice.random() < 0.15):
            end_one(steps, dice)
        else:
            hosts = [step for step in live if not step.host and step.gpus and len(step.nodes) == 1
                     and Path(f"{step.name}.started").exists()]
            # Some arrive together.
            for _ in range(dice.choice([1, 1, 3])):
                step = make_step(dice, f"m{number}s{len(steps)}", hosts)
                steps[step.name] = step
                submit(step, task, dice)
                counts[step.kind] += 1
        wait_until(lambda: is_settled(steps), steps)
        counts["waits seen"] += len(waiters())
    for step in steps.values():
        assert Path(f"{step.name}.go").exists(), f"{step}: {Path(f'{step.name}.log').read_text()}"
    check_no_gpu_twice(steps)


def main() -> None:
    task, mixes, seed = sys.argv[1:]
    subprocess.run(["srun", "--track-steps", "--gres=none", "true"], check=True)
    counts: Counter[str] = Counter()
    for number in range(int(mixes)):
        run_mix(number, task, random.Random(f"{seed} {number}"), counts)
    print(dict(counts))


if __name__ == "__main__":
    main()
