//! Runs four algorithms beside CUB's, on random `u32`s. Each run of either side is a process of its own.

mod ours;

use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::{env, fs};

use clap::{Parser, ValueEnum};
use ptx_host::Device;
use serde_json::Value;

ptx_device::embed!();

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const COUNTED_LENGTH: usize = 1_000_000;
/// The most sectors and instructions as a ratio to CUB's, and the most growth of either for ten times the elements.
const GOALS: [f64; 3] = [1.05, 1.2, 11.0];

#[derive(Clone, Copy, ValueEnum)]
enum Algorithm {
    Reduce,
    Scan,
    Filter,
    Sort,
}

#[derive(Parser)]
enum Command {
    /// Compile CUB's side into the folder, for an architecture such as sm_90. Start it from the root of the checkout
    Build { arch: String, folder: PathBuf },
    /// Count both sides' work on the simulator, and fail if a goal is missed
    Count { folder: PathBuf },
    /// Time both sides
    Time { folder: PathBuf },
    /// Run our side
    Ours { algorithm: Algorithm, length: usize, runs: usize },
}

fn main() -> Result {
    match Command::parse() {
        Command::Build { arch, folder } => build(&arch, &folder),
        Command::Count { folder } => count(&folder),
        Command::Time { folder } => time(&folder),
        Command::Ours { algorithm, length, runs } => {
            let (hash, time) = ours::run(algorithm, length, runs)?;
            println!("{hash} {time}");
            Ok(())
        }
    }
}

fn output_of(command: &mut process::Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if output.status.success() {
        Ok(String::from_utf8(output.stdout)?)
    } else {
        Err(format!("{command:?} failed").into())
    }
}

/// One program has NVIDIA's runtime in it, and the other asks for the simulator's.
fn build(arch: &str, folder: &Path) -> Result {
    let (source, object) = (Path::new("bench/algorithms/cub.cu"), folder.join("objects/cub.o"));
    fs::create_dir_all(folder.join("objects"))?;
    let nvcc = |output: &Path| {
        let mut nvcc = process::Command::new("nvcc");
        nvcc.args(["-O3", "-std=c++17", &format!("-arch={arch}"), "-o"]).arg(output);
        nvcc
    };
    if fs::metadata(&object).and_then(|it| it.modified()).ok() < Some(fs::metadata(source)?.modified()?) {
        output_of(nvcc(&object).arg("-c").arg(source))?;
    }
    output_of(nvcc(&folder.join("cub")).arg(&object))?;
    output_of(nvcc(&folder.join("cub-simulated")).arg("--cudart=shared").arg(&object)).map(drop)
}

/// CUB's side and ours, as commands that await the algorithm.
fn sides(folder: &Path, is_simulated: bool) -> Result<[process::Command; 2]> {
    let mut ours = process::Command::new(env::current_exe()?);
    ours.arg("ours");
    Ok([process::Command::new(folder.join(if is_simulated { "cub-simulated" } else { "cub" })), ours])
}

/// Runs both sides, checks that they agree, and returns their times.
fn compare(sides: [process::Command; 2], algorithm: &str, length: usize, runs: usize) -> Result<[f64; 2]> {
    let [cub, ours] =
        sides.map(|mut side| output_of(side.arg(algorithm).args([length, runs].map(|it| it.to_string()))));
    let (cub, ours) = (cub?, ours?);
    match [&cub, &ours].map(|line| line.trim().split_once(' ')) {
        [Some(cub), Some(ours)] if cub.0 == ours.0 => Ok([cub.1.parse()?, ours.1.parse()?]),
        _ => Err(format!("`{algorithm}` of {length} elements gives another result than CUB's").into()),
    }
}

fn names() -> impl Iterator<Item = String> {
    Algorithm::value_variants()
        .iter()
        .flat_map(Algorithm::to_possible_value)
        .map(|name| name.get_name().to_owned())
}

/// The sectors and the warps' instructions of CUB's side, and of ours.
fn counts(folder: &Path, algorithm: &str, length: usize) -> Result<[[f64; 2]; 2]> {
    let (mut sides, files) =
        (sides(folder, true)?, ["cub.jsonl", "ours.jsonl"].map(|name| folder.join(name)));
    for (side, file) in sides.iter_mut().zip(&files) {
        fs::write(file, "")?;
        // One thread runs the blocks in order, so that no count depends on how long one waits for another.
        side.env("PTX_SIM_COUNTERS", file).env("PTX_SIM_THREADS", "1");
    }
    compare(sides, algorithm, length, 1)?;
    let [cub, ours] = files.map(|file| -> Result<[f64; 2]> {
        let launches = fs::read_to_string(file)?
            .lines()
            .map(serde_json::from_str)
            .collect::<serde_json::Result<Vec<Value>>>()?;
        let total = |key: &str| launches.iter().flat_map(|launch| launch["counts"][key].as_f64()).sum();
        Ok(["global_sectors", "warp_instructions"].map(total))
    });
    Ok([cub?, ours?])
}

fn count(folder: &Path) -> Result {
    println!("Counts on the simulator for {COUNTED_LENGTH} elements, as ours / CUB's.\n");
    println!(
        "| Algorithm | Sectors | Ratio | PTX instructions of warps | Ratio | Growth for ten times the elements |"
    );
    println!("|{}", " --- |".repeat(6));
    let mut missed = Vec::new();
    for name in names() {
        let ([cub, ours], [_, larger]) =
            (counts(folder, &name, COUNTED_LENGTH)?, counts(folder, &name, 10 * COUNTED_LENGTH)?);
        let ratios = [ours[0] / cub[0], ours[1] / cub[1], (larger[0] / ours[0]).max(larger[1] / ours[1])];
        let [sectors, instructions] =
            [0, 1].map(|at| format!("{} / {} | {:.3}", ours[at], cub[at], ratios[at]));
        println!("| {name} | {sectors} | {instructions} | {:.2} |", ratios[2]);
        if !ratios.iter().zip(GOALS).all(|(&ratio, goal)| ratio <= goal) {
            missed.push(name);
        }
    }
    if missed.is_empty() { Ok(()) } else { Err(format!("{missed:?} are above the ratios {GOALS:?}").into()) }
}

fn time(folder: &Path) -> Result {
    let device = Device::open(0)?;
    let (lengths, runs) =
        if device.is_simulator() { (&[50_000][..], 1) } else { (&[1 << 20, 1 << 26][..], 31) };
    if device.is_simulator() {
        println!("**These times are not a GPU's.** They are the simulator's, at a small size.\n");
    }
    println!("Microseconds on {device}, the median of {runs} runs.\n");
    println!("| Algorithm | Elements | CUB | Ours | Ratio |\n|{}", " --- |".repeat(5));
    for name in names() {
        for &length in lengths {
            let [cub, ours] = compare(sides(folder, device.is_simulator())?, &name, length, runs)?;
            println!("| {name} | {length} | {cub:.1} | {ours:.1} | {:.3} |", ours / cub);
        }
    }
    println!("\nAll results agree with CUB's.");
    Ok(())
}
