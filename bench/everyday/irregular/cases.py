"""The arguments of each kernel."""

import numpy as np

from inputs import Case, Data, zeros


def matvec(data: Data) -> Case:
    columns, rows = 1000, 512
    inputs = dict(a=data.reals(columns * rows), x=data.reals(columns))
    return Case([32 * rows], dict(**inputs, y=zeros(rows), columns=columns, rows=rows), tolerance=1e-5)


def redblack(data: Data) -> Case:
    w, h = 1024, 512
    return Case([w // 2, h], dict(colour=1, source=data.reals(w * h), u=data.reals(w * h), w=w, h=h))


def compact(data: Data) -> Case:
    # Most values are kept, so that a lane executes about as much as its warp would.
    n = 1 << 17
    outputs = dict(kept=zeros(n), count=zeros(1, np.uint32))
    return Case([n], dict(values=data.reals(n), least=0.05, **outputs, n=n), samples=64, unordered=True)


def bitonic(data: Data) -> Case:
    rows = 64
    return Case([256 * rows], dict(rows=data.integers(512 * rows, 1 << 30)))


CASES = [matvec, redblack, compact, bitonic]
