"""The arguments of each kernel. A map has many times more elements than the simulator holds threads."""

import numpy as np

from inputs import Case, Data, zeros

N = 1 << 20


def triad(data: Data) -> Case:
    b, c = data.reals(N, kind=np.float64), data.reals(N, kind=np.float64)
    return Case([N], dict(b=b, c=c, scalar=np.float64(0.4), a=zeros(N, np.float64), n=N))


def dot(data: Data) -> Case:
    a, b = data.reals(N, kind=np.float64), data.reals(N, kind=np.float64)
    return Case([N // 32], dict(a=a, b=b, total=zeros(1, np.float64), n=N), tolerance=1e-12)


def gesummv(data: Data) -> Case:
    n = 512
    a, b = data.reals(n * n), data.reals(n * n)
    return Case([n], dict(alpha=1.5, beta=1.2, a=a, b=b, x=data.reals(n), y=zeros(n), n=n))


def conv2d(data: Data) -> Case:
    w, h, k = 640, 480, 7
    return Case(
        [w, h], dict(image=data.reals(w * h), filter=data.reals(k * k), k=k, out=zeros(w * h), w=w, h=h)
    )


def hotspot(data: Data) -> Case:
    w, h = 1024, 1024
    temp, power = data.reals(w * h, 300, 350), data.reals(w * h)
    return Case(
        [w, h], dict(temp=temp, power=power, step=0.01, rx=0.1, ry=0.2, rz=0.3, out=zeros(w * h), w=w, h=h)
    )


def bfs(data: Data) -> Case:
    # Most nodes are in the frontier, so that a lane executes about as much as its warp would.
    n = N // 4
    starts = data.starts(n, 4, 8)
    graph = dict(starts=starts, edges=data.integers(starts[-1], n), visited=data.integers(n, 2, np.uint8))
    frontier = (data.reals(n) < 0.95).astype(np.uint8)
    written = dict(cost=zeros(n, np.uint32), next=zeros(n, np.uint8), frontier=frontier)
    return Case([n], dict(**graph, level=3, **written, n=n), samples=128)


def lavamd(data: Data) -> Case:
    boxes, per_box, near = 64, 100, 4
    n = boxes * per_box
    particles = dict(r=data.reals(4 * n), q=data.reals(n), neighbours=data.integers(boxes * near, boxes))
    return Case([n], dict(**particles, per_box=per_box, boxes_near=near, a2=0.5, force=zeros(4 * n), n=n))


def layernorm(data: Data) -> Case:
    c, rows = 768, 1024
    inputs = dict(input=data.reals(c * rows), weight=data.reals(c), bias=data.reals(c))
    return Case([256 * rows], dict(**inputs, out=zeros(c * rows), c=c), tolerance=1e-5)


def gelu(data: Data) -> Case:
    return Case([N], dict(input=data.reals(N, -3, 3), out=zeros(N), n=N))


def adamw(data: Data) -> Case:
    n = 1_000_003  # leaves a tail for any block and any vector
    options = np.array([1e-3, 0.9, 0.999, 0.5, 0.1, 1e-8, 0.01], np.float32).tobytes()
    grads, p, m = (data.reals(n, -1, 1) for _ in range(3))
    return Case([n], dict(grads=grads, o=options, p=p, m=m, v=data.reals(n), n=n))


def encoder(data: Data) -> Case:
    batch, t, c, vocabulary = 4, 256, 768, 1000
    n = batch * t * c
    tables = dict(
        tokens=data.integers(batch * t, vocabulary), wte=data.reals(vocabulary * c), wpe=data.reals(t * c)
    )
    return Case([n], dict(**tables, t=t, c=c, out=zeros(n), n=n))


def lbm(data: Data) -> Case:
    w, h = 512, 512
    return Case([w, h], dict(src=data.reals(9 * w * h, 0.05, 0.2), omega=1.7, dst=zeros(9 * w * h), w=w, h=h))


CASES = [triad, dot, gesummv, conv2d, hotspot, bfs, lavamd, layernorm, gelu, adamw, encoder, lbm]
