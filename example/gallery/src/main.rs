//! Runs each program of the gallery, or with arguments only the path tracer.

use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use ptx_gallery::check::Outcome;
use ptx_gallery::path_tracer::{self, Picture};
use ptx_gallery::{
    conjugate_gradients, fft, matmul, monte_carlo, radix_sort, softmax, tensor_matmul, transformer,
};
use ptx_host::Device;

const USAGE: &str = "usage: ptx-gallery [PICTURE.png WIDTH SAMPLES], where WIDTH is from 2 to 8192";

fn trace(device: &Device, width: u32, samples: u32, path: Option<&Path>) -> Outcome {
    let height = width / 2;
    let file = path_tracer::run(device, Picture { width, height, samples })?;
    if let Some(path) = path {
        let partial = path.with_added_extension("partial");
        let written = fs::write(&partial, file).and_then(|()| fs::rename(&partial, path));
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(format!("{width} x {height} pixels of {samples} paths have the CPU's bytes"))
}

fn run() -> Result<(), Box<dyn Error>> {
    let number =
        |text: &OsString, most| text.to_str()?.parse().ok().filter(|number| (1..=most).contains(number));
    let picture = match &Vec::from_iter(env::args_os().skip(1))[..] {
        [] => None,
        [path, width, samples] => {
            let width = number(width, 8192).filter(|&width| width > 1).ok_or(USAGE)?;
            Some((PathBuf::from(path), width, number(samples, u32::MAX).ok_or(USAGE)?))
        }
        _ => return Err(USAGE.into()),
    };
    let device = Device::open(0)?;
    println!("on {device}");
    let report = |name: &str, outcome: Outcome| {
        outcome.map(|summary| println!("{name}: {summary}")).map_err(|error| format!("{name}: {error}"))
    };
    if let Some((path, width, samples)) = picture {
        return Ok(report("path tracer", trace(&device, width, samples, Some(&path)))?);
    }
    report("matmul", matmul::run(&device))?;
    report("tensor matmul", tensor_matmul::run(&device))?;
    report("softmax", softmax::run(&device))?;
    report("radix sort", radix_sort::run(&device))?;
    report("fft", fft::run(&device))?;
    report("conjugate gradients", conjugate_gradients::run(&device))?;
    report("transformer", transformer::run(&device))?;
    report("monte carlo", monte_carlo::run(&device))?;
    Ok(report("path tracer", trace(&device, 64, 2, None))?)
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
