//! Measures the edit-compile-run latency: from an edit of a kernel to its result, by `cargo ptx run`.

use std::path::Path;
use std::time::Instant;
use std::{env, process};

use crate::context::Context;
use crate::process::{output, run};
use crate::{Result, files};

const EDITS: u8 = 9;

/// A formula in a file of the package, and the first number that the program prints.
struct Subject {
    file: &'static str,
    formula: &'static str,
    first: f32,
}

pub(crate) fn measure(context: &Context, target_dir: &Path) -> Result {
    // Outside the checkout, whose workspace would adopt it.
    let package = env::temp_dir().join(format!("ptx-edit-{}", process::id()));
    run(context.command(context.dist("bin/cargo-ptx")).args(["new", "--name=demo"]).arg(&package))?;
    let outcome = measure_both(context, &package, target_dir);
    files::remove(&package).and(outcome)
}

fn measure_both(context: &Context, package: &Path, target_dir: &Path) -> Result {
    let time = |name: &str, subject: Subject| {
        let mut seconds = edit_and_run(context, package, target_dir, &subject)?;
        seconds.sort_by(f64::total_cmp);
        let (fastest, median, slowest) = (seconds[0], seconds[seconds.len() / 2], seconds[seconds.len() - 1]);
        println!("{name}: {median:.2} s, the median of {EDITS} edits ({fastest:.2} to {slowest:.2} s)");
        Ok(())
    };
    time("a new package", Subject { file: "src/lib.rs", formula: "a * x + y", first: 2.5 })?;

    files::remove(&package.join("src/lib.rs"))?;
    files::install(&context.folders.root.join("example/one_file.rs"), &package.join("src/main.rs"))?;
    run(context
        .rust_tool("cargo")
        .args(["add", "--quiet", "clap", "--features=derive"])
        .current_dir(package))?;
    time("example/one_file.rs", Subject { file: "src/main.rs", formula: "gain * x[i]", first: 3.0 })
}

fn edit_and_run(context: &Context, package: &Path, target_dir: &Path, subject: &Subject) -> Result<Vec<f64>> {
    let mut cargo = context.command(context.dist("bin/cargo-ptx"));
    cargo.arg("run").current_dir(package).env("CARGO_TARGET_DIR", target_dir).env_remove("RUSTC_BOOTSTRAP");
    run(&mut cargo)?;

    let (file, formula) = (package.join(subject.file), subject.formula);
    let original = files::read_text(&file)?;
    let time = |added: u8| {
        files::write(&file, original.replace(formula, &format!("{formula} + {added}.0")).as_bytes())?;
        let start = Instant::now();
        let printed = output(&mut cargo).unwrap_or_default();
        let seconds = start.elapsed().as_secs_f64();
        let is_new = printed.starts_with(&format!("[{:?},", subject.first + f32::from(added)));
        if is_new { Ok(seconds) } else { Err(format!("the edited kernel gave {printed:?}")) }
    };
    (1..=EDITS).map(time).collect()
}
