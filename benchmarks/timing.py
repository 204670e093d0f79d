"""Time whole processes in turn, and print tables of them."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PEERS = Path(__file__).parent / "peers"
REPEATED_SECONDS = 10  # A command that takes longer runs once.
SEGMENT = Path(sys.executable).with_name("segment")
# A child's peak memory starts from its parent's, so a small process of its own does the measuring.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
seconds = time.perf_counter() - start
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    """What one run of a command took."""

    seconds: float
    cpu_seconds: float
    peak_mib: float


def measure(command, environment=None):
    """Run a command in an empty folder, and return its cost. A failure ends the benchmark."""
    words = [str(word) for word in command]
    with tempfile.TemporaryDirectory() as scratch:
        ran = subprocess.run(
            [sys.executable, "-c", MEASURE, *words],
            cwd=scratch,
            env=(environment or os.environ) | {"PYTHONDONTWRITEBYTECODE": ""},  # An installed package is compiled.
            capture_output=True,
            text=True,
        )
    if ran.returncode != 0:
        sys.exit(ran.stderr)
    return Cost(*map(float, ran.stdout.split()))


def take_turns(commands, rounds):
    """The costs of each command's runs, by name."""
    costs = {name: [measure(command)] for name, command in commands.items()}
    quick = [name for name in commands if costs[name][0].seconds < REPEATED_SECONDS]
    for _ in range(rounds - 1):
        for name in quick:
            costs[name].append(measure(commands[name]))
    return costs


def table(title, commands, rounds=3):
    """Print each command's seconds, its ratio to the first, and its peak memory. Return the seconds by name."""
    costs = take_turns(commands, rounds)
    seconds = {}
    for name, runs in costs.items():
        seconds[name] = statistics.median(run.seconds for run in runs)
    first = next(iter(seconds.values()))

    print(f"\n| {title} | Seconds | Ratio | CPU seconds | Peak MiB |")
    print("|---|--:|--:|--:|--:|")
    for name, runs in costs.items():
        ratio = seconds[name] / first
        cpu = statistics.median(run.cpu_seconds for run in runs)
        peak = max(run.peak_mib for run in runs)
        print(f"| {name} | {seconds[name]:.2f} | {ratio:.2f} | {cpu:.1f} | {peak:.0f} |", flush=True)
    return seconds
