"""Builds both sides of a set, runs a case on the simulator, and reads back what recorder.c saw."""

import hashlib
import json
import math
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import sass
from inputs import Buffer, Case, encode
from tracer import Memory

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
DIST = Path(os.environ.get("RUSTC_CODEGEN_PTX_DIST") or ROOT / "dist").resolve()
TARGET = Path(os.environ.get("CARGO_TARGET_DIR") or ROOT / "target").resolve() / "bench/everyday"
ARCH = "sm_90"
TWIN_BLOCKS = {1: [256, 1, 1], 2: [32, 8, 1], 3: [32, 4, 2]}  # by the number of dimensions
MANIFEST = """\
[package]
name = "{name}"
version = "0.0.0"
edition = "2024"

[lib]
name = "kernels"

[dependencies]
ptx-device = {{ path = "{root}/crates/ptx-device" }}
ptx-host = {{ path = "{root}/crates/ptx-host" }}

[build-dependencies]
ptx-build = {{ path = "{root}/crates/ptx-build" }}

[workspace]
"""


class Failure(Exception):
    """The measurement cannot be made."""


@dataclass
class Launch:
    kernel: sass.Kernel
    grid: list[int]
    block: list[int]
    shared: int  # dynamic bytes for each block
    parameters: bytes
    before: Memory
    after: Memory
    counts: dict[str, int]  # the simulator's

    @property
    def threads(self) -> int:
        return math.prod(self.grid + self.block)


@dataclass
class Run:
    launches: list[Launch]
    addresses: dict[str, int]  # of the case's buffers

    def result(self, name: str, like: Buffer) -> Buffer:
        return np.frombuffer(self.launches[-1].after.read(self.addresses[name], like.nbytes), like.dtype)


def call(*command: object, cwd: Path, **variables: object) -> str:
    environment = os.environ | {key: str(value) for key, value in variables.items()}
    try:
        done = subprocess.run(
            list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True
        )
    except FileNotFoundError as error:
        raise Failure(f"{command[0]} is not on PATH") from error
    if done.returncode:
        raise Failure(f"`{' '.join(map(str, command))}` failed with {done.returncode}:\n{done.stderr}")
    return done.stdout


def update(path: Path, contents: bytes) -> None:
    """Leaves a file alone if it has not changed, so that cargo does not build again."""
    if not path.exists() or path.read_bytes() != contents:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)


class Programs:
    """The two programs that launch a set's kernels, and the recorder that both take for libcuda."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        simulator = DIST / "lib/sim/libcuda.so.1"
        if not simulator.exists():
            raise Failure(f"there is no {simulator}: run ./y.sh build")
        self.scratch = scratch
        self.modules: dict[bytes, dict[str, sass.Kernel]] = {}
        self.build_cuda(folder, simulator)
        self.rust = self.build_rust(folder)

    def build_cuda(self, folder: Path, simulator: Path) -> None:
        scratch = self.scratch
        call("nvcc", f"-arch={ARCH}", "-fmad=false", "-fatbin", folder / "twins.cu", cwd=scratch)
        for name in ("recorder", "twin"):  # by nvcc, which knows where cuda.h is
            call("nvcc", "-c", "-Xcompiler=-fPIC", HERE / f"{name}.c", cwd=scratch)
        # The simulator calls itself libcuda.so.1 too. So the recorder is linked against an empty library of
        # another name, and the simulator then takes that one's place.
        call("cc", "-shared", "-xc", os.devnull, "-o", "libsimulator.so", cwd=scratch)
        flags = ["-Wl,-soname,libcuda.so.1,-z,nodelete,--no-as-needed", "-L.", "-lsimulator", "-ldl"]
        call("cc", "-shared", "recorder.o", *flags, "-o", "libcuda.so.1", cwd=scratch)
        (scratch / "libsimulator.so").unlink()
        (scratch / "libsimulator.so").symlink_to(simulator)
        (scratch / "libcuda.so").symlink_to("libcuda.so.1")
        call("cc", "twin.o", simulator, "-o", "twin", cwd=scratch)

    def build_rust(self, folder: Path) -> Path:
        """Makes a package with default options around the sources, which may lie anywhere."""
        name = "everyday-" + hashlib.sha256(bytes(folder)).hexdigest()[:8]
        package = TARGET / name
        update(package / "Cargo.toml", MANIFEST.format(name=name, root=ROOT).encode())
        update(package / "build.rs", b"fn main() {\n    ptx_build::build();\n}\n")
        update(package / "rust-toolchain.toml", (ROOT / "rust-toolchain.toml").read_bytes())
        for source in [*(folder / "src").glob("*.rs"), HERE / "inputs.rs"]:
            update(package / "src" / source.name, source.read_bytes())
        if not (package / "Cargo.lock").exists():  # start from the versions that the project uses
            shutil.copyfile(ROOT / "Cargo.lock", package / "Cargo.lock")
        call("cargo", "build", "--release", cwd=package, CARGO_TARGET_DIR=TARGET, PTX_ARCH=ARCH)
        return TARGET / "release" / name

    def run(self, name: str, case: Case) -> tuple[Run, Run]:
        """Runs nvcc's kernel, and then ours."""
        folder = self.scratch / "arguments"
        folder.mkdir()
        for key, argument in {**case.arguments, "threads": np.array(case.threads, np.uint64)}.items():
            (folder / key).write_bytes(encode(argument))
        block = TWIN_BLOCKS[len(case.threads)]
        grid = [math.ceil(count / size) for count, size in zip(case.threads + [1, 1], block)]
        words = ["@" * (key in case.buffers) + key for key in case.arguments]
        theirs = self.record(
            folder, self.scratch / "twin", self.scratch / "twins.fatbin", name, *grid, *block, *words
        )
        ours = self.record(folder, self.rust, name, folder)
        shutil.rmtree(folder)
        return theirs, ours

    def record(self, cwd: Path, *command: object) -> Run:
        folder = self.scratch / "record"
        folder.mkdir()
        logs = [folder / "launches.jsonl", folder / "counters.jsonl"]
        for log in logs:
            log.touch()
        path = os.pathsep.join(filter(None, [str(self.scratch), os.environ.get("LD_LIBRARY_PATH")]))
        printed = call(
            *command,
            cwd=cwd,
            LD_LIBRARY_PATH=path,
            EVERYDAY_RECORD=folder,
            PTX_SIM_COUNTERS=logs[1],
            PTX_SIM_ARCH=ARCH,
            PTX_SIM_THREADS=1,
        )
        records, counters = ([json.loads(line) for line in log.read_text().splitlines()] for log in logs)
        if not records or len(records) != len(counters):
            raise Failure(f"the simulator ran {len(counters)} launches, and recorder.c saw {len(records)}")
        launches = []
        for index, (record, counter) in enumerate(zip(records, counters)):
            before, after = (
                Memory(record["allocations"], (folder / f"{moment}-{index}").read_bytes())
                for moment in ("before", "after")
            )
            kernel = self.disassemble(folder / record["module"])[record["entry"]]
            launches.append(
                Launch(
                    kernel,
                    record["grid"],
                    record["block"],
                    record["shared"],
                    bytes.fromhex(record["parameters"]),
                    before,
                    after,
                    counter["counts"],
                )
            )
        shutil.rmtree(folder)
        return Run(launches, {name: int(address) for name, address in map(str.split, printed.splitlines())})

    def disassemble(self, module: Path) -> dict[str, sass.Kernel]:
        if not module.exists():
            raise Failure("the module was loaded by a function that recorder.c does not know")
        image = module.read_bytes()
        if image not in self.modules:
            if not image.startswith(b"\x50\xed\x55\xba"):  # PTX, which a real driver would compile
                call("ptxas", f"-arch={ARCH}", module, "-o", "module.cubin", cwd=self.scratch)
                module = self.scratch / "module.cubin"
            dumps = (
                call("cuobjdump", f"-arch={ARCH}", flag, module, cwd=self.scratch)
                for flag in ("-sass", "-res-usage")
            )
            self.modules[image] = sass.parse(*dumps)
        return self.modules[image]
