"""Checks the package with the arrays of one library. Usage: check.py torch|cupy|jax"""

import importlib
import sys

import kernels


def check_torch() -> None:
    import torch
    from swiglu import swiglu

    with torch.cuda.stream(torch.cuda.Stream()):
        inputs = [torch.randn(300, 1000, device="cuda", requires_grad=True) for _ in range(2)]
        results = [swiglu(*inputs), torch.nn.functional.silu(inputs[0]) * inputs[1]]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*[torch.autograd.grad(it.square().sum(), inputs) for it in results])
        torch.library.opcheck(swiglu, inputs)


def check_cupy() -> None:
    import cupy

    with cupy.cuda.Stream(non_blocking=True):
        x, y = cupy.arange(1 << 22, dtype="float32"), cupy.ones(1 << 22, dtype="float32")
        kernels.saxpy(2.0, x, y)
        assert (y == 2 * x + 1).all()


def check_jax() -> None:
    import cupy
    import jax.numpy

    y = cupy.ones(1 << 22, dtype="float32")
    kernels.saxpy(2.0, jax.numpy.arange(1 << 22, dtype="float32"), y)
    assert (y == 2 * cupy.arange(1 << 22) + 1).all()


def why_not(library: str) -> str | None:
    """These libraries need NVIDIA's runtime, and so a GPU."""
    try:
        module = importlib.import_module(library)
        has_gpu = module.default_backend() == "gpu" if library == "jax" else module.cuda.is_available()
    except (ImportError, RuntimeError) as error:
        return f"{library} cannot be used: {error}"
    if not has_gpu:
        return f"{library} sees no GPU"
    return why_not("cupy") if library == "jax" else None


if reason := why_not(sys.argv[1]):
    print("skipped:", reason)
else:
    {"torch": check_torch, "cupy": check_cupy, "jax": check_jax}[sys.argv[1]]()
    kernels.wait()
    print("The results are right")
