//! GPU architectures and their limits, from the CUDA programming guide's table of compute capabilities.

use std::fmt;

/// A compute capability: 90 for `sm_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arch(pub(crate) u32);

/// The registers and barriers that ptxas allocates to a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    /// Per thread.
    pub registers: u32,
    /// Per block.
    pub barriers: u32,
}

impl Resources {
    /// How many warps fit in a multiprocessor's register file. Each of its four partitions has 16,384
    /// registers, allocated in units of 256.
    pub fn warps_per_multiprocessor(self) -> u32 {
        4 * (16384 / (32 * self.registers.max(1)).next_multiple_of(256))
    }
}

impl Arch {
    pub const DEFAULT: Self = Self(90);
    /// Few enough that a grid which fills the device fits in the host's memory.
    pub const MULTIPROCESSORS: u32 = 16;
    pub const STATIC_SHARED_BYTES: u32 = 48 << 10;
    pub const STACK_BYTES: u32 = 512 << 10;
    const DEVICES: [u32; 12] = [75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121];

    /// Reads the name of a device, such as `sm_86` or `sm_90a`.
    pub fn parse(name: &str) -> Option<Self> {
        Self::parse_target(name).filter(|arch| Self::DEVICES.contains(&arch.0))
    }

    /// Reads the name in a `.target` directive, which need not be that of a simulated device.
    pub(crate) fn parse_target(name: &str) -> Option<Self> {
        let digits = name.strip_prefix("sm_").or_else(|| name.strip_prefix("compute_"))?;
        let number = digits.strip_suffix(['a', 'f']).unwrap_or(digits).parse().ok()?;
        let others = [20, 30, 32, 35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 101, 107];
        (others.contains(&number) || Self::DEVICES.contains(&number)).then_some(Self(number))
    }

    pub fn number(self) -> u32 {
        self.0
    }

    /// Whether it runs PTX for this target. With `a` that is for one architecture, and with `f` for one family.
    pub(crate) fn runs(self, target: u32, suffix: Option<char>) -> bool {
        match suffix {
            Some('a') => self.0 == target,
            Some(_) => self.0 >= target && self.0 / 10 == target / 10,
            None => self.0 >= target,
        }
    }

    /// The most shared memory that a block can opt in to.
    pub fn shared_bytes_per_block(self) -> u32 {
        let kibibytes = match self.0 {
            ..80 => 64,
            80 | 87 => 163,
            90..120 => 227,
            _ => 99,
        };
        kibibytes << 10
    }

    pub fn reserved_shared_bytes(self) -> u32 {
        if self.0 >= 80 { 1024 } else { 0 }
    }

    pub fn shared_bytes_per_multiprocessor(self) -> u32 {
        self.shared_bytes_per_block() + self.reserved_shared_bytes()
    }

    pub fn threads_per_multiprocessor(self) -> u32 {
        match self.0 {
            ..80 => 1024,
            80 | 90..110 => 2048,
            _ => 1536,
        }
    }

    pub fn blocks_per_multiprocessor(self) -> u32 {
        match self.0 {
            80 | 90..110 => 32,
            89 | 110.. => 24,
            _ => 16,
        }
    }

    /// The multiprocessors of the largest GPU of this architecture. The simulated one has fewer.
    pub fn multiprocessors_of_full_gpu(self) -> u32 {
        match self.0 {
            ..80 => 72,
            80 => 108,
            86 => 84,
            87 | 88 => 16,
            89 => 142,
            90 => 132,
            103 => 160,
            110 => 20,
            120 => 188,
            121 => 48,
            _ => 148,
        }
    }

    /// How many blocks of this size one multiprocessor holds, by the rules of `cuda_occupancy.h`.
    pub fn occupancy(self, threads: u32, shared_bytes: u64, resources: Resources) -> u32 {
        if !(1..=1024).contains(&threads) || shared_bytes > self.shared_bytes_per_block().into() {
            return 0;
        }
        let granule = if self.0 >= 80 { 128 } else { 256 };
        let shared = (shared_bytes as u32 + self.reserved_shared_bytes()).next_multiple_of(granule);
        let by_shared = self.shared_bytes_per_multiprocessor() / shared.max(1);
        let by_threads = self.threads_per_multiprocessor() / threads.next_multiple_of(32);
        let by_registers = resources.warps_per_multiprocessor() / threads.div_ceil(32);
        let blocks = self.blocks_per_multiprocessor();
        let by_barriers = match self.0 {
            ..90 => blocks,
            90 | 100 => 2 * blocks / resources.barriers.max(1),
            _ => blocks / resources.barriers.max(1),
        };
        by_shared.min(by_threads).min(by_registers).min(by_barriers).min(blocks)
    }

    /// Lays out kernel parameters, given as (size, alignment), the way ptxas does: it aligns each one
    /// within the constant bank, whose parameter area starts at an offset that depends on the architecture.
    /// Returns that start, and each parameter's offset from it.
    pub(crate) fn place_parameters(self, parameters: &[(u64, u64)]) -> (u64, Vec<u64>) {
        let place = |start: u64| {
            let mut end = start;
            let offsets = parameters.iter().map(|&(size, align)| {
                let at = end.next_multiple_of(align);
                end = at + size;
                at - start
            });
            (offsets.collect::<Vec<_>>(), end - start)
        };
        // Before sm_90, parameters larger than this move to a separate area of the constant bank.
        const SMALL_AREA: u64 = 4352;
        let start = match self.0 {
            ..90 if place(0).1 <= SMALL_AREA => 0x160,
            90 => 0x210,
            _ => 0,
        };
        (start, place(start).0)
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.0)
    }
}
