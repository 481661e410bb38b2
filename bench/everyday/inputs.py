"""What a set's cases.py is written with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Buffer = NDArray[Any]
# A buffer is on the device. The rest go by value: an `int` and a `float` in 32 bits, as in C.
Argument = Buffer | np.generic | bytes | int | float


@dataclass
class Case:
    threads: list[int]  # the count or the extent that both sides are asked to launch
    arguments: Mapping[str, Argument]  # in the order of the CUDA twin's parameters
    tolerance: float = 0.0  # only where the two sides sum in different orders
    samples: int = 8  # the threads to trace: more where the data decides how much a thread does
    unordered: bool = False  # the order of the elements depends on the schedule

    @property
    def buffers(self) -> dict[str, Buffer]:
        return {name: value for name, value in self.arguments.items() if isinstance(value, np.ndarray)}


class Data:
    """Random buffers that are the same in every run."""

    def __init__(self) -> None:
        # Unlike `Generator`, it is the same in every release of numpy.
        self.random = np.random.RandomState(1)

    def reals(self, count: int, low: float = 0.0, high: float = 1.0, kind: type = np.float32) -> Buffer:
        return self.random.uniform(low, high, count).astype(kind)

    def integers(self, count: int, below: int, kind: type = np.uint32) -> Buffer:
        return self.random.randint(below, size=count, dtype=kind)

    def starts(self, rows: int, shortest: int, longest: int) -> Buffer:
        """Where each row of a sparse structure starts, and where the last one ends."""
        return np.cumsum([0, *self.random.randint(shortest, longest + 1, rows)]).astype(np.uint32)


def zeros(count: int, kind: type = np.float32) -> Buffer:
    return np.zeros(count, kind)


def encode(argument: Argument) -> bytes:
    if isinstance(argument, np.ndarray | np.generic):
        return argument.tobytes()
    if isinstance(argument, bytes):
        return argument
    return (np.int32 if isinstance(argument, int) else np.float32)(argument).tobytes()
