#!/usr/bin/env python3
"""Compares what the typed launcher launches with everyday CUDA C++. README.md has the method.

It exits with 0 if the values are nvcc's and, with --goal, the goal is met; with 1 if not; and with 2 if it
could not measure.
"""

import argparse
import runpy
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from figures import compare_values, measure, trace_sample
from inputs import Case, Data
from launches import HERE, Failure, Programs, Run
from report import Row, missed_goals, print_table, wrong_values
from tracer import Untraceable

Cases = dict[str, Callable[[Data], Case]]


def read_cases(folder: Path) -> Cases:
    if not (folder / "cases.py").exists():
        raise Failure(f"{folder} has no cases.py")
    return {make.__name__: make for make in runpy.run_path(str(folder / "cases.py"))["CASES"]}


def choose(folders: list[Path], names: list[str]) -> dict[Path, Cases]:
    """The sets that have some of the named kernels, with only those. No names stand for all."""
    sets = {folder: read_cases(folder) for folder in folders}
    known = [name for cases in sets.values() for name in cases]
    if unknown := [name for name in names if name not in known]:
        raise Failure(f"there is no kernel {', '.join(unknown)}; there are {', '.join(known)}")
    chosen = {
        folder: {name: cases[name] for name in names or cases if name in cases}
        for folder, cases in sets.items()
    }
    return {folder: cases for folder, cases in chosen.items() if cases}


def run_set(folder: Path, cases: Cases) -> Iterator[tuple[str, Case, Run, Run]]:
    """Each kernel's name and case, nvcc's run and ours."""
    with tempfile.TemporaryDirectory() as scratch:
        programs = Programs(folder, Path(scratch))
        for name, make in cases.items():
            case = make(Data())
            yield name, case, *programs.run(name, case)


def print_trace(case: Case, run: Run) -> None:
    for launch in run.launches:
        thread = max(trace_sample(launch, case.samples), key=lambda thread: len(thread.path))
        print(f"// {launch.kernel.name}, the longest of the sampled threads: {thread.position}")
        for instruction in thread.path:
            print(f"{instruction.address:04x} {instruction.text}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these kernels")
    parser.add_argument(
        "--set", type=Path, metavar="FOLDER", help="only this set: src, twins.cu and cases.py"
    )
    parser.add_argument(
        "--goal", action="store_true", help="fail unless the first set is about as good as nvcc's"
    )
    parser.add_argument(
        "--trace", metavar="KERNEL", help="print the SASS that a thread executes; cu:KERNEL for nvcc's"
    )
    options = parser.parse_args()
    own = [HERE, *sorted(cases.parent for cases in HERE.glob("*/cases.py"))]
    folders = [options.set.resolve()] if options.set else own

    if options.trace:
        for folder, cases in choose(folders, [options.trace.removeprefix("cu:")]).items():
            for _, case, theirs, ours in run_set(folder, cases):
                print_trace(case, theirs if options.trace.startswith("cu:") else ours)
        return 0

    faults = []
    for index, (folder, cases) in enumerate(choose(folders, options.names).items()):
        rows = [
            Row(name, measure(case, theirs), measure(case, ours), compare_values(case, theirs, ours))
            for name, case, theirs, ours in run_set(folder, cases)
        ]
        print_table(folder.name, rows)
        faults += wrong_values(rows)
        if options.goal and index == 0:
            faults += missed_goals(rows)
    for fault in faults:
        print(f"FAIL: {fault}")
    return 1 if faults else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, Untraceable) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:  # as from `--trace KERNEL | head`
        sys.stdout = None
        sys.exit(2)
