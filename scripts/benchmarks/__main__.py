"""Run every benchmark, or the named ones, with its usual arguments.

    python scripts/benchmarks [NAME ...]

Each benchmark is a script in this folder. To give one other options, run that script itself. Together they take hours,
and need the [bench] extra and the public networks in GPUFAIR_TEST_DATA.
"""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
SCRIPTS = {
    path.stem.removeprefix("bench_").replace("_", "-"): path
    for path in [*sorted(HERE.glob("bench_*.py")), HERE / "scaling.py", HERE / "count_cycles.py"]
}
# The runs of each script that cannot do without arguments. {data} stands for GPUFAIR_TEST_DATA.
RUNS = {
    "preset": [["group"], ["individual"]],
    "repair": [["effects"], ["times"]],
    "scaling": [["--out", "runs/scaling"]],
    "scoring": [["{data}/published/abcd10k_edges.csv", "{data}/published/abcd10k_nodes.csv"]],
    "sweep": [["{data}/real/football/football.gml"]],
}


def commands(name: str) -> list[list[str]]:
    data = os.environ.get("GPUFAIR_TEST_DATA", "data")
    return [
        [sys.executable, str(SCRIPTS[name]), *(argument.format(data=data) for argument in arguments)]
        for arguments in RUNS.get(name, [[]])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(SCRIPTS)}")
    parser.add_argument("--dry-run", action="store_true", help="print the commands, and run nothing")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in SCRIPTS]:
        parser.error(f"there is no benchmark called {unknown[0]}. Choose from {', '.join(SCRIPTS)}")

    failed = []
    for name in options.names or SCRIPTS:
        for command in commands(name):
            print(f"$ {shlex.join(command)}", flush=True)
            if not options.dry_run and subprocess.run(command).returncode != 0:
                failed.append(name)
    if failed:
        sys.exit(f"These benchmarks failed: {', '.join(dict.fromkeys(failed))}")


if __name__ == "__main__":
    main()
