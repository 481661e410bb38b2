//! The parts of the archive. A new one is a line of [`PARTS`]: a [`Suite`] for a program of `#[test]`s, or
//! [`Packer::program`] for one that checks its own results.

use std::path::Path;
use std::process::{Command, Stdio};

use ptx_gpu_check::{ARCHIVE, Case, Load};
use ptx_system::{Result, files, process};

use crate::packer::Packer;
use crate::suite::Suite;

type Fill = fn(&Packer) -> Result<Vec<Case>>;

/// Names, descriptions and contents, the most telling first.
pub(crate) const PARTS: [(&str, &str, Fill); 20] = [
    ("example", "The README's example, and that of `./y.sh run`", examples),
    ("probes", "What we assume of a GPU and no manual promises", |packer| {
        Suite::compiling("probes").pack(packer)
    }),
    ("typed", "Typed launches, panics, streams and graphs", |packer| {
        let suites = [typed("ptx-tests-typed", "typed"), Suite::of("ptx-tests-typed-trap", None)];
        Ok([suites[0].pack(packer)?, suites[1].pack(packer)?].concat())
    }),
    ("device", "The device library: shared memory, warps, atomics, tensor cores", |packer| {
        Suite { oldest: 80, ..Suite::of("ptx-tests-device", Some("device")) }.pack(packer)
    }),
    ("programs", "Closures, generic kernels, and `std` with its locks", |packer| {
        let suite = Suite::of("ptx-tests-programs", Some("programs"));
        Suite { without: &["a_device_test"], ..suite }.pack(packer)
    }),
    ("algorithms", "Reductions, scans, filters and sorts against the standard library's", |packer| {
        Suite::of("ptx-tests-algorithms", Some("algorithms")).pack(packer)
    }),
    (
        "hopper",
        "Pipelines, the matrix product and attention against the CPU, and timed beside cuBLAS",
        |packer| {
            let mut cases =
                Suite { oldest: 89, ..Suite::of("ptx-tests-hopper", Some("hopper")) }.pack(packer)?;
            let mut timed = packer.program("ptx-hopper-bench", 80, "All results agree with the CPU's")?;
            timed.command.push("time".to_owned());
            cases.push(Case { seconds: 150, load: Load::Alone, is_shown: true, ..timed });
            Ok(cases)
        },
    ),
    ("execution", "The language, unoptimized and optimized", |packer| {
        Suite { load: Load::Stack(32), ..Suite::compiling("execution") }.pack(packer)
    }),
    ("gallery", "The gallery's programs against the CPU", |packer| {
        Ok(vec![packer.program("ptx-gallery", 75, "path tracer: ")?])
    }),
    ("timings", "The benchmark's kernels beside nvcc's and CUB's, and the bandwidth of a copy", |packer| {
        Ok(vec![
            timings(packer, "everyday", "ptx-everyday-timing", "build", 75)?,
            timings(packer, "kernels", "ptx-bench", "build-timed", 80)?,
            Case {
                success: "All results agree with CUB's".to_owned(),
                ..timings(packer, "algorithms", "ptx-algorithms-bench", "build", 75)?
            },
        ])
    }),
    ("typed-debug", "`typed` in a debug build", |packer| {
        typed("ptx-tests-typed-debug", "typed_debug").pack(packer)
    }),
    ("device-debug", "`device` in a debug build", |packer| {
        Suite::of("ptx-tests-device-debug", Some("device_debug")).pack(packer)
    }),
    ("interop", "Rust kernels in CUDA C++ programs and the other way round, in debug and release", interop),
    (
        "libraries",
        "Our buffers in cuBLAS, and a job on all GPUs that NCCL joins, where those are installed",
        |packer| {
            let program = packer.program("ptx-libraries", 75, "All results equal the CPU's")?;
            let case = |name: &str| Case {
                name: name.to_owned(),
                command: [&program.command[..], &[name.to_owned()]].concat(),
                ..program.clone()
            };
            Ok(vec![case("cublas"), Case { load: Load::Alone, ..case("nccl") }])
        },
    ),
    ("python", "A PyTorch operator, and the arrays of CuPy and JAX, where those are installed", python),
    ("twins", "The benchmark's cooperative kernels against the CPU", |packer| {
        Suite { oldest: 80, without: &["no_twin_has"], ..Suite::of("ptx-bench-cooperative", Some("values")) }
            .pack(packer)
    }),
    ("library", "A sample of Rust's own tests of `core` and `alloc`", library),
    ("random", "Random programs against the CPU", |packer| {
        let (without, variables) = (&["wrong_instruction"], &[("PTX_RANDOM_COUNT", "10")]);
        Suite { without, variables, load: Load::Stack(32), ..Suite::compiling("random") }.pack(packer)
    }),
    ("launch", "The host's time for a typed launch, beside cudarc's", |packer| {
        let case = packer.program("ptx-launch-bench", 75, "times cudarc's")?;
        Ok(vec![Case { load: Load::Alone, is_shown: true, ..case }])
    }),
    ("sanitizer", "`example` under compute-sanitizer, where that is installed", |packer| {
        Ok(examples(packer)?.into_iter().map(|case| Case { is_sanitized: true, ..case }).collect())
    }),
];

fn examples(packer: &Packer) -> Result<Vec<Case>> {
    let guide = packer.program("ptx-guide", 75, "the device sees")?;
    let mut untyped = packer.program("ptx-example", 75, "All results equal the CPU's")?;
    let data = packer.add_data("example", &untyped, |arch, folder| {
        let mut rustc = Command::new("rustc-ptx");
        rustc.args(["example/kernels.rs", "--edition=2024", "--crate-type=cdylib", "-O"]);
        process::run(rustc.arg(format!("-Ctarget-cpu={arch}")).arg("-o").arg(folder.join("kernels.fatbin")))
    })?;
    untyped.command.push(format!("{data}/kernels.fatbin"));
    Ok(vec![Case { name: "readme".to_owned(), ..guide }, Case { name: "untyped".to_owned(), ..untyped }])
}

fn typed(package: &'static str, target: &'static str) -> Suite {
    // That test builds a library which watches the driver.
    Suite { compiles: &["waiting::once_the_module"], ..Suite::of(package, Some(target)) }
}

fn interop(packer: &Packer) -> Result<Vec<Case>> {
    let runtimes =
        ["lib64", "lib"].map(|folder| packer.dist.join(format!("lib/cuda/{folder}/libcudart.so.13")));
    // With another toolkit the tests skip their programs, which the simulator could not run.
    files::create_folder(&packer.folder.join("lib/cuda/lib"))?;
    if let Some(runtime) = runtimes.iter().find(|runtime| runtime.exists()) {
        files::install(runtime, &packer.folder.join("lib/cuda/lib/libcudart.so.13"))?;
    }
    // These need more than a driver, or are about the simulator's own runtime.
    Suite {
        without: &["python", "clang", "stand_in", "errors_have", "streams::"],
        ..Suite::compiling("interop")
    }
    .pack(packer)
}

fn python(packer: &Packer) -> Result<Vec<Case>> {
    const START: &str = r#"command -v python3 >/dev/null || { echo "skipped: there is no python3"; exit; }; exec python3 -B "$@""#;
    let (folder, target) = (packer.folder.join("data/python"), packer.folder.with_file_name("python"));
    let architectures = packer.architectures_from(75);
    let mut cargo = Command::new("cargo");
    cargo
        .args(["ptx", "build", "--python", "--release", "--package=ptx-pytorch", "--target-dir"])
        .arg(&target);
    process::run(cargo.args(architectures.iter().map(|arch| format!("--arch=sm_{arch}"))))?;
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--quiet", "--no-index", "--no-compile", "kernels", "--find-links"]);
    process::run(pip.arg(target.join("release")).arg("--target").arg(&folder))?;
    for script in ["check.py", "swiglu.py"] {
        files::install(&Path::new("example/pytorch").join(script), &folder.join(script))?;
    }
    let case = |name: &str| Case {
        name: name.to_owned(),
        command: ["/bin/sh", "-c", START, "sh", &format!("{ARCHIVE}/data/python/check.py"), name]
            .map(String::from)
            .into(),
        success: "The results are right".to_owned(),
        architectures: architectures.clone(),
        load: Load::Alone,
        ..Case::default()
    };
    Ok(["torch", "cupy", "jax"].map(case).into())
}

/// The package's program fills a folder by its subcommand `build`, and reads it by `time`.
fn timings(packer: &Packer, name: &str, package: &str, build: &str, oldest: u32) -> Result<Case> {
    let program = packer.program(package, oldest, "All results agree with nvcc's")?;
    let bench = packer.folder.join("bin").join(&program.name);
    let work = packer.folder.with_file_name(&program.name);
    let data = packer.add_data(&format!("timings/{name}"), &program, |arch, folder| {
        // Cargo's files stay there, for the next time.
        let work = work.join(arch);
        process::run(Command::new(&bench).args([build, arch]).arg(&work))?;
        let mut modules = files::list(&work)?.into_iter().filter(|file| file.is_file());
        modules.try_for_each(|file| files::install(&file, &folder.join(file.file_name().unwrap_or_default())))
    })?;
    let command = [program.command.clone(), vec!["time".to_owned(), data]].concat();
    Ok(Case { name: name.to_owned(), command, seconds: 150, load: Load::Alone, is_shown: true, ..program })
}

/// The opt levels, each with the texts that the names of its tests hold.
const LIBRARY_SAMPLES: [(&str, &[&str]); 2] = [
    ("0", &["coretests::option::", "coretests::cmp::"]),
    ("3", &["coretests::num::i128::", "alloctests::heap::"]),
];

fn library(packer: &Packer) -> Result<Vec<Case>> {
    let built = packer.build(&["test", "--no-run", "--package=ptx-library-tests", "--test=library"], &[])?;
    let program = packer.add_program(&built, "library", packer.architectures_from(75))?;
    let sample = |(level, filters): (&str, &[&str])| {
        let name = format!("opt-level-{level}");
        let data = packer.add_data(&format!("library/{name}"), &program, |arch, folder| {
            let mut export = Command::new(&built);
            export.args(filters).env("PTX_LIBRARY_OPT_LEVEL", level).env("PTX_TESTS_FULL", "1");
            export
                .env("PTX_LIBRARY_EXPORT", folder)
                .env("PTX_TESTS_ARCH", arch)
                .env_remove("CARGO_MANIFEST_DIR");
            process::run(export.stdout(Stdio::null()))
        })?;
        let (variables, success) =
            ([("PTX_LIBRARY_IMPORT".to_owned(), data)].into(), " passed, 0 failed".to_owned());
        Ok(Case {
            name,
            variables,
            success,
            seconds: 90,
            load: Load::Alone,
            is_shown: true,
            ..program.clone()
        })
    };
    LIBRARY_SAMPLES.into_iter().map(sample).collect()
}
