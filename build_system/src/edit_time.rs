//! Measures the edit-compile-run latency: from an edit of a new package's kernel to its result, by `cargo ptx run`.

use std::path::Path;
use std::time::Instant;
use std::{env, process};

use crate::context::Context;
use crate::process::{output, run};
use crate::{Result, files};

const EDITS: u8 = 9;
const FORMULA: &str = "a * x + y";

pub(crate) fn measure(context: &Context, target_dir: &Path) -> Result {
    // Outside the checkout, whose workspace would adopt it.
    let package = env::temp_dir().join(format!("ptx-edit-{}", process::id()));
    run(context.command(context.dist("bin/cargo-ptx")).args(["new", "--name=demo"]).arg(&package))?;
    let seconds = edit_and_run(context, &package, target_dir);
    files::remove(&package)?;
    let mut seconds = seconds?;
    seconds.sort_by(f64::total_cmp);
    let (fastest, median, slowest) = (seconds[0], seconds[seconds.len() / 2], seconds[seconds.len() - 1]);
    println!("edit to result: {median:.2} s, the median of {EDITS} edits ({fastest:.2} to {slowest:.2} s)");
    Ok(())
}

fn edit_and_run(context: &Context, package: &Path, target_dir: &Path) -> Result<Vec<f64>> {
    let mut cargo = context.command(context.dist("bin/cargo-ptx"));
    cargo.arg("run").current_dir(package).env("CARGO_TARGET_DIR", target_dir).env_remove("RUSTC_BOOTSTRAP");
    run(&mut cargo)?;

    let library = package.join("src/lib.rs");
    let original = files::read_text(&library)?;
    let time = |added: u8| {
        files::write(&library, original.replace(FORMULA, &format!("{FORMULA} + {added}.0")).as_bytes())?;
        let start = Instant::now();
        let printed = output(&mut cargo).unwrap_or_default();
        let seconds = start.elapsed().as_secs_f64();
        // The program computes 2 * 1 + 0.5 first.
        let is_new = printed.starts_with(&format!("[{},", 2.5 + f32::from(added)));
        if is_new { Ok(seconds) } else { Err(format!("the edited kernel gave {printed:?}")) }
    };
    (1..=EDITS).map(time).collect()
}
