//! Runs each twin on the simulator, checks it against nvcc's, and prints the counts as Markdown.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::compilers::Variant;
use crate::gpu::Gpu;
use crate::sass::{self, Sass};
use crate::sets::{SETS, Set};
use crate::{Result, chart, launch};

const STRICT: Variant = Variant::Ours { fmad: false };

#[derive(Clone, Copy)]
pub(crate) struct Figures {
    pub sass: Sass,
    occupancy: u64,
    /// Executed PTX instructions, counted once for each warp.
    pub executed: u64,
    sectors: u64,
}

pub(crate) struct Pair {
    pub set: &'static Set,
    pub kernel: &'static str,
    pub variant: Variant,
    pub nvcc: Figures,
    pub rust: Figures,
}

impl Pair {
    pub fn has_loop(&self) -> bool {
        self.nvcc.sass.has_loop || self.rust.sass.has_loop
    }

    pub fn ratio(&self, figure: fn(&Figures) -> u64) -> f64 {
        figure(&self.rust) as f64 / figure(&self.nvcc) as f64
    }
}

pub fn run(folder: &Path) -> Result {
    let pairs = measure(folder)?;
    println!("Counts for sm_90, as `nvcc / ours`, neither fusing. None is a time. * marks a loop.\n");
    println!("| Set | Kernel | SASS | Registers | Stack | Generic | Occupancy % | Executed PTX | Sectors |");
    println!("|{}", " --- |".repeat(9));
    for pair in pairs.iter().filter(|pair| pair.variant == STRICT) {
        let cells = |f: Figures| {
            [
                f.sass.instructions,
                f.sass.registers,
                f.sass.stack,
                f.sass.generic,
                f.occupancy,
                f.executed,
                f.sectors,
            ]
        };
        print!("| {} | `{}`{} |", pair.set.name, pair.kernel, if pair.has_loop() { " *" } else { "" });
        cells(pair.nvcc)
            .into_iter()
            .zip(cells(pair.rust))
            .for_each(|(nvcc, rust)| print!(" {nvcc} / {rust} |"));
        println!();
    }
    summarize(&pairs);
    cost_of_reporting(&pairs);
    chart::draw(&pairs)
}

fn measure(folder: &Path) -> Result<Vec<Pair>> {
    let log = folder.join("counters.json");
    fs::write(&log, "")?;
    // SAFETY: there is no other thread yet.
    unsafe { env::set_var("PTX_SIM_COUNTERS", &log) };
    let gpu = Gpu::open()?;
    if !gpu.device.is_simulator() {
        return Err("only the simulator counts; put dist/lib/sim on LD_LIBRARY_PATH".into());
    }
    let mut listings: HashMap<PathBuf, HashMap<String, Sass>> = HashMap::new();
    let mut pairs = Vec::new();
    for (set, &kernel) in SETS.iter().flat_map(|set| set.kernels.iter().map(move |kernel| (set, kernel))) {
        let job = set.job(kernel, 1);
        let mut run = |variant: Variant| -> Result<(Figures, Vec<u32>)> {
            let output = gpu.prepare(folder, set, variant, kernel, &job)?.output()?;
            let counts: serde_json::Value = serde_json::from_str(&fs::read_to_string(&log)?)?;
            fs::write(&log, "")?;
            let count = |name| counts["counts"][name].as_u64().ok_or("the simulator has left out a count");
            let listing = match listings.entry(variant.cubin(set, folder)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let listing = sass::measure(new.key())?;
                    new.insert(listing)
                }
            };
            let sass = *listing.get(kernel).ok_or("a cubin lacks a kernel of its PTX")?;
            let occupancy = sass.occupancy(job.block.into_iter().map(u64::from).product());
            Ok((
                Figures {
                    sass,
                    occupancy,
                    executed: count("warp_instructions")?,
                    sectors: count("global_sectors")?,
                },
                output,
            ))
        };
        let twins = [run(Variant::Nvcc { fmad: false })?, run(Variant::Nvcc { fmad: true })?];
        for variant in Variant::rust(set) {
            let ((nvcc, expected), (rust, output)) = (&twins[usize::from(variant.is_fused())], run(variant)?);
            launch::check(kernel, variant, &job, &output, expected)?;
            pairs.push(Pair { set, kernel, variant, nvcc: *nvcc, rust });
        }
    }
    Ok(pairs)
}

fn geometric_mean(ratios: impl Iterator<Item = f64>) -> f64 {
    let logarithms: Vec<f64> = ratios.map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

fn summarize(pairs: &[Pair]) {
    println!("\nGeometric means of the ratios to nvcc, with the worst kernel.\n");
    println!(
        "| Set | Compiler | SASS, no loop | Registers | Executed PTX, loop | Sectors, loop | More stack or generic |"
    );
    println!("|{}", " --- |".repeat(7));
    let compilers = [
        (STRICT, "ours"),
        (Variant::Ours { fmad: true }, "ours, both fusing"),
        (Variant::Llvm, "rustc's own"),
    ];
    for set in SETS.iter().map(|set| Some(set.name)).chain([None]) {
        for (variant, compiler) in
            compilers.into_iter().filter(|&(variant, _)| set.is_some() || variant != Variant::Llvm)
        {
            let is_chosen =
                |pair: &&Pair| pair.variant == variant && set.is_none_or(|name| name == pair.set.name);
            let chosen: Vec<&Pair> = pairs.iter().filter(is_chosen).collect();
            let cell = |has_loop: Option<bool>, figure| {
                let pairs =
                    || chosen.iter().filter(|pair| has_loop.is_none_or(|wanted| pair.has_loop() == wanted));
                let Some(worst) = pairs().max_by(|a, b| a.ratio(figure).total_cmp(&b.ratio(figure))) else {
                    return String::new();
                };
                let mean = geometric_mean(pairs().map(|pair| pair.ratio(figure)));
                format!("{mean:.3} (`{}` {:.2})", worst.kernel, worst.ratio(figure))
            };
            let is_worse = |Pair { nvcc, rust, .. }: &&&Pair| {
                rust.sass.stack > nvcc.sass.stack || rust.sass.generic > nvcc.sass.generic
            };
            let cells = [
                cell(Some(false), |f| f.sass.instructions),
                cell(None, |f| f.sass.registers),
                cell(Some(true), |f| f.executed),
                cell(Some(true), |f| f.sectors),
                format!("{} of {}", chosen.iter().filter(is_worse).count(), chosen.len()),
            ];
            if !chosen.is_empty() {
                println!("| {} | {compiler} | {} |", set.unwrap_or("all"), cells.join(" | "));
            }
        }
    }
}

fn cost_of_reporting(pairs: &[Pair]) {
    println!("\nPanics that trap / panics that reach the host, in a launch with none.\n");
    println!("| Kernel | Executed PTX | Ratio | Registers | Occupancy % |\n|{}", " --- |".repeat(5));
    for Pair { set, kernel, rust: reporting, .. } in
        pairs.iter().filter(|pair| pair.variant == Variant::Reporting)
    {
        let same = pairs
            .iter()
            .find(|pair| (pair.set.name, pair.kernel, pair.variant) == (set.name, kernel, STRICT));
        let trapping = same.expect("each kernel is also built to trap").rust;
        let both = |figure: fn(&Figures) -> u64| format!("{} / {}", figure(&trapping), figure(reporting));
        let ratio = reporting.executed as f64 / trapping.executed as f64;
        let (executed, registers) = (both(|f| f.executed), both(|f| f.sass.registers));
        println!("| `{kernel}` | {executed} | {ratio:.3} | {registers} | {} |", both(|f| f.occupancy));
    }
}
