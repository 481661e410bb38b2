from collections.abc import Mapping, Sequence  # noqa: F401
from typing import Any, Literal, Protocol  # noqa: F401

class _DLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...

class _CudaArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> Any: ...

Array = _DLPack | _CudaArray

class KernelError(RuntimeError):
    """A kernel has returned `Err`, or panicked."""

    kernel: str
    block: list[int]
    thread: list[int]
    value: Any

class KernelPanic(KernelError):
    """A kernel has panicked at this place in its Rust source."""

    file: str
    line: int

def wait() -> None:
    """Waits for all launches so far, and raises the first failure among them."""

def set_seed(seed: int, device: int = 0) -> None:
    """Restarts the kernels' random numbers."""
