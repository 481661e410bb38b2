//! The optional checks, the counters and the schedule of a launch.

/// The default runs no optional check, and uses all cores.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Report data races in shared and global memory.
    pub race: bool,
    /// Report `ld.global.nc` of bytes that the same launch writes.
    pub non_coherent: bool,
    /// Report uses of memory that nothing has written.
    pub uninitialized: bool,
    /// Collect the findings of the optional checks in [`crate::Outcome::findings`], instead of ending the
    /// launch.
    pub keep_going: bool,
    /// Schedule blocks, warps and diverged threads at random, from this seed.
    pub seed: Option<u64>,
    /// Fail once a warp has issued more instructions than this.
    pub step_limit: Option<u64>,
    /// Fill in [`crate::Counters`].
    pub count: bool,
    /// With `count`, fill in [`crate::Outcome::lines`] too.
    pub count_lines: bool,
    /// How many host threads run blocks; all cores if absent.
    pub threads: Option<usize>,
}

impl Options {
    /// Whether anything needs to see each memory access.
    pub(crate) fn instruments_memory(&self) -> bool {
        self.is_serial() || self.uninitialized || self.count
    }

    /// Whether the launch runs on one host thread, which makes it deterministic.
    pub(crate) fn is_serial(&self) -> bool {
        self.race || self.non_coherent || self.seed.is_some()
    }
}
