"""A sandbox with one job, in which the test runs its sruns."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from lines import Line, Shape
from outcome import Outcome, Task

HERE = Path(__file__).resolve().parent


@dataclass
class Cluster:
    shape: Shape
    has_plugin: bool
    agent: subprocess.Popen[str] | None = None

    def start(self) -> subprocess.Popen[str]:
        flags = [f"--conf={line}" for line in os.environ.get("SANDBOX_CONF", "").split()]
        flags += self.shape.sandbox.split() + ([] if self.has_plugin else ["--no-plugin"])
        job = ["salloc", "--quiet", "--job-name=job", *self.shape.job.split()]
        job += [sys.executable, "-B", str(HERE / "agent.py")]
        self.agent = subprocess.Popen(
            ["steplace", "sandbox", *flags, "--", *job], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        if self.has_plugin:
            # What --after-step waits for.
            self.run(Line({"track-steps": None}))
        return self.agent

    def stop(self) -> None:
        if self.agent is not None:
            self.agent.kill()
            self.agent.communicate()
        self.agent = None

    def run(self, line: Line, company: str = "") -> Outcome:
        agent = self.agent or self.start()
        assert agent.stdin is not None and agent.stdout is not None
        task = str(HERE / "task")
        files = {name: text.replace("TASK", task) for name, text in line.files.items()}
        words = line.words() + (["programs"] if "multi-prog" in line.options else [task, "only"])
        request = {"words": words, "variables": line.variables, "files": files, "company": company}
        print(json.dumps(request), file=agent.stdin, flush=True)
        reply = agent.stdout.readline()
        if not reply:
            # Some lines crash the controller of 22.05.
            self.stop()
            return Outcome(None, "the sandbox has failed", "", [])
        answer = json.loads(reply)
        outcome = Outcome(**(answer | {"tasks": [Task(**task) for task in answer["tasks"]]}))
        if outcome.status is None or outcome.is_leaked:
            self.stop()
        return outcome
