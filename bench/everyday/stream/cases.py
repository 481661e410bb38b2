"""The arguments of each kernel, with many times more elements than the simulated device holds threads."""

import numpy as np

from inputs import Case, Data, zeros

N = 1 << 20


def saxpy(data: Data) -> Case:
    return Case([N], dict(a=1.5, x=data.reals(N), y=data.reals(N), n=N))


def copy(data: Data) -> Case:
    return Case([N], dict(a=data.reals(N, kind=np.float64), c=zeros(N, np.float64), n=N))


def mul(data: Data) -> Case:
    c = data.reals(N, kind=np.float64)
    return Case([N], dict(c=c, scalar=np.float64(0.4), b=zeros(N, np.float64), n=N))


def add(data: Data) -> Case:
    a, b = data.reals(N, kind=np.float64), data.reals(N, kind=np.float64)
    return Case([N], dict(a=a, b=b, c=zeros(N, np.float64), n=N))


CASES = [saxpy, copy, mul, add]
