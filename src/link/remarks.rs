//! Reads what `ptxas` says beside a cubin or instead of one.

use crate::arch::PtxVersion;

/// An instruction that `ptxas` could not make as fast as it is meant to be.
pub(super) struct LostPerformance<'a> {
    pub(super) why: &'a str,
    /// By its name in the PTX.
    pub(super) function: Option<&'a str>,
    pub(super) instruction: &'static str,
}

pub(super) fn lost_performance(log: &str) -> Vec<LostPerformance<'_>> {
    let remark = |line| {
        let (_, text) = str::split_once(line, "Potential Performance Loss: ")?;
        let named = [" in the function '", " in function '", " for the function '"];
        let (why, function) = match named.into_iter().find_map(|words| text.split_once(words)) {
            Some((why, rest)) => (why, rest.split('\'').next()),
            None => (text.trim_end_matches('.'), None),
        };
        let instruction = ["wgmma.mma_async", "setmaxnreg"].into_iter().find(|name| why.contains(name));
        Some(LostPerformance { why, function, instruction: instruction.unwrap_or("wgmma") })
    };
    log.lines().filter_map(remark).collect()
}

/// The newest version that these complaints ask for, as in "requires PTX ISA .version 8.0 or later".
pub(super) fn wanted_version(output: &str) -> Option<PtxVersion> {
    let version = |rest: &str| {
        let (major, minor) = rest.split_whitespace().next()?.split_once('.')?;
        Some(PtxVersion(10 * major.parse::<u32>().ok()? + minor.parse::<u32>().ok()?))
    };
    output.split("requires PTX ISA .version ").skip(1).filter_map(version).max()
}
