//! Runs cases in their order, as many at once as the GPU holds, until the budget is spent.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use ptx_gpu_check::{Case, Part};

use crate::case::{self, Status};
use crate::job::Job;
use crate::machine::{GpuInfo, Machine};
use crate::options::Options;
use crate::report::Outcome;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Cases are in process groups of their own, which a terminal's signal does not reach.
fn catch_interruptions() {
    extern "C" fn note(_: libc::c_int) {
        INTERRUPTED.store(true, Ordering::Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::signal(signal, note as *const () as libc::sighandler_t) };
    }
}

/// An outcome for each case, in their order. The budget counts from `start`.
pub(crate) fn run(
    cases: &[(&Part, &Case)],
    machine: &Machine,
    gpu: &GpuInfo,
    options: &Options,
    start: Instant,
) -> Vec<Outcome> {
    catch_interruptions();
    let (budget, jobs) = (options.budget(), options.jobs());
    let (mut outcomes, mut running) =
        (Vec::from_iter(cases.iter().map(|_| None)), Vec::<(usize, Job)>::new());
    let mut conclude = |index: usize, verdict, seconds, output| {
        let outcome = Outcome::new(cases[index], verdict, seconds, output);
        outcome.print();
        outcomes[index] = Some(outcome);
    };
    let mut next = 0;
    let stop_reason = loop {
        for slot in (0..running.len()).rev() {
            let Some(termination) = running[slot].1.poll() else { continue };
            let (index, job) = running.remove(slot);
            let (seconds, output) = (job.start.elapsed().as_secs_f64(), job.finish());
            conclude(index, case::judge(cases[index].1, termination, &output), seconds, output);
        }
        if INTERRUPTED.load(Ordering::Relaxed) {
            break "the run was interrupted".to_owned();
        }
        if start.elapsed() > budget || next == cases.len() && running.is_empty() {
            break format!("the budget of {} s was spent", budget.as_secs());
        }
        let wanted =
            running.iter().map(|&(index, _)| index).chain([next]).filter_map(|index| cases.get(index));
        let loads: Vec<_> = wanted.map(|(_, case)| case.load).collect();
        if next == cases.len() || loads.len() > jobs || !gpu.can_run_together(&loads) {
            thread::sleep(Duration::from_millis(5));
            continue;
        }
        match case::start(cases[next].1, machine, gpu) {
            Ok(job) => running.push((next, job)),
            Err(verdict) => conclude(next, verdict, 0.0, String::new()),
        }
        next += 1;
    };
    let not_run = |case| Outcome::new(case, Status::NotRun.because(&stop_reason), 0.0, String::new());
    outcomes.into_iter().zip(cases).map(|(outcome, &case)| outcome.unwrap_or_else(|| not_run(case))).collect()
}
