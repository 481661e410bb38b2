"""Launches a kernel through NVIDIA's own bindings, and prints the device and the result."""

import array
import ctypes
import sys
from pathlib import Path
from typing import Any

from cuda.bindings import driver


def checked(result: tuple[Any, ...]) -> Any:
    status, *values = result
    assert status == driver.CUresult.CUDA_SUCCESS, status
    return values[0] if values else None


checked(driver.cuInit(0))
device = checked(driver.cuDeviceGet(0))
context = checked(driver.cuCtxCreate(None, 0, device))
module = checked(driver.cuModuleLoadData(Path(sys.argv[1]).read_bytes()))
kernel = checked(driver.cuModuleGetFunction(module, b"add"))
stream = checked(driver.cuStreamCreate(0))

numbers = array.array("I", range(6))
buffer = checked(driver.cuMemAlloc(24))
checked(driver.cuMemcpyHtoDAsync(buffer, numbers, 24, stream))
arguments = ((int(buffer), 10), (ctypes.c_void_p, ctypes.c_short))
checked(driver.cuLaunchKernel(kernel, 2, 1, 1, 3, 1, 1, 0, stream, arguments, 0))
checked(driver.cuCtxSynchronize())
checked(driver.cuMemcpyDtoH(numbers, buffer, 24))

print(checked(driver.cuDeviceGetName(64, device)).split(b"\0")[0].decode(), list(numbers))
checked(driver.cuCtxDestroy(context))
