"""Turns the launches of one side of a case into figures, and compares the values of the two sides."""

import math
import random
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from inputs import Buffer, Case
from launches import Failure, Launch, Run
from tracer import Position, Thread

SPECIALIZED = "$specialized"  # ends the name of the entry that the launcher takes when its facts hold
MULTIPROCESSORS = 16  # the simulator's, which is what the launcher sees
TRACER_TOLERANCE = 1e-5  # its MUFU is exact, and so differs from the simulator's in the last bits


@dataclass
class Figures:
    """One side of a case. The counts cover all its launches, and are divided by the threads of the case."""

    threads: int
    executed: float
    waits: float
    ptx: float
    sectors: float
    # The rest are of the launch that executes most.
    registers: int
    occupancy: float
    widest: int  # the bits of the traced threads' widest global access
    is_specialized: bool


def unflatten(index: int, sizes: list[int]) -> list[int]:
    return [index % sizes[0], index // sizes[0] % sizes[1], index // (sizes[0] * sizes[1])]


def trace_sample(launch: Launch, samples: int) -> list[Thread]:
    """Cuts the launch's threads into equal runs, and traces one at a fixed, irregular place in each."""
    places, threads = random.Random(1), []
    for k in range(samples):
        block, thread = divmod(int((k + places.random()) / samples * launch.threads), math.prod(launch.block))
        position = Position(
            launch.grid, launch.block, unflatten(block, launch.grid), unflatten(thread, launch.block)
        )
        threads.append(Thread(launch.kernel, position, launch.parameters, launch.before).run())
    return threads


def close(expected: Buffer, found: Buffer, tolerance: float) -> bool:
    if expected.dtype.kind != "f":
        return np.array_equal(expected, found)
    # A value near 0 is a difference of larger ones, and has their error.
    floor = min(1.0, abs(expected).mean(dtype=np.float64))
    return np.allclose(found, expected, rtol=tolerance, atol=tolerance * floor)


def check_stores(case: Case, run: Run, launch: Launch, threads: list[Thread]) -> int:
    """A traced thread that needs no other must store what it did on the simulator. Counts the bytes."""
    stores = {at: byte for thread in threads if not thread.cooperates for at, byte in thread.stores.items()}
    checked = 0
    for name, like in case.buffers.items():
        start = run.addresses[name]
        own = {at - start: byte for at, byte in stores.items() if 0 <= at - start < like.nbytes}
        if not own:
            continue
        simulated = np.frombuffer(launch.after.read(start, like.nbytes), like.dtype)
        traced = simulated.copy()
        traced.view(np.uint8)[list(own)] = list(own.values())
        if not close(simulated, traced, TRACER_TOLERANCE):
            raise Failure(
                f"tracer.py and the simulator disagree on what {launch.kernel.name} stores in `{name}`"
            )
        checked += len(own)
    return checked


def occupancy(launch: Launch, asked: int) -> float:
    """The percentage of an sm_90's 64 warps. It falls if too few threads are launched to fill the device."""
    warps = math.ceil(math.prod(launch.block) / 32)
    by_registers = 16384 // (math.ceil(launch.kernel.registers / 8) * 256) * 4 // warps
    by_shared = 228 * 1024 // (launch.kernel.shared + launch.shared + 1024)
    resident = warps * min(32, 64 // warps, by_registers, by_shared)
    filled = min(1.0, launch.threads / min(asked, MULTIPROCESSORS * resident * 32))
    return 100 * resident / 64 * filled


def measure(case: Case, run: Run) -> Figures:
    asked = math.prod(case.threads)
    executed, waits, widest, checked, cooperates = [], [], [], 0, False
    for launch in run.launches:
        threads = trace_sample(launch, case.samples)
        checked += check_stores(case, run, launch, threads)
        cooperates |= any(thread.cooperates for thread in threads)
        executed.append(fmean(len(thread.path) for thread in threads) * launch.threads / asked)
        waits.append(fmean(thread.waits for thread in threads) * launch.threads / asked)
        widest.append(8 * max(thread.widest for thread in threads))
    most = executed.index(max(executed))
    heaviest = run.launches[most]
    if not checked and not cooperates:
        raise Failure(
            f"no sampled thread of {heaviest.kernel.name} stores anything, so the sample misses its work"
        )
    ptx, sectors = (
        sum(launch.counts[key] for launch in run.launches) / asked
        for key in ("warp_instructions", "global_sectors")
    )
    return Figures(
        threads=sum(launch.threads for launch in run.launches),
        executed=sum(executed),
        waits=sum(waits),
        ptx=32 * ptx,
        sectors=sectors,
        registers=heaviest.kernel.registers,
        occupancy=occupancy(heaviest, asked),
        widest=widest[most],
        is_specialized=heaviest.kernel.name.endswith(SPECIALIZED),
    )


def compare_values(case: Case, theirs: Run, ours: Run) -> str:
    pairs = [(theirs.result(name, like), ours.result(name, like)) for name, like in case.buffers.items()]
    if all(np.array_equal(like, a) for like, (a, _) in zip(case.buffers.values(), pairs)):
        raise Failure("the twin writes nothing")
    if case.unordered:
        pairs = [(np.sort(a), np.sort(b)) for a, b in pairs]
    if all(a.tobytes() == b.tobytes() for a, b in pairs):
        return "same"
    return "close" if case.tolerance and all(close(a, b, case.tolerance) for a, b in pairs) else "WRONG"
