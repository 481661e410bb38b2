//! Makes a case of each `#[test]` of a test program.

use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use ptx_gpu_check::{ARCH, Case, Load, RECORDINGS, recordings};
use ptx_system::device::Device;
use ptx_system::{Result, files, process};

use crate::packer::Packer;

pub(crate) struct Suite {
    pub(crate) package: &'static str,
    /// The name of a test target, or none for the package's library.
    pub(crate) target: Option<&'static str>,
    /// The oldest architecture that its kernels compile for.
    pub(crate) oldest: u32,
    /// Tests whose names hold one of these start compilers. They run once for each architecture while packing, on
    /// the simulator, and `tests/src/recording.rs` keeps what was compiled. One that uses no device is left out.
    pub(crate) compiles: &'static [&'static str],
    /// Tests whose names hold one of these are left out.
    pub(crate) without: &'static [&'static str],
    pub(crate) variables: &'static [(&'static str, &'static str)],
    pub(crate) load: Load,
}

impl Suite {
    pub(crate) fn of(package: &'static str, target: Option<&'static str>) -> Self {
        Self {
            package,
            target,
            oldest: 75,
            compiles: &[],
            without: &[],
            variables: &[],
            load: Case::default().load,
        }
    }

    /// A target of `ptx-tests`, where any test may compile.
    pub(crate) fn compiling(target: &'static str) -> Self {
        Self { compiles: &[""], ..Self::of("ptx-tests", Some(target)) }
    }

    pub(crate) fn pack(&self, packer: &Packer) -> Result<Vec<Case>> {
        let (name, architectures) =
            (self.target.unwrap_or(self.package), packer.architectures_from(self.oldest));
        let target = self.target.map_or("--lib".to_owned(), |target| format!("--test={target}"));
        let built =
            packer.build(&["test", "--no-run", "--package", self.package, &target], &architectures)?;
        let program = packer.add_program(&built, name, architectures)?;
        let (mut tests, ignored) = (list(&built, &[])?, list(&built, &["--ignored"])?);
        tests.retain(|test| !ignored.contains(test) && !holds_any(test, self.without));

        let cases = in_parallel(&tests, |test| {
            let mut case = Case { name: test.clone(), load: self.load, ..program.clone() };
            case.command.extend(["--exact", test, "--no-capture"].map(String::from));
            case.success = "test result: ok. 1 passed".to_owned();
            case.variables.extend(self.variables.iter().map(|&(name, value)| (name.into(), value.into())));
            if holds_any(test, self.compiles) {
                let recording = format!("{name}/{}", test.replace("::", "."));
                if !record(packer, &built, &case, &packer.folder.join(recordings::FOLDER).join(&recording))? {
                    return Ok(None);
                }
                case.variables.insert("PTX_TESTS_REPLAY".into(), format!("{RECORDINGS}/{recording}/{ARCH}"));
                case.variables.insert("PTX_TESTS_ARCH".into(), ARCH.into());
            }
            Ok(Some(case))
        })?;
        Ok(cases.into_iter().flatten().collect())
    }
}

fn holds_any(name: &str, texts: &[&str]) -> bool {
    texts.iter().any(|text| name.contains(text))
}

fn list(program: &Path, flags: &[&str]) -> Result<Vec<String>> {
    let listing = process::output(Command::new(program).args(["--list", "--format=terse"]).args(flags));
    let listing = listing.ok_or(format!("{} does not list its tests", program.display()))?;
    Ok(listing.lines().filter_map(|line| line.strip_suffix(": test")).map(String::from).collect())
}

/// Runs a test once for each architecture to record its builds. Returns whether it uses a device.
fn record(packer: &Packer, program: &Path, case: &Case, recording: &Path) -> Result<bool> {
    let package = std::path::absolute("tests").map_err(|error| error.to_string())?;
    for arch in case.architectures.iter().map(|arch| format!("sm_{arch}")) {
        let (mut test, folder) = (Command::new(program), recording.join(&arch));
        test.args(&case.command[1..]).envs(&case.variables).env("CARGO_MANIFEST_DIR", &package);
        test.env("PTX_TESTS_RECORD", &folder).env("PTX_TESTS_ARCH", &arch).env("PTX_SIM_ARCH", &arch);
        test.env_remove("PTX_TESTS_FULL");
        let output =
            Device::Simulator.apply(&packer.dist, &mut test).output().map_err(|error| error.to_string())?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            return Err(format!("{} fails on the simulator for {arch}:\n{log}", case.name));
        }
        let used = files::read_text(&folder.join("used")).unwrap_or_default();
        if !used.lines().any(|line| line == "<device>") {
            return files::remove(recording).map(|()| false);
        }
        prune(&folder, &used)?;
    }
    Ok(true)
}

/// Removes the files that only other tools have read. Manifests and libraries are found without being named.
fn prune(path: &Path, used: &str) -> Result {
    if path.is_dir() {
        return files::list(path)?.iter().try_for_each(|entry| prune(entry, used));
    }
    let is_needed = path.extension().is_some_and(|extension| extension == "json" || extension == "so")
        || used.lines().any(|name| !name.is_empty() && path.ends_with(name));
    if is_needed { Ok(()) } else { files::remove(path) }
}

/// Maps the items on all cores. If any fails, the error tells of each that did.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut results = Vec::from_iter(items.iter().map(|_| None));
    let pending = Mutex::new(items.iter().zip(&mut results));
    let next = || pending.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).for_each(|(item, result)| *result = Some(work(item))));
        }
    });
    let errors: Vec<&str> =
        results.iter().flatten().filter_map(|result| result.as_ref().err()).map(String::as_str).collect();
    if errors.is_empty() { results.into_iter().flatten().collect() } else { Err(errors.join("\n")) }
}
