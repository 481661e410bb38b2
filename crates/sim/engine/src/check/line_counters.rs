//! The counters of each source line. Workers count by instruction, and the lines are looked up once, when the
//! launch ends.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::counters::Counters;
use crate::ir::Site;
use crate::program::Module;

pub(crate) type SiteCounters = FxHashMap<Site, Counters>;

#[derive(Clone, Debug)]
pub struct LineCounters {
    /// The file and the line. `None` stands for all the instructions that have no line.
    pub source: Option<(String, u32)>,
    pub counters: Counters,
}

/// Sums the workers' counters, in the order of files and lines. Inlined code counts at its innermost line.
pub(crate) fn by_line<'a>(
    module: &Module,
    workers: impl Iterator<Item = &'a SiteCounters>,
) -> Vec<LineCounters> {
    let mut lines: BTreeMap<_, Counters> = BTreeMap::new();
    for (site, counters) in workers.flatten().filter(|(_, counters)| **counters != Counters::default()) {
        let function = &module.routines[site.routine as usize].function;
        let position = function.source_positions(site.pc).next();
        let source = position.and_then(|position| Some((function.file_name(position)?, position.line)));
        lines.entry(source).or_default().add(counters);
    }
    let owned = |(file, line): (&str, u32)| (file.to_owned(), line);
    lines.into_iter().map(|(source, counters)| LineCounters { source: source.map(owned), counters }).collect()
}
