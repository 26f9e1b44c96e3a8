"""Runs inside a job. It takes a request on each line of its input, runs that srun, and answers with the outcome."""

import json
import os
import re
import select
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path

from outcome import Outcome, Task

DEADLINE = int(os.environ.get("DEADLINE", "60"))

# The steps beside which a line may be run.
COMPANY = {
    "holder": ["--node-exclusive", "--nodelist=n1"],
    # What the holder is to Slurm.
    "neighbour": ["--overlap", "--nodelist=n1"],
    "hub": ["--overlap", "--track-steps", "--cpus-per-task=1", "--nodelist=n2"],
}


def ask(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def step_names() -> set[str]:
    answer = ask("scontrol", "--oneliner", "show", "step", os.environ["SLURM_JOB_ID"])
    if "not found" not in answer.stdout + answer.stderr:
        answer.check_returncode()
    return set(re.findall(r"StepId=\d+\.\d+ .* Name=(\S*)", answer.stdout))


def has_waiter() -> bool:
    return any(step["state"] == "waiting" for step in json.loads(ask("steplace", "status", "--json").stdout)["steps"])


def read_task(path: Path) -> Task:
    *pairs, status = path.read_text().split("\0")
    variables = {pair.partition("=")[0]: pair.partition("=")[2] for pair in pairs}
    return Task(variables, re.findall(r"Cpus_allowed_list:\s*(\S+)", status)[0])


class Agent:
    def __init__(self) -> None:
        self.company = ""
        self.companion: subprocess.Popen[bytes] | None = None

    def keep_company(self, name: str) -> None:
        if self.companion is not None:
            self.companion.communicate()
        self.company, self.companion = name, None
        if not name:
            return
        # Whatever the job's defaults are, it is one task that runs until its input ends.
        variables = {key: value for key, value in os.environ.items() if not re.match("SLURM_(GPUS|NTASKS)", key)}
        self.companion = subprocess.Popen(
            ["srun", "-J", name, "-N1", "-n1", *COMPANY[name], "sh", "-c", "echo; cat"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables)
        if self.companion.stdout is None or not self.companion.stdout.readline():
            raise RuntimeError(f"the {name} did not start")

    def settle(self) -> bool:
        """srun ends before the controller knows, and the next step would get other CPUs. False if one is leaked."""
        limit = time.monotonic() + 5
        while time.monotonic() < limit:
            if step_names() <= {self.company}:
                return True
        return False

    def await_end(self, srun: subprocess.Popen[bytes]) -> int | None:
        """A step that needs the holder's node gets it once it is seen to wait."""
        limit = time.monotonic() + DEADLINE
        with os.fdopen(os.pidfd_open(srun.pid)) as end:
            while time.monotonic() < limit:
                if select.select([end], [], [], 0.1)[0]:
                    return srun.wait()
                if self.company == "holder" and has_waiter():
                    self.keep_company("")
        srun.kill()
        srun.wait()
        return None

    def run(self, words: list[str], variables: dict[str, str], files: dict[str, str], company: str) -> Outcome:
        if company != self.company:
            self.keep_company(company)
            if not self.settle():
                raise RuntimeError("a companion has left its step in Slurm")
        for name, text in files.items():
            Path(name).write_text(text)
        seen = Path("seen")
        for path in seen.iterdir():
            path.unlink()
        environment = {name: value for name, value in (os.environ | variables).items() if value}
        with open("errors", "w") as errors:
            status = self.await_end(subprocess.Popen(
                ["srun", *words], env=environment, stdin=subprocess.DEVNULL, stdout=errors, stderr=errors))
        ranks = sorted(int(path.name) for path in seen.iterdir() if path.name.isdigit() and path.stat().st_size)
        step = (seen / "step").read_text() if (seen / "step").exists() else ""
        tasks = [read_task(seen / str(rank)) for rank in ranks]
        tres = "".join(re.findall(r" TRES=(\S*)", step))
        return Outcome(status, Path("errors").read_text(), tres, tasks, is_leaked=not self.settle())


def main() -> None:
    work = Path(os.environ["STEPLACE_SANDBOX"], "work")
    (work / "seen").mkdir(parents=True)
    os.chdir(work)
    agent = Agent()
    for request in sys.stdin:
        print(json.dumps(asdict(agent.run(**json.loads(request)))), flush=True)
    agent.keep_company("")


if __name__ == "__main__":
    main()
