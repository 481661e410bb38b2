//! Finds or fetches what the tests of C++ and Python programs need, and numpy, and lints the Python.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::bench::EVERYDAY;
use crate::context::Context;
use crate::fetch::{Registry, Source, Tool};
use crate::{Result, process};

const fn source(registry: Registry, packages: &'static [&'static str]) -> Source {
    Source { registry, packages, arrange: |_| Ok(()) }
}

const CLANG: Tool = Tool {
    title: "clang",
    folder: "clang-22",
    sources: &[source(Registry::CondaForge, &["clang-22=22.1.5"])],
    by_hand: "put clang++-22 on PATH, or name a clang that knows CUDA 13 in CLANGXX",
};

const CMAKE: Tool = Tool {
    title: "CMake",
    folder: "cmake-4",
    sources: &[
        source(Registry::CondaForge, &["cmake=4"]),
        Source {
            registry: Registry::PyPi,
            packages: &["cmake==4.1.2"],
            arrange: |folder| {
                crate::files::remove(&folder.join("bin"))?;
                crate::files::link(Path::new("cmake/data/bin"), &folder.join("bin"))
            },
        },
    ],
    by_hand: "put cmake 3.20 or later on PATH",
};

const PYTHON_PACKAGES: Tool = Tool {
    title: "NVIDIA's Python bindings, ruff and mypy",
    folder: "python-packages-1",
    sources: &[source(
        Registry::PyPi,
        &[
            "cuda-bindings==13.0.3",
            "cuda-pathfinder==1.10.2",
            "ruff==0.14.0",
            "mypy==1.18.2",
            "mypy_extensions==1.1.0",
            "pathspec==0.12.1",
            "tomli==2.3.0",
            "typing_extensions==4.15.0",
        ],
    )],
    by_hand: "install Python 3.10 or later with pip",
};

pub(crate) const NUMPY: Tool = Tool {
    title: "numpy",
    folder: "numpy-2",
    // No one release has wheels for all of Python 3.10 to 3.14.
    sources: &[source(
        Registry::PyPi,
        &["numpy==2.2.6; python_version < '3.11'", "numpy==2.3.4; python_version >= '3.11'"],
    )],
    by_hand: "install Python 3.10 or later with pip",
};

const ARRAYS: Tool = Tool {
    title: "Numba and cuda.core",
    folder: "python-arrays-1",
    sources: &[source(
        Registry::PyPi,
        &[
            "cuda-bindings==13.5.1",
            "cuda-core==1.3.1",
            "cuda-pathfinder==1.10.2",
            "llvmlite==0.50.0",
            "numba==0.68.1",
            "numba-cuda==0.30.4",
            "packaging==26.4",
        ],
    )],
    by_hand: "install Python 3.11 or later with pip",
};

const CUTLASS: Tool = Tool {
    title: "CUTLASS",
    folder: "cutlass-4.2",
    sources: &[source(Registry::PyPi, &["nvidia-cutlass==4.2.0.0"])],
    by_hand: "install Python 3.10 or later with pip",
};

pub(crate) const TRITON: Tool = Tool {
    title: "Triton",
    folder: "triton-3.9",
    sources: &[source(Registry::PyPi, &["triton==3.9.0"])],
    by_hand: "install Python 3.11 or later with pip",
};

/// The folder of CUTLASS's headers.
pub(crate) fn cutlass(context: &Context) -> Result<PathBuf> {
    Ok(CUTLASS.fetch(&context.folders.cache)?.join("cutlass_library/source/include"))
}

/// A `PYTHONPATH` with two projects' arrays for the device.
pub(crate) fn arrays(context: &Context) -> Result<OsString> {
    let cache = &context.folders.cache;
    Ok(process::prepend(&[ARRAYS.fetch(cache)?, NUMPY.fetch(cache)?], "PYTHONPATH"))
}

/// Folders with Python, besides the benchmark's.
const PYTHON_SOURCES: [&str; 6] = [
    "bench/python",
    "crates/sim/driver/tests/driver",
    "example/python",
    "example/pytorch",
    "tests/interop/programs",
    "tests/witnesses",
];

/// The Python that goes into each package. Its tests run mypy on the result.
const PACKAGE: &str = "crates/ptx-python";

/// Whether `cargo test` with these arguments runs that target of `tests`.
pub(crate) fn is_tested(target: &str, arguments: &[OsString]) -> bool {
    let words: Vec<_> =
        arguments.iter().map(|word| word.to_string_lossy()).take_while(|word| word != "--").collect();
    let allows = |options: &[&str], name: &str| {
        let is_chosen = words.iter().any(|word| options.iter().any(|option| word.starts_with(option)));
        !is_chosen || words.iter().any(|word| word.ends_with(name))
    };
    allows(&["-p", "--package"], "ptx-tests") && allows(&["--test"], target)
}

/// Tells the tests where the tools are.
pub(crate) fn provide(context: &Context, tests: &mut Command) -> Result {
    let cache = &context.folders.cache;
    let cmake = process::which("cmake")
        .map_or_else(|| CMAKE.fetch(cache).map(|folder| folder.join("bin/cmake")), Ok)?;
    tests.env("PTX_TESTS_CMAKE", cmake).env("PTX_TESTS_PYTHONPATH", PYTHON_PACKAGES.fetch(cache)?);
    tests.env("PTX_TESTS_ARRAYS", arrays(context)?);

    match std::env::var_os("CLANGXX").map(PathBuf::from).or_else(|| process::which("clang++-22")) {
        Some(clang) => _ = tests.env("CLANGXX", clang),
        // PyPI has no clang, and one test is no reason to demand another package manager.
        None if process::which("micromamba").is_none() => {
            process::step(
                "note",
                format_args!("skipping the tests with clang; install micromamba, or {}", CLANG.by_hand),
            );
        }
        None => _ = tests.env("CLANGXX", CLANG.fetch(cache)?.join("bin/clang++-22")),
    }
    Ok(())
}

pub(crate) fn lint_python(context: &Context) -> Result {
    process::step("lint", "ruff and mypy");
    let cache = &context.folders.cache;
    let packages = process::prepend(&[PYTHON_PACKAGES.fetch(cache)?, NUMPY.fetch(cache)?], "PYTHONPATH");
    let tool = |arguments: &[&str]| {
        let mut python = context.command("python3");
        python.env("PYTHONPATH", &packages).env("MYPY_CACHE_DIR", context.folders.target.join("mypy"));
        python.env("RUFF_NO_CACHE", "true").arg("-m").args(arguments);
        python
    };
    process::run(
        tool(&["ruff", "format", "--check", "--line-length=110", EVERYDAY, PACKAGE]).args(PYTHON_SOURCES),
    )?;
    process::run(tool(&["ruff", "check", EVERYDAY, PACKAGE]).args(PYTHON_SOURCES))?;
    // NVIDIA's bindings come without types.
    process::run(tool(&["mypy", "--strict", "--ignore-missing-imports"]).args(PYTHON_SOURCES))?;
    // Each set has a `cases.py`, so modules are named by their paths.
    process::run(tool(&["mypy", "--strict", "--explicit-package-bases", EVERYDAY]).env("MYPYPATH", EVERYDAY))
}
