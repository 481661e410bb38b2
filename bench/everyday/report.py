"""Prints the figures of a set, and judges them."""

from dataclasses import dataclass
from statistics import geometric_mean

from figures import Figures

# The goal, as ours / nvcc.
MEAN_EXECUTED, WORST_EXECUTED, MEAN_OCCUPANCY = 1.10, 1.5, 0.97

COLUMNS = {
    "Executed SASS": "executed",
    "Registers": "registers",
    "Occupancy": "occupancy",
    "Load waits": "waits",
    "Sectors": "sectors",
    "Executed PTX": "ptx",
}


@dataclass
class Row:
    name: str
    theirs: Figures
    ours: Figures
    values: str

    def ratio(self, key: str) -> float:
        return float(getattr(self.ours, key) / getattr(self.theirs, key))

    def cell(self, key: str) -> str:
        values = (getattr(self.ours, key), getattr(self.theirs, key))
        return " / ".join(f"{value:.3g}" if value < 100 else f"{value:.0f}" for value in values)


def mean(rows: list[Row], key: str) -> float:
    # A ratio of 0, as from a kernel that never waits, has no logarithm.
    return geometric_mean(max(row.ratio(key), 0.01) for row in rows)


def print_table(title: str, rows: list[Row]) -> None:
    lines = [["Kernel", "Ratio", *COLUMNS, "Widest bits", "Threads", "Entry", "Values"]]
    for row in rows:
        cells = [row.cell(key) for key in [*COLUMNS.values(), "widest", "threads"]]
        entry = "specialized" if row.ours.is_specialized else "general"
        lines.append([row.name, f"{row.ratio('executed'):.2f}", *cells, entry, row.values])
    widths = [max(map(len, column)) for column in zip(*lines)]
    print(f"{title}, ours / nvcc. Counts are for the whole launch, divided by the threads asked for.\n")
    for name, *cells in lines:
        print(name.ljust(widths[0]), *(text.rjust(width) for text, width in zip(cells, widths[1:])), sep="  ")
    means = ", ".join(f"{column} {mean(rows, key):.3f}" for column, key in COLUMNS.items())
    print(f"\nGeometric means of these {len(rows)}, ours / nvcc: {means}\n", flush=True)


def wrong_values(rows: list[Row]) -> list[str]:
    return [f"{row.name} gives wrong values" for row in rows if row.values == "WRONG"]


def missed_goals(rows: list[Row]) -> list[str]:
    faults = []
    if mean(rows, "executed") > MEAN_EXECUTED:
        faults.append(f"the mean of executed SASS is above {MEAN_EXECUTED:.2f}")
    if above := [row.name for row in rows if row.ratio("executed") > WORST_EXECUTED]:
        faults.append(f"executed SASS is above {WORST_EXECUTED} in {', '.join(above)}")
    if mean(rows, "occupancy") < MEAN_OCCUPANCY:
        faults.append(f"the mean of occupancy is below {MEAN_OCCUPANCY}")
    return faults
