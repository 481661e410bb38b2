//! The command line, and the cases that it chooses.

use std::num::NonZero;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use ptx_gpu_check::{Case, Part, Plan};
use ptx_system::Result;

/// Eight minutes, less ten seconds to kill the last cases and write the reports.
const BUDGET: Duration = Duration::from_secs(470);

/// Runs the tests and benchmarks of rustc_codegen_ptx on the first GPU; CUDA_VISIBLE_DEVICES chooses another.
#[derive(clap::Parser)]
#[command(name = "run", args_override_self = true)]
#[command(
    after_help = "The exit status is 0 if a case passed, none failed and the budget was enough, and otherwise 1."
)]
pub(crate) struct Options {
    /// Name the parts, or the cases of those given
    #[arg(long)]
    pub(crate) list: bool,
    /// Use the simulator, and no GPU
    #[arg(long = "sim")]
    pub(crate) simulate: bool,
    /// Where to write gpu-check.json and gpu-check.md (the working folder)
    #[arg(long, value_name = "FOLDER")]
    pub(crate) out: Option<PathBuf>,
    /// When to stop (470, and never with --sim)
    #[arg(long, value_name = "SECONDS")]
    budget: Option<NonZero<u64>>,
    /// The most cases at once (one for each core, as far as the GPU's memory allows)
    #[arg(long, value_name = "COUNT")]
    jobs: Option<NonZero<usize>>,
    /// Print the GPU's properties as JSON. A child process does this, so that the runner holds no CUDA context
    #[arg(long, hide = true)]
    pub(crate) describe_device: bool,
    /// The parts to run, in place of all. PART/TEXT takes the cases of a part whose names hold the text
    #[arg(value_name = "PART")]
    pub(crate) choices: Vec<String>,
}

impl Options {
    pub(crate) fn budget(&self) -> Duration {
        let default = if self.simulate { Duration::MAX } else { BUDGET };
        self.budget.map_or(default, |seconds| Duration::from_secs(seconds.get()))
    }

    pub(crate) fn jobs(&self) -> usize {
        self.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get)
    }

    /// The chosen cases, in the order of the plan.
    pub(crate) fn choose<'a>(&self, plan: &'a Plan) -> Result<Vec<(&'a Part, &'a Case)>> {
        let takes = |choice: &str, (part, case): (&Part, &Case)| {
            let (name, text) = choice.split_once('/').unwrap_or((choice, ""));
            name == part.name && case.name.contains(text)
        };
        let all = plan.parts.iter().flat_map(|part| part.cases.iter().map(move |case| (part, case)));
        if let Some(choice) = self.choices.iter().find(|choice| !all.clone().any(|case| takes(choice, case)))
        {
            let names: Vec<&str> = plan.parts.iter().map(|part| &*part.name).collect();
            return Err(format!("`{choice}` names no case; the parts are {}", names.join(", ")));
        }
        Ok(all
            .filter(|&case| self.choices.is_empty() || self.choices.iter().any(|choice| takes(choice, case)))
            .collect())
    }
}
