"""Launches the kernels of a Rust fatbin through NVIDIA's `cuda-bindings`, by its manifest."""

import ctypes
import json
from pathlib import Path
from typing import Any

from cuda.bindings import driver
from layouts import decode, encode


class KernelError(Exception):
    """A `#[kernel]` panicked or returned `Err`. For the latter, `value` is the error."""

    value: Any = None


def checked(result: tuple[Any, ...]) -> Any:
    """The value of a call of the driver, which gives its status first."""
    status, *values = result
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(status.name)
    return values[0] if values else None


class Module:
    """A fatbin in the current context, whose kernels run on one stream. Its manifest lies beside it."""

    def __init__(self, fatbin: Path, stream: int = 0) -> None:
        manifest = json.loads(fatbin.with_suffix(".json").read_text("utf-8-sig"))
        if manifest["version"] != 1:
            raise ValueError(f"the manifest has the unknown version {manifest['version']}")
        self.kernels, self.types = manifest["kernels"], manifest.get("types", {})
        self.handle = checked(driver.cuModuleLoadData(fatbin.read_bytes()))
        self.stream, self.launches = stream, 0
        # Loading a kernel and growing the stack may wait for the device, so no launch is left to do either.
        names = [kernel["name"].encode() for kernel in self.kernels]
        self.functions = [checked(driver.cuModuleGetFunction(self.handle, name)) for name in names]
        builds = [kernel for cubin in manifest["cubins"] for kernel in cubin["kernels"]]
        limit, needed = driver.CUlimit.CU_LIMIT_STACK_SIZE, max(map(stack_bytes, builds), default=0)
        if needed > checked(driver.cuCtxGetLimit(limit)):
            checked(driver.cuCtxSetLimit(limit, needed))
        # A `#[kernel]` reports to a record in host memory, which it finds through a control block.
        self.launch_types = manifest.get("launch")
        if self.launch_types:
            self.record_size = self.types[self.launch_types["record"]]["size"]
            self.record = checked(driver.cuMemHostAlloc(self.record_size, driver.CU_MEMHOSTALLOC_DEVICEMAP))
            self.control = checked(driver.cuMemAlloc(self.types[self.launch_types["control"]]["size"]))
            self.clear_failure()

    def launch(self, name: str, grid: list[int], block: list[int], *arguments: Any, shared: int = 0) -> None:
        """Queues a kernel. `layouts.py` says how to write each argument."""
        tag = [kernel["name"] for kernel in self.kernels].index(name)
        params, typed = self.kernels[tag]["params"], self.kernels[tag].get("typed")
        grid, block = (grid + [1, 1])[:3], (block + [1, 1])[:3]
        if len(arguments) != len(params) - bool(typed):
            raise TypeError(f"{name} takes {[p['name'] for p in params if not p.get('hidden')]}")
        values = [encode(self.types, param["type"], value) for param, value in zip(params, arguments)]
        if typed:
            # The kernel was compiled on these promises.
            further = grid[typed["dimensions"] :] + block[typed["dimensions"] :]
            if typed["block"] not in (None, block) or any(size != 1 for size in further):
                raise ValueError(
                    f"{name} needs {typed['dimensions']} dimensions and the block {typed['block']}"
                )
            hidden = {"control": int(self.control), "tag": tag, "seed": 0, "stream": self.launches}
            values.append(encode(self.types, self.launch_types["hidden"], hidden))
            self.launches += 1
            if "shared_bytes" in typed:
                shared = typed["shared_bytes"]
                most = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
                checked(driver.cuFuncSetAttribute(self.functions[tag], most, shared))

        buffers = [ctypes.create_string_buffer(value) for value in values]
        pointers = (ctypes.c_void_p * len(buffers))(*map(ctypes.addressof, buffers))
        launch = (self.functions[tag], *grid, *block, shared, self.stream, ctypes.addressof(pointers))
        if self.kernels[tag].get("cooperative"):
            checked(driver.cuLaunchCooperativeKernel(*launch))
        else:
            checked(driver.cuLaunchKernel(*launch, 0))

    def wait(self) -> None:
        """Waits for the stream, and raises the first failure among its launches."""
        status = driver.cuStreamSynchronize(self.stream)
        failure = self.read_failure() if self.launch_types else None
        if failure:
            # After a trap the context is of no more use.
            if status[0] == driver.CUresult.CUDA_SUCCESS:
                self.clear_failure()
            raise failure
        checked(status)

    def read_failure(self) -> KernelError | None:
        record = decode(
            self.types, self.launch_types["record"], ctypes.string_at(self.record, self.record_size)
        )
        panic, error = record["panic"], record["error"]
        if panic["origin"]["done"]:
            name, place = self.kernels[panic["origin"]["tag"]]["name"], render(panic["file"], panic)
            return KernelError(f"{name}, {place}:{panic['line']}: {render(panic['message'], panic)}")
        if error["origin"]["done"]:
            kernel = self.kernels[error["origin"]["tag"]]
            failure = KernelError(f"{kernel['name']} returned an error")
            failure.value = (
                decode(self.types, kernel["error"], bytes(error["value"])) if "error" in kernel else None
            )
            return failure
        return None

    def clear_failure(self) -> None:
        ctypes.memset(self.record, 0, self.record_size)
        name = self.launch_types["control"]
        control = {field["name"]: 0 for field in self.types[name]["fields"]}
        control["record"] = int(checked(driver.cuMemHostGetDevicePointer(self.record, 0)))
        data = encode(self.types, name, control)
        checked(driver.cuMemcpyHtoDAsync(self.control, data, len(data), self.stream))


def stack_bytes(build: Any) -> int:
    """What a thread needs. For a kernel that may recurse, this allows for eight calls."""
    recursion = build.get("recursion")
    return int(recursion["base"] + 8 * recursion["per_call"] if recursion else build["stack"] or 0)


def render(text: Any, panic: Any) -> str:
    """Fills in a panic's text. Bytes that UTF-8 never uses stand for its operands and its detail."""
    unsigned, signed, detail, omitted = 0xF8, 0xFB, 0xFE, 0xFF
    parts = {omitted: "{?}", detail: "" if text is panic["detail"] else render(panic["detail"], panic)}
    for index, operand in enumerate(panic["operands"]):
        parts |= {unsigned + index: str(operand), signed + index: str(ctypes.c_int64(operand).value)}
    kept = text["bytes"][: text["length"]]
    filled = b"".join(parts[byte].encode() if byte in parts else bytes([byte]) for byte in kept)
    return filled.decode(errors="ignore") + ("…" if len(kept) < text["length"] else "")
