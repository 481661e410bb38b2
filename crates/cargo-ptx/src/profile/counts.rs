//! Reads the simulator's record of each launch, and sums them for each kernel and line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::BufRead;

use ptx_system::Result;
use serde::Deserialize;

/// The counts that are shown. docs/simulator.md defines them.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(super) struct Counts {
    pub(super) warp_instructions: u64,
    pub(super) thread_instructions: u64,
    pub(super) divergent_branches: u64,
    pub(super) global_sectors: u64,
    pub(super) global_sectors_ideal: u64,
    pub(super) shared_requests: u64,
    pub(super) shared_bank_conflicts: u64,
    pub(super) branches: u64,
}

impl Counts {
    fn add(&mut self, other: &Self) {
        self.warp_instructions += other.warp_instructions;
        self.thread_instructions += other.thread_instructions;
        self.divergent_branches += other.divergent_branches;
        self.global_sectors += other.global_sectors;
        self.global_sectors_ideal += other.global_sectors_ideal;
        self.shared_requests += other.shared_requests;
        self.shared_bank_conflicts += other.shared_bank_conflicts;
        self.branches += other.branches;
    }
}

#[derive(Deserialize)]
struct LaunchRecord {
    kernel: String,
    lines: Vec<LineRecord>,
}

#[derive(Deserialize)]
struct LineRecord {
    file: Option<String>,
    line: Option<u32>,
    counts: Counts,
}

/// A file and a line, or `None` for the instructions that have none.
pub(super) type Place = Option<(String, u32)>;

#[derive(Default)]
pub(super) struct Kernel {
    pub(super) launches: u64,
    pub(super) total: Counts,
    lines: BTreeMap<Place, Counts>,
}

impl Kernel {
    pub(super) fn hottest_first(&self) -> Vec<(&Place, &Counts)> {
        let mut lines = Vec::from_iter(&self.lines);
        lines.sort_by_key(|(_, counts)| Reverse(counts.warp_instructions));
        lines
    }

    pub(super) fn has_lines(&self) -> bool {
        self.lines.keys().any(Option::is_some)
    }
}

#[derive(Default)]
pub(super) struct Profile {
    /// By their names in the PTX.
    kernels: BTreeMap<String, Kernel>,
    /// Records that end early, as when the program is killed or the disk is full.
    pub(super) unreadable: u64,
}

impl Profile {
    pub(super) fn read(records: impl BufRead) -> Result<Self> {
        let mut profile = Self::default();
        for record in records.split(b'\n') {
            let record = record.map_err(|error| format!("cannot read the simulator's counts: {error}"))?;
            match serde_json::from_slice(&record) {
                Ok(launch) => profile.add(launch),
                Err(error) if error.is_data() => {
                    return Err(format!("the simulator is of another release than this cargo-ptx: {error}"));
                }
                Err(_) => profile.unreadable += 1,
            }
        }
        Ok(profile)
    }

    fn add(&mut self, launch: LaunchRecord) {
        let kernel = self.kernels.entry(launch.kernel).or_default();
        kernel.launches += 1;
        for LineRecord { file, line, counts } in launch.lines {
            kernel.total.add(&counts);
            kernel.lines.entry(file.zip(line)).or_default().add(&counts);
        }
    }

    pub(super) fn hottest_first(&self) -> Vec<(&String, &Kernel)> {
        let mut kernels = Vec::from_iter(&self.kernels);
        kernels.sort_by_key(|(_, kernel)| Reverse(kernel.total.warp_instructions));
        kernels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_that_is_cut_short_costs_only_its_own_launch() {
        let whole = r#"{"kernel":"k","lines":[{"file":"é.rs","line":3,"counts":{"warp_instructions":5}}]}"#;
        let cut = &whole.as_bytes()[..=whole.find('é').unwrap()];
        let profile = Profile::read(&[whole.as_bytes(), whole.as_bytes(), cut].join(&b'\n')[..]).unwrap();
        let kernel = &profile.kernels["k"];
        assert_eq!((kernel.launches, kernel.total.warp_instructions, profile.unreadable), (2, 10, 1));
    }

    #[test]
    fn a_simulator_that_counts_no_lines_is_an_error() {
        let error = Profile::read(&br#"{"version":1,"kernel":"k","counts":{}}"#[..]).err().unwrap();
        assert!(error.contains("another release"), "{error}");
    }
}
