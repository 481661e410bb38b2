//! The parts of the archive. A new one is a line of [`PARTS`]: a [`Suite`] for a program of `#[test]`s, or
//! [`Packer::program`] for one that checks its own results.

use std::process::{Command, Stdio};

use ptx_gpu_check::{Case, Load};
use ptx_system::{Result, files, process};

use crate::packer::Packer;
use crate::suite::Suite;

type Fill = fn(&Packer) -> Result<Vec<Case>>;

/// Names, descriptions and contents, the most telling first.
pub(crate) const PARTS: [(&str, &str, Fill); 16] = [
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
    ("execution", "The language, unoptimized and optimized", |packer| {
        Suite { load: Load::Stack(32), ..Suite::compiling("execution") }.pack(packer)
    }),
    ("gallery", "The gallery's programs against the CPU", |packer| {
        Ok(vec![packer.program("ptx-gallery", 75, "path tracer: ")?])
    }),
    ("timings", "The benchmark's kernels beside nvcc's, and the bandwidth of a copy", |packer| {
        Ok(vec![
            timings(packer, "everyday", "ptx-everyday-timing", "build", 75)?,
            timings(packer, "kernels", "ptx-bench", "build-timed", 80)?,
        ])
    }),
    ("typed-debug", "`typed` in a debug build", |packer| {
        typed("ptx-tests-typed-debug", "typed_debug").pack(packer)
    }),
    ("device-debug", "`device` in a debug build", |packer| {
        Suite::of("ptx-tests-device-debug", Some("device_debug")).pack(packer)
    }),
    ("interop", "Rust kernels in CUDA C++ programs and the other way round, in debug and release", interop),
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
