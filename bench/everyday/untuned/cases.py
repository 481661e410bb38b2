"""The arguments of each kernel."""

import numpy as np

from inputs import Argument, Case, Data, zeros

N = 1 << 17


def bonds(data: Data) -> Case:
    terms = dict(
        coupons=data.reals(N, 1, 8), spreads=data.reals(N, 0, 0.02), curve=data.reals(30, 0.01, 0.05)
    )
    return Case([N], dict(**terms, periods=30, value=zeros(N), n=N))


def kmers(data: Data) -> Case:
    k = 15
    return Case([N], dict(bases=data.integers(N + k - 1, 4, np.uint8), k=k, codes=zeros(N, np.uint32), n=N))


def resize(data: Data) -> Case:
    width, height, w, h = 480, 360, 640, 480
    source: dict[str, Argument] = dict(
        image=data.reals(width * height), width=width, height=height, scale=0.75
    )
    return Case([w, h], dict(**source, out=zeros(w * h), w=w, h=h))


def probe(data: Data) -> Case:
    slots = 100_003
    keys = zeros(slots, np.uint32)
    for key in range(1, slots, 2):
        slot = key * 0x9E3779B1 % 2**32 % slots
        while keys[slot]:
            slot = (slot + 1) % slots
        keys[slot] = key
    table: dict[str, Argument] = dict(keys=keys, values=data.integers(slots, 1000), slots=slots)
    return Case(
        [N], dict(wanted=data.integers(N, slots) + 1, **table, found=zeros(N, np.uint32), n=N), samples=128
    )


def depth(data: Data) -> Case:
    w, h, count = 320, 240, 40
    spheres = data.reals(4 * count)
    spheres[3::4] *= 0.3
    return Case(
        [w, h], dict(spheres=spheres, count=count, pitch=1 / w, out=zeros(w * h), w=w, h=h), samples=32
    )


def beams(data: Data) -> Case:
    times, count, antennas = 2048, 32, 48
    inputs = dict(
        samples=data.reals(2 * antennas * times, -1, 1), weights=data.reals(2 * antennas * count, -1, 1)
    )
    return Case(
        [times, count],
        dict(**inputs, antennas=antennas, power=zeros(times * count), times=times, count=count),
    )


def life(data: Data) -> Case:
    w, h = 640, 480
    return Case([w, h], dict(cells=data.integers(w * h, 2, np.uint8), next=zeros(w * h, np.uint8), w=w, h=h))


def drops(data: Data) -> Case:
    rows, length = 256, 2500
    return Case(
        [256 * rows], dict(series=data.reals(rows * length), length=length, largest=zeros(rows)), samples=32
    )


CASES = [bonds, kmers, resize, probe, depth, beams, life, drops]
