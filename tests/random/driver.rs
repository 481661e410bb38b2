//! Deals seeds into batches, checks those on all cores, and keeps the files of any that fails.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, iter, thread};

use ptx_host::Manifest;
use ptx_tests::{Scratch, architecture};
use serde_json::json;

const BATCH: usize = 50;
/// The size of a batch that ptxas must accept too, which also gives it a manifest and so its specialized entries.
/// ptxas's time grows with the square of a crate's size, so it gets the first batch and a tenth of the programs.
const ASSEMBLED: usize = 5;

/// The seed of each program that went wrong, and how. An `Err` is for a batch that failed as a whole.
pub type Outcome = Result<Vec<(u64, String)>, String>;

/// Programs that are compiled as one crate.
pub struct Batch {
    pub seeds: Vec<u64>,
    /// For `rustc-ptx`, with spaces between them.
    pub options: &'static str,
    pub output: &'static str,
    pub folder: Scratch,
}

impl Batch {
    pub fn new(seeds: &[u64], options: &'static str, output: &'static str) -> Self {
        Self { seeds: seeds.to_vec(), options, output, folder: Scratch::new() }
    }

    pub fn each(&self, text: impl Fn(u64) -> String) -> String {
        self.seeds.iter().copied().map(text).collect()
    }

    /// Compiles `host.rs`. Without optimization, the host's compiler shares none of LLVM's passes with ours.
    pub fn host_compiler(&self) -> Command {
        let mut rustc = self.folder.command("rustc");
        rustc.env("RUSTC_BOOTSTRAP", "1").args(["host.rs", "--edition=2024", "-Ccodegen-units=1"]);
        // The lints would refuse an overflow or a bad index where they can see it.
        rustc.args(["-Cstrip=symbols", "-Cdebug-assertions=off", "--cap-lints=allow"]);
        rustc
    }

    /// Compiles `device.rs`.
    pub fn device_compiler(&self) -> Command {
        let mut rustc = self.folder.link("device.rs", self.output);
        rustc.args(["--cap-lints=allow", &format!("-Ctarget-cpu={}", architecture())]);
        rustc.args(self.options.split(' '));
        rustc
    }

    /// Copies the files to a folder that outlives the test.
    pub fn keep(&self) -> PathBuf {
        let suite = test_name().split("::").next().unwrap().to_owned();
        let name = format!("random-{suite}-{}-to-{}", self.seeds[0], self.seeds[self.seeds.len() - 1]);
        // In an archive there is no target directory.
        let usual = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
        let kept = if env::var_os("PTX_TESTS_REPLAY").is_some() { env::temp_dir() } else { usual }.join(name);
        fs::create_dir_all(&kept).unwrap();
        for file in self.folder.files().iter().filter(|&file| self.folder.path(file).is_file()) {
            fs::copy(self.folder.path(file), kept.join(file)).unwrap();
        }
        kept
    }

    fn report(&self, seed: Option<u64>, text: &str) -> String {
        let place = format!("with `{}`, kept in {}", self.options, self.keep().display());
        let message = match seed {
            None => format!("seeds {:?} together {place}: {text}", self.seeds),
            Some(seed) => {
                let (variables, test) = (format!("PTX_RANDOM_SEED={seed} PTX_RANDOM_COUNT=1"), test_name());
                let program = env::current_exe().unwrap();
                format!(
                    "seed {seed} {place}: {text}\n  \
                     to repeat it: {variables} ./y.sh test --test random {test}\n  \
                     to name the pass: {variables} ./y.sh bisect {program:?} {test}"
                )
            }
        };
        eprintln!("{message}");
        message
    }
}

pub fn test_name() -> String {
    thread::current().name().expect("the harness names a thread after its test").to_owned()
}

/// PTX comes with no manifest. This one is for the kernels `pSEED`, whose parameters have these sizes.
pub fn manifest(seeds: &[u64], sizes: &[usize]) -> Manifest {
    let params = Vec::from_iter(
        sizes.iter().map(|size| json!({ "name": "_", "type": "_", "size": size, "align": 8 })),
    );
    let kernels =
        Vec::from_iter(seeds.iter().map(|seed| json!({ "name": format!("p{seed}"), "params": params })));
    let whole = json!({ "version": 1, "ptx_version": "", "kernels": kernels, "cubins": [] });
    Manifest::from_json(&whole.to_string()).unwrap()
}

fn setting(variable: &str, default: u64) -> u64 {
    let Some(text) = env::var_os(variable) else { return default };
    let number = text.to_str().and_then(|text| text.parse().ok());
    number.unwrap_or_else(|| panic!("{variable} must be a number, not {}", text.display()))
}

/// Those that the variables ask for, or else the `usual` number, or with `--full` the `full` one.
pub fn seeds(usual: u64, full: u64) -> Vec<u64> {
    let default = if setting("PTX_TESTS_FULL", 0) == 0 { usual } else { full };
    let (first, count) = (setting("PTX_RANDOM_SEED", 0), setting("PTX_RANDOM_COUNT", default));
    assert!(count > 0, "PTX_RANDOM_COUNT must be at least 1");
    (0..count).map(|offset| first.wrapping_add(offset)).collect()
}

/// Panics unless `check` finds nothing in any batch.
pub fn run(seeds: &[u64], options: impl Fn(u64) -> &'static str, check: impl Fn(&Batch) -> Outcome + Sync) {
    let mut groups: BTreeMap<&str, Vec<u64>> = BTreeMap::new();
    seeds.iter().for_each(|&seed| groups.entry(options(seed)).or_default().push(seed));
    let mut batches = Vec::new();
    for (&options, seeds) in &groups {
        let (assembled, rest) = seeds.split_at(ASSEMBLED.max(seeds.len() / 10).min(seeds.len()));
        batches.extend(assembled.chunks(ASSEMBLED).map(|seeds| (seeds, options, "device.fatbin")));
        batches.extend(rest.chunks(BATCH).map(|seeds| (seeds, options, "device.ptx")));
    }
    batches.sort();

    let (pending, progress) = (Mutex::new(batches.into_iter()), Mutex::new((0, Vec::new())));
    let work = || {
        for (batch, options, output) in iter::from_fn(|| pending.lock().unwrap().next()) {
            let found = failures_in(&Batch::new(batch, options, output), &check);
            let (done, failures) = &mut *progress.lock().unwrap();
            *done += batch.len();
            failures.extend(found);
            eprintln!("{done} of {} programs, {} failures", seeds.len(), failures.len());
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            thread::Builder::new().name(test_name()).spawn_scoped(scope, work).unwrap();
        }
    });
    let (_, failures) = progress.into_inner().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn failures_in(batch: &Batch, check: &impl Fn(&Batch) -> Outcome) -> Vec<String> {
    match (check(batch), &batch.seeds[..]) {
        (Ok(faults), _) => faults.iter().map(|(seed, text)| batch.report(Some(*seed), text)).collect(),
        (Err(error), &[seed]) => vec![batch.report(Some(seed), &error)],
        // Look for a program that fails alone.
        (Err(error), seeds) => {
            let halves = seeds.chunks(seeds.len().div_ceil(2));
            let mut found =
                halves.map(|half| failures_in(&Batch::new(half, batch.options, batch.output), check));
            found.find(|found| !found.is_empty()).unwrap_or_else(|| vec![batch.report(None, &error)])
        }
    }
}

/// Sums up the lines `changes: PASS N` of the compiler and `count: WHAT N` of the workers.
#[derive(Default)]
pub struct Counts(pub Mutex<BTreeMap<String, u64>>);

impl Counts {
    pub fn add(&self, log: &str) {
        let lines = log.lines().filter(|line| line.starts_with("changes: ") || line.starts_with("count: "));
        for (name, count) in lines.filter_map(|line| line.rsplit_once(' ')) {
            *self.0.lock().unwrap().entry(name.to_owned()).or_default() += count.parse::<u64>().unwrap();
        }
    }
}
