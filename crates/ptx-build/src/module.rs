//! Compiles a crate for each architecture, and joins the results.

use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use ptx_system::atomic_write::Staged;
use serde_json::Value;

use crate::dependencies::{self, Unit};
use crate::diagnostics::{self, Diagnostic};
use crate::embedding::WITHOUT_DEVICE_TESTS;
use crate::inputs::{DepInfo, Inputs};
use crate::installation::Dist;
use crate::invocation::Invocation;
use crate::options::Options;
use crate::package::Package;
use crate::{Result, cannot, outer, write_atomically};

/// The file beside a module that holds its [settings](Package::settings).
pub(crate) const SETTINGS_FILE: &str = "settings";

pub(crate) struct Module {
    pub(crate) image: PathBuf,
    pub(crate) manifest: PathBuf,
    /// The script that compiles the crate for the oldest architecture. Each other one has its own,
    /// in a folder beside this one's.
    pub(crate) rustc: PathBuf,
    pub(crate) warnings: Vec<String>,
}

pub(crate) struct Failure {
    pub(crate) text: String,
    /// The command for the oldest architecture, if the dependencies were built.
    pub(crate) invocation: Option<Box<Invocation>>,
}

pub(crate) fn build(
    dist: &Dist,
    package: &Package,
    unit: Unit<'_>,
    options: &Options,
    inputs: &mut Inputs,
) -> std::result::Result<Module, Failure> {
    let mut invocations = Vec::new();
    for arch in &options.architectures {
        let invocation = dependencies::build(dist, package, unit, arch, inputs);
        let mut invocation = invocation.map_err(|text| Failure { text, invocation: None })?;
        invocation.add(options.backend_flags());
        if !outer::is_build_script() {
            invocation.take_hosts_variables();
        }
        invocations.push(invocation);
    }
    compile(dist, package, &mut invocations, inputs)
        .map_err(|text| Failure { text, invocation: invocations.into_iter().next().map(Box::new) })
}

fn compile(
    dist: &Dist,
    package: &Package,
    invocations: &mut [Invocation],
    inputs: &mut Inputs,
) -> Result<Module> {
    let out = &package.out;
    let mut warnings = package.added_features.warnings.clone();
    let jobs = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok());
    let jobs = jobs.or(thread::available_parallelism().ok()).map_or(1, usize::from);
    for batch in invocations.chunks_mut(jobs) {
        let outcomes: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> =
                batch.iter().map(|one| scope.spawn(|| compile_one(dist, one, out))).collect();
            threads.into_iter().map(|thread| thread.join().expect("it does not panic")).collect()
        });
        for (invocation, outcome) in batch.iter_mut().zip(outcomes) {
            let read = DepInfo::read(&invocation.out(out).join("module.d"), &invocation.folder);
            inputs.add(&read);
            for warning in diagnostics::device_only_warnings(&outcome?, &invocation.folder, &read.files) {
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
            read.variables.into_iter().for_each(|(name, value)| invocation.pin_variable(name, value));
            write_atomically(&invocation.out(out).join("rustc.sh"), &invocation.to_script(dist))?;
        }
    }
    write_atomically(&out.join(SETTINGS_FILE), package.settings(&invocations[0].profile()).as_bytes())?;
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

    let mut rustc = outer::isolated(Path::new("/bin/sh"));
    rustc.arg(&script).args(["--error-format=json", "--emit=link", "-o"]).arg(folder.join("module.cubin"));
    // rustc would split a path in this option at its commas.
    rustc.arg("--emit=dep-info=-");
    let output = rustc.env(WITHOUT_DEVICE_TESTS, "1").output().map_err(cannot("start", &script))?;
    write_atomically(&folder.join("module.d"), &output.stdout)?;
    let found: Vec<Diagnostic> =
        diagnostics::json_lines(&output.stderr).iter().filter_map(Diagnostic::new).collect();
    if output.status.success() {
        return Ok(found);
    }
    let log = format!("{}error: rustc failed ({})", String::from_utf8_lossy(&output.stderr), output.status);
    Err(diagnostics::failure(&found, &log, &invocation.arch))
}

/// The first error as one line, if `--emit=metadata` fails, and only in code that the host compiles too.
///
/// The host's errors reach the editor with their places, so it is better left to report those.
pub(crate) fn first_shared_error(invocation: &Invocation, out: &Path) -> Option<String> {
    let (folder, mut rustc) = (invocation.out(out), outer::isolated(Path::new("/bin/sh")));
    rustc
        .arg(folder.join("rustc.sh"))
        .args(["--error-format=json", "--emit=metadata", "--out-dir"])
        .arg(folder);
    let messages = diagnostics::json_lines(&rustc.output().ok()?.stderr);
    let found: Vec<Diagnostic> = messages.iter().filter_map(Diagnostic::new).collect();
    diagnostics::first_error_if_host_repeats_all(&found, &invocation.folder)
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
        reconcile(&mut merged, &mut manifest);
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
/// need different facts is left with its general one, and each gets the most shared memory that any needs.
fn reconcile(first: &mut Value, other: &mut Value) {
    let [first, other] =
        [first, other].map(|manifest| manifest["kernels"].as_array_mut().into_iter().flatten());
    for (a, b) in first.zip(other) {
        let facts_differ = a["typed"]["specialized"] != b["typed"]["specialized"];
        let shared_bytes = a["typed"]["shared_bytes"].as_u64().max(b["typed"]["shared_bytes"].as_u64());
        for typed in [a, b].into_iter().filter_map(|kernel| kernel.get_mut("typed")?.as_object_mut()) {
            typed.retain(|key, _| !facts_differ || key != "specialized");
            typed.extend(shared_bytes.map(|bytes| ("shared_bytes".to_owned(), bytes.into())));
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
    let mut fatbinary = outer::isolated(&tool);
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
