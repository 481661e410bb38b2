"""The CPU time of a call from Python, with the package of example/pytorch."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import kernels
import numpy as np
from cuda.core import Buffer, Device
from cuda.core.utils import StridedMemoryView
from numba import cuda

CALLS, ROUNDS, GOAL = 200, 51, 20.0


def microseconds(call: Callable[[], object]) -> float:
    """Of this thread, so the driver's part of a call counts, and the simulator's work on other threads does not."""
    times = []
    for _ in range(ROUNDS):
        # The simulator starts a thread for each launch that finds its stream idle, which takes longer than our call.
        kernels.saxpy(0.0, long_x, long_y)
        start = time.thread_time_ns()
        for _ in range(CALLS):
            call()
        times.append((time.thread_time_ns() - start) / CALLS / 1e3)
        kernels.wait()
    return statistics.median(times)


def view(array: Any) -> Any:
    buffer = Buffer.from_handle(array.__cuda_array_interface__["data"][0], array.nbytes, owner=array)
    return StridedMemoryView.from_buffer(buffer, array.shape, dtype=array.dtype)


x, y = (cuda.to_device(np.ones(1, "float32")) for _ in range(2))
long_x, long_y = (cuda.to_device(np.ones(1 << 22, "float32")) for _ in range(2))
x_view, y_view = view(x), view(y)
rows = {
    "`saxpy` with Numba's arrays": microseconds(lambda: kernels.saxpy(1.0, x, y)),
    "`saxpy` with `cuda.core`'s, by DLPack": microseconds(lambda: kernels.saxpy(1.0, x_view, y_view)),
    "An idle `wait`": microseconds(kernels.wait),
}
print(f"On {Device(0).name}, the median of {ROUNDS} rounds of {CALLS}, with the driver's time.\n")
print("| Call | Microseconds of CPU |\n| --- | --- |")
for name, cost in rows.items():
    print(f"| {name} | {cost:.1f} |")
if y.copy_to_host()[0] != 1 + 2 * ROUNDS * CALLS:
    raise SystemExit("the result is wrong")
if max(rows.values()) > GOAL:
    raise SystemExit(f"a call takes more than {GOAL} microseconds")
