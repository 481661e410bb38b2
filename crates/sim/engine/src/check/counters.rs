//! Counts of what a launch did. They are of PTX, before ptxas optimizes it, and say nothing of time.

use smallvec::SmallVec;

const SECTOR_BYTES: u64 = 32;
const BANKS: u64 = 32;

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Counters {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Counters {
            pub fn entries(&self) -> impl Iterator<Item = (&'static str, u64)> {
                [$((stringify!($name), self.$name)),*].into_iter()
            }

            pub(crate) fn add(&mut self, other: &Self) {
                $(self.$name += other.$name;)*
            }
        }
    };
}

counters! {
    /// PTX instructions, once for all the lanes of a warp that run one together.
    warp_instructions,
    /// PTX instructions, once for each lane that executes one.
    thread_instructions,
    branches,
    /// Branches at which the lanes of a warp diverged.
    divergent_branches,
    /// A warp's loads, stores and atomics that reach global memory.
    global_requests,
    /// The 32-byte sectors that the global requests touch.
    global_sectors,
    /// The sectors that the global requests would touch if each were fully coalesced.
    global_sectors_ideal,
    shared_requests,
    /// The extra passes that shared requests need because lanes access different words of one bank.
    shared_bank_conflicts,
    local_bytes_read,
    local_bytes_written,
}

fn distinct(values: impl Iterator<Item = u64>) -> SmallVec<[u64; 32]> {
    let mut values: SmallVec<[u64; 32]> = values.collect();
    values.sort_unstable();
    values.dedup();
    values
}

impl Counters {
    /// Counts one request, given as each lane and its address. An aligned access lies within one sector.
    pub(crate) fn global_request(&mut self, lanes: &[(usize, u64)], size: u64) {
        self.global_requests += 1;
        self.global_sectors += distinct(lanes.iter().map(|lane| lane.1 / SECTOR_BYTES)).len() as u64;
        self.global_sectors_ideal +=
            (distinct(lanes.iter().map(|lane| lane.1)).len() as u64 * size).div_ceil(SECTOR_BYTES);
    }

    /// Counts one request to shared memory. A pass serves 128 bytes, so wider accesses are split into half or
    /// quarter warps, which cannot conflict with each other.
    pub(crate) fn shared_request(&mut self, lanes: &[(usize, u64)], size: u64) {
        self.shared_requests += 1;
        let lanes_per_pass = (4 * BANKS / size.max(4)) as usize;
        for pass in lanes.chunk_by(|a, b| a.0 / lanes_per_pass == b.0 / lanes_per_pass) {
            let mut words_in_bank = [0; BANKS as usize];
            for word in distinct(pass.iter().map(|lane| lane.1 / 4)) {
                words_in_bank[(word % BANKS) as usize] += 1;
            }
            self.shared_bank_conflicts += words_in_bank.into_iter().fold(1, u64::max) - 1;
        }
    }
}
