//! Whether the figures of a cubin are those of the code that this machine would run.

use ptx_abi::Manifest;
use ptx_system::driver::Found;

/// Binary compatibility: whether a GPU runs the SASS for `arch`. It runs that of its own major version, up to its own minor one.
fn runs(gpu: u32, arch: &str) -> bool {
    let digits = arch.trim_start_matches("sm_");
    match digits.strip_suffix('a') {
        Some(only) => only.parse() == Ok(gpu),
        None => digits.parse().is_ok_and(|number: u32| number / 10 == gpu / 10 && number <= gpu),
    }
}

/// What to say of the figures for `arch`, unless `gpu` would run that very code.
pub(super) fn caveat(
    gpu: Option<&Found>,
    toolkit_major: u32,
    manifest: &Manifest,
    arch: &str,
) -> Option<String> {
    let Some(Found { name, architecture, cuda: (major, minor) }) = gpu else {
        return Some(format!(
            "these figures hold only for {arch}; a GPU that cannot run its machine code compiles the PTX, and gets others"
        ));
    };
    // The manifest lists the oldest first.
    let why = match manifest.cubins.iter().rfind(|cubin| runs(*architecture, &cubin.arch)) {
        _ if *major < toolkit_major => format!(
            "its driver, for CUDA {major}.{minor}, cannot load the machine code of CUDA {toolkit_major}, and compiles the PTX instead"
        ),
        None => "its driver compiles the PTX instead; use `--arch native`".to_owned(),
        Some(best) if best.arch != arch => format!("it runs the code for {}", best.arch),
        Some(_) => return None,
    };
    Some(format!("these figures are not those of the code that {name} (sm_{architecture}) would run: {why}"))
}
