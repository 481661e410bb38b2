"""Rust kernels. A call queues one on the current stream, and `wait` raises their failures."""

import atexit as _atexit
import pathlib as _pathlib

from . import _launcher  # type: ignore[attr-defined]

KernelError = _launcher.KernelError
KernelPanic = _launcher.KernelPanic

_folder = _pathlib.Path(__file__).parent
_module = _launcher.Module(
    (_folder / "module.fatbin").read_bytes(), (_folder / "module.json").read_text("utf-8")
)
wait = _module.wait
set_seed = _module.set_seed
# Python then prints a failure that nobody has heard of.
_atexit.register(wait)
