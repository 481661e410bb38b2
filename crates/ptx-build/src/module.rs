//! Compiles the package's library for each architecture, and joins the results.

use std::path::{Path, PathBuf};
use std::{fs, thread};

use ptx_system::atomic_write::Staged;
use serde_json::Value;

use crate::diagnostics::{self, Diagnostic};
use crate::inputs::Inputs;
use crate::installation::Dist;
use crate::invocation::Invocation;
use crate::package::{self, Package};
use crate::{Result, cannot, write_atomically};

pub(crate) struct Module {
    pub(crate) image: PathBuf,
    pub(crate) manifest: PathBuf,
    /// The script that compiles the library for the oldest architecture. Each other one has its own,
    /// in a folder beside this one's.
    pub(crate) rustc: PathBuf,
    pub(crate) warnings: Vec<String>,
}

pub(crate) fn compile(
    dist: &Dist,
    package: &Package,
    invocations: &[Invocation],
    inputs: &mut Inputs,
) -> Result<Module> {
    let out = &package.out;
    let mut warnings = Vec::new();
    let jobs = std::env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok()).unwrap_or(1usize);
    for batch in invocations.chunks(jobs.max(1)) {
        let outcomes: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> =
                batch.iter().map(|one| scope.spawn(|| compile_one(dist, one, out))).collect();
            threads.into_iter().map(|thread| thread.join().expect("it does not panic")).collect()
        });
        for (invocation, outcome) in batch.iter().zip(outcomes) {
            let found = outcome?;
            let sources = inputs.add_dep_info(&invocation.out(out).join("module.d"), &invocation.folder);
            for warning in diagnostics::device_only_warnings(&found, &invocation.folder, &sources) {
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
        }
    }
    let (image, manifest) = (out.join("module.fatbin"), out.join("module.json"));
    let merged = merge_manifests(invocations, out)?;
    write_atomically(&manifest, format!("{merged:#}\n").as_bytes())?;
    make_fatbin(dist, invocations, &merged, out, &image)?;
    Ok(Module { image, manifest, rustc: invocations[0].out(out).join("rustc.sh"), warnings })
}

fn compile_one(dist: &Dist, invocation: &Invocation, out: &Path) -> Result<Vec<Diagnostic>> {
    let folder = invocation.out(out);
    let script = folder.join("rustc.sh");
    fs::create_dir_all(&folder).map_err(cannot("create", &folder))?;
    write_atomically(&script, &invocation.to_script(dist))?;

    let mut rustc = package::isolated(Path::new("/bin/sh"));
    rustc.arg(&script).args(["--error-format=json", "--emit=link", "-o"]).arg(folder.join("module.cubin"));
    rustc.arg(format!("--emit=dep-info={}", folder.join("module.d").display()));
    let output = rustc.output().map_err(cannot("start", &script))?;
    let found: Vec<Diagnostic> =
        diagnostics::json_lines(&output.stderr).iter().filter_map(Diagnostic::new).collect();
    if output.status.success() {
        return Ok(found);
    }
    let log = format!("{}error: rustc failed ({})", String::from_utf8_lossy(&output.stderr), output.status);
    Err(diagnostics::failure(&found, &log, &invocation.arch))
}

/// The manifest of the oldest architecture, with the cubins of all.
fn merge_manifests(invocations: &[Invocation], out: &Path) -> Result<Value> {
    let read = |invocation: &Invocation| {
        let path = invocation.out(out).join("module.json");
        let text = fs::read(&path).map_err(cannot("read", &path))?;
        serde_json::from_slice::<Value>(&text).map_err(|error| cannot("read", &path)(error.into()))
    };
    let mut merged = read(&invocations[0])?;
    for invocation in &invocations[1..] {
        let mut manifest = read(invocation)?;
        drop_differing_facts(&mut merged, &mut manifest);
        let [first, other] = [&merged, &manifest].map(|manifest| list(&manifest["kernels"]));
        let mut all = first.iter().chain(other);
        if let Some(mismatch) = all.find(|kernel| !first.contains(kernel) || !other.contains(kernel)) {
            return Err(format!(
                "error: the kernel {} is not the same for {} and for {}\n  \
                 = help: every architecture needs the same kernels and parameters; put the `cfg` in the body",
                mismatch["name"], invocations[0].arch, invocation.arch
            ));
        }
        merged["cubins"] = [list(&merged["cubins"]), list(&manifest["cubins"])].concat().into();
    }
    Ok(merged)
}

/// The launcher cannot tell which architecture's code the driver has taken, so a kernel whose specialized entries
/// need different facts is left with its general one.
fn drop_differing_facts(first: &mut Value, other: &mut Value) {
    let [first, other] =
        [first, other].map(|manifest| manifest["kernels"].as_array_mut().into_iter().flatten());
    for (a, b) in first.zip(other).filter(|(a, b)| a["typed"]["specialized"] != b["typed"]["specialized"]) {
        for typed in [a, b].into_iter().filter_map(|kernel| kernel.get_mut("typed")?.as_object_mut()) {
            typed.remove("specialized");
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Each architecture's PTX goes in too, for later GPUs and for the simulator.
fn make_fatbin(
    dist: &Dist,
    invocations: &[Invocation],
    manifest: &Value,
    out: &Path,
    image: &Path,
) -> Result {
    let tool = dist.cuda_tool("fatbinary");
    let mut fatbinary = package::isolated(&tool);
    let staged = Staged::new(image);
    let name = staged.path().file_name().unwrap_or_default().display();
    // Relative paths, since fatbinary splits its options at commas.
    fatbinary.current_dir(out).args([&format!("--create={name}"), "-64"]);
    // The default is zstd, which drivers before CUDA 12.4 cannot read.
    fatbinary.arg("--compress-mode=speed");
    let [relocatable, debug] = ["relocatable", "debug"].map(|key| manifest[key] == true);
    fatbinary.args(relocatable.then_some("--device-c"));
    // The options with which a driver compiles the PTX, whatever the host's language.
    let options: Vec<_> =
        [relocatable.then_some("--compile-only"), debug.then_some("-O0")].into_iter().flatten().collect();
    fatbinary.args((!options.is_empty()).then(|| format!("--cmdline={}", options.join(" "))));
    for Invocation { arch, .. } in invocations {
        let number = arch.trim_start_matches("sm_");
        for (kind, extension) in [("elf", "cubin"), ("ptx", "ptx")] {
            fatbinary.arg(format!("--image3=kind={kind},sm={number},file={arch}/module.{extension}"));
        }
    }
    let output = fatbinary.output().map_err(cannot("start", &tool))?;
    if !output.status.success() {
        return Err(format!("error: fatbinary failed: {}", String::from_utf8_lossy(&output.stderr)));
    }
    staged.commit().map_err(cannot("write", image))
}
