//! Compares the launches of a batch on the two sides, in processes of their own since a trap spoils CUDA.
//!
//! What is compared is what the guide promises:
//!
//! - The reported panic is the one that its thread has on the host, by message, line and column. Any of the
//!   threads that panic may be the one, and there is a report exactly if some thread panics.
//! - Every byte of every buffer is the host's, except in the scratch of a thread that panicked, and after a panic
//!   that stops other threads.
//! - A panic traps exactly if the kernel is built with `--panics=trap`.

use std::env;
use std::path::PathBuf;
use std::process::{self, Command};

use fastrand::Rng;
use ptx_host::Error;
use ptx_host::cudarc::driver::sys::CUresult;
use ptx_tests::{attempt_with_stderr, device, reserve_stack};
use serde::{Deserialize, Serialize};

use super::generator::{self, Signature};
use super::inputs::{Launch, Role};
use super::launch::{Expected, Host, PARAMETERS, Seen, run_on_device};
use crate::driver::{self, Batch, Outcome};
use crate::entries::{self, Entries, Mailbox};

const JOB: &str = "PTX_RANDOM_JOB";
const LAUNCHES: usize = 8;
/// For `core::fmt` and for calls through pointers, whose stack the driver cannot work out.
const STACK_BYTES: usize = 32 << 10;
/// Far more than any program needs. It makes a failure of a loop that has lost its end.
const STEP_LIMIT: &str = "50000000";

/// What a worker counts.
pub const COUNTS: [&str; 6] = [
    "launches",
    "threads that ended",
    "threads that panicked",
    "panics reported",
    "launches that trapped",
    "specialized launches",
];

#[derive(Serialize, Deserialize)]
struct Job {
    host: PathBuf,
    image: PathBuf,
    seeds: Vec<u64>,
    /// The index of the program to start with.
    first: usize,
    only_traps: bool,
}

/// Starts the calling test again as a worker, as often as it takes. Each one's output goes to `read`.
pub fn run(batch: &Batch, read: impl Fn(&str)) -> Outcome {
    let [host, image] = ["host.so", batch.output].map(|name| batch.folder.path(name));
    let only_traps = batch.options.contains("--panics=trap");
    let (mut job, mut faults) =
        (Job { host, image, seeds: batch.seeds.clone(), first: 0, only_traps }, Vec::new());
    while job.first < job.seeds.len() {
        let mut worker = Command::new(env::current_exe().unwrap());
        worker
            .args(["--exact", &driver::test_name(), "--no-capture"])
            .env(JOB, serde_json::to_string(&job).unwrap());
        worker.env("PTX_SIM_CHECK", "race,nc").env("PTX_SIM_STEP_LIMIT", STEP_LIMIT);
        let (stdout, stderr) = attempt_with_stderr(&mut worker)?;
        read(&stdout);
        let verdicts = Vec::from_iter(stdout.lines().filter_map(|line| line.strip_prefix("verdict: ")));
        assert!(!verdicts.is_empty(), "the worker has run no program:\n{stdout}{stderr}");
        for verdict in verdicts {
            if let Err(fault) = serde_json::from_str::<Result<(), String>>(verdict).unwrap() {
                faults.push((job.seeds[job.first], format!("{fault}\n{stderr}").trim_end().to_owned()));
            }
            job.first += 1;
        }
    }
    Ok(faults)
}

/// In a worker, does the job up to the first trap or fault, and does not return.
pub fn serve_if_asked() {
    let Ok(job) = env::var(JOB) else { return };
    let job: Job = serde_json::from_str(&job).unwrap();
    reserve_stack(STACK_BYTES);
    let manifest = driver::manifest(&job.seeds, &PARAMETERS);
    let module = entries::load(&job.image)
        .unwrap_or_else(|| device().load(&std::fs::read(&job.image).unwrap(), manifest).unwrap());
    let (host, mailbox) = (Host::load(&job.host), Mailbox::allocate());
    for (index, &seed) in job.seeds.iter().enumerate().skip(job.first) {
        let kernel = Entries::of(&module, &format!("p{seed}"));
        let signature = generator::program(seed).signature;
        let trial =
            Trial { host: &host, mailbox: &mailbox, index, kernel, signature, only_traps: job.only_traps };
        let has_trapped = trial.run(&mut Rng::with_seed(!seed));
        println!("\nverdict: {}", serde_json::to_string(&has_trapped.as_ref().map(drop)).unwrap());
        if has_trapped != Ok(false) {
            break;
        }
    }
    process::exit(0)
}

/// All launches of one program.
struct Trial<'a> {
    host: &'a Host,
    mailbox: &'a Mailbox,
    index: usize,
    kernel: Entries,
    signature: Signature,
    only_traps: bool,
}

impl Trial<'_> {
    /// Returns whether the last launch has trapped, as it should.
    fn run(&self, rng: &mut Rng) -> Result<bool, String> {
        let traps = self.only_traps;
        for number in 0..LAUNCHES {
            let mut launch = Launch::new(rng, &self.signature, number == 0);
            let mut expected = self.host.run(self.index, &launch);
            let may_panic = !(traps || self.signature.waits) || number >= LAUNCHES - 2 + usize::from(traps);
            // An early check would nearly always be the first to fail, so leave the panic to one thread.
            if traps || self.signature.waits || number % 2 == 1 {
                let panicking =
                    Vec::from_iter((0..launch.threads()).filter(|&at| expected.panics[at].is_some()));
                let chosen = rng.choice(&panicking).filter(|_| may_panic);
                panicking.iter().filter(|&at| Some(at) != chosen).for_each(|&at| launch.calm(rng, at));
                if !panicking.is_empty() {
                    expected = self.host.run(self.index, &launch);
                }
            }
            let panicked = expected.panics.iter().flatten().count();
            if panicked > 0 && !may_panic {
                continue;
            }
            let (seen, must_trap) =
                (run_on_device(self.mailbox, &self.kernel, &launch), traps && panicked > 0);
            let counts = [
                1,
                launch.threads() - panicked,
                panicked,
                seen.panic.is_some().into(),
                must_trap.into(),
                seen.is_specialized.into(),
            ];
            COUNTS.iter().zip(counts).for_each(|(what, count)| println!("\ncount: {what} {count}"));
            self.compare(&launch, &expected, seen, must_trap).map_err(|fault| {
                let sizes = Vec::from_iter(launch.others.iter().map(|buffer| (buffer.name, &buffer.sizes)));
                let Launch { shape, uniform, .. } = launch;
                format!(
                    "{fault}\n  in launch {number}: shape {shape:?}, uniform {uniform:x?}, sizes {sizes:?}"
                )
            })?;
            if must_trap {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn compare(
        &self,
        launch: &Launch,
        expected: &Expected,
        seen: Seen,
        must_trap: bool,
    ) -> Result<(), String> {
        let describe = |part: usize| {
            let panic = &expected.panics[part % launch.threads()];
            format!(
                "part {part}, with the row {:x?}, where the host's panic is {panic:?}",
                launch.rows.get(part)
            )
        };
        let first_panic = expected.panics.iter().position(Option::is_some);
        let buffers = match seen.buffers {
            Err(error) if must_trap && is_trap(&error) => Vec::new(),
            Ok(_) if !must_trap && self.signature.waits && first_panic.is_some() => Vec::new(),
            Ok(buffers) if !must_trap => buffers,
            Err(error) => return Err(format!("{error}, after the panic {:?}", seen.panic)),
            Ok(_) => return Err(format!("nothing traps in {}", describe(first_panic.unwrap()))),
        };
        match (seen.panic, first_panic) {
            (Some(panic), _) => {
                let thread = panic.block[0] as usize * launch.shape[1] + panic.thread[0] as usize;
                let text = format!("{}:{}: {}", panic.line, panic.column, panic.message);
                if expected.panics[thread].as_ref() != Some(&text) || panic.trapped != must_trap {
                    return Err(format!("{panic}\n  in {}", describe(thread)));
                }
            }
            (None, Some(thread)) if !self.only_traps => {
                return Err(format!("no panic in {}", describe(thread)));
            }
            (None, _) => {}
        }
        for (buffer, bytes) in
            expected.buffers.iter().zip(buffers).filter(|(buffer, bytes)| buffer.bytes != *bytes)
        {
            let is_defined = |&at: &usize| match buffer.role {
                Role::Scratch(chunk) => expected.panics[at / chunk % launch.threads()].is_none(),
                Role::Read | Role::Exact => true,
            };
            if let Some(at) = (0..bytes.len()).filter(|&at| bytes[at] != buffer.bytes[at]).find(is_defined) {
                let (name, element, part) =
                    (buffer.name, at / buffer.align, at * launch.rows.len() / bytes.len());
                let [device, host] =
                    [&bytes, &buffer.bytes].map(|all| &all[element * buffer.align..][..buffer.align]);
                let owner =
                    if ["outs", "logs"].contains(&name) { describe(part) } else { "any part".to_owned() };
                return Err(format!(
                    "`{name}[{element}]` has the bytes {device:x?}, not {host:x?}, in {owner}"
                ));
            }
        }
        Ok(())
    }
}

fn is_trap(error: &Error) -> bool {
    matches!(error, Error::Driver(error) if error.0 == CUresult::CUDA_ERROR_LAUNCH_FAILED)
}
