//! Theoretical occupancy: how many blocks of a kernel a multiprocessor holds at once. A test compares it with
//! the toolkit's `cuda_occupancy.h`.

use ptx_system::Result;

const WARP: u32 = 32;
/// A multiprocessor has four sub-partitions, and each warp takes its registers from one of them.
const SUB_PARTITIONS: u32 = 4;
const REGISTERS_PER_SUB_PARTITION: u32 = 16 << 10;
const REGISTER_ALLOCATION_UNIT: u32 = 256;

/// From the CUDA programming guide: the compute capability, and a multiprocessor's threads, blocks and
/// KiB of shared memory.
const MULTIPROCESSORS: [(u32, u32, u32, u32); 12] = [
    (75, 1024, 16, 64),
    (80, 2048, 32, 164),
    (86, 1536, 16, 100),
    (87, 1536, 16, 164),
    (88, 1536, 16, 100),
    (89, 1536, 24, 100),
    (90, 2048, 32, 228),
    (100, 2048, 32, 228),
    (103, 2048, 32, 228),
    (110, 1536, 24, 228),
    (120, 1536, 24, 100),
    (121, 1536, 24, 100),
];

pub(super) struct Limits {
    capability: u32,
    threads: u32,
    blocks: u32,
    shared_bytes: u32,
}

impl Limits {
    pub(super) fn of(arch: &str) -> Result<Self> {
        let number = arch.trim_start_matches("sm_").trim_end_matches('a').parse();
        let known = MULTIPROCESSORS.into_iter().find(|&(capability, ..)| number == Ok(capability));
        let (capability, threads, blocks, kibibytes) =
            known.ok_or_else(|| format!("this cargo-ptx does not know {arch}; install a newer one"))?;
        Ok(Self { capability, threads, blocks, shared_bytes: kibibytes << 10 })
    }

    /// The driver takes this much shared memory for itself in each block.
    fn reserved_bytes(&self) -> u32 {
        if self.capability >= 80 { 1024 } else { 0 }
    }

    /// From sm_90 on, a cubin adds the driver's bytes to any shared memory that it states.
    pub(super) fn shared_bytes_counted_in_cubin(&self) -> u32 {
        if self.capability >= 90 { self.reserved_bytes() } else { 0 }
    }

    /// The named barriers that all blocks share. They are no limit before sm_90.
    fn barriers(&self) -> u32 {
        match self.capability {
            ..90 => u32::MAX,
            90 | 100 => 2 * self.blocks,
            _ => self.blocks,
        }
    }

    pub(super) fn blocks(&self, threads: u32, registers: u32, shared_bytes: u32, barriers: u32) -> u32 {
        let warps = threads.div_ceil(WARP);
        let registers_per_warp = (registers.max(1) * WARP).next_multiple_of(REGISTER_ALLOCATION_UNIT);
        let shared_allocation_unit = if self.capability >= 80 { 128 } else { 256 };
        let shared = (shared_bytes + self.reserved_bytes()).next_multiple_of(shared_allocation_unit);
        (self.blocks)
            .min(self.threads / WARP / warps)
            .min(REGISTERS_PER_SUB_PARTITION / registers_per_warp * SUB_PARTITIONS / warps)
            .min(self.shared_bytes / shared.max(1))
            .min(self.barriers() / barriers.max(1))
    }

    /// The share of the multiprocessor's warps that these blocks take.
    pub(super) fn occupancy(&self, threads: u32, blocks: u32) -> f64 {
        f64::from(blocks * threads.next_multiple_of(WARP)) / f64::from(self.threads)
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use ptx_system::{files, process};

    use super::*;

    const CALCULATOR: &str = r#"
        #include <cstdio>
        #include <cuda_occupancy.h>
        void ask(int capability, int sm_threads, int sm_shared, int reserved, int threads, int registers, int shared,
                 int barriers) {
            cudaOccDeviceProp device;
            device.computeMajor = capability / 10, device.computeMinor = capability % 10;
            device.maxThreadsPerBlock = 1024, device.maxThreadsPerMultiprocessor = sm_threads;
            device.regsPerBlock = device.regsPerMultiprocessor = 65536, device.warpSize = 32, device.numSms = 1;
            device.sharedMemPerBlock = 49152, device.sharedMemPerMultiprocessor = sm_shared;
            device.sharedMemPerBlockOptin = sm_shared - reserved, device.reservedSharedMemPerBlock = reserved;
            cudaOccFuncAttributes kernel;
            kernel.maxThreadsPerBlock = 1024, kernel.numRegs = registers, kernel.sharedSizeBytes = shared;
            kernel.numBlockBarriers = barriers;
            cudaOccDeviceState state;
            cudaOccResult result;
            int error = cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, 0);
            printf("%d\n", error ? -1 : result.activeBlocksPerMultiprocessor);
        }
        int main() {
            for (int n[8]; scanf("%d%d%d%d%d%d%d%d", n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7) == 8;)
                ask(n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7]);
        }
    "#;

    #[test]
    fn nvidias_calculator_agrees() {
        let (mut questions, mut ours) = (String::new(), Vec::new());
        for (capability, ..) in MULTIPROCESSORS {
            let limits = Limits::of(&format!("sm_{capability}")).unwrap();
            let device = format!(
                "{capability} {} {} {}",
                limits.threads,
                limits.shared_bytes,
                limits.reserved_bytes()
            );
            for threads in [1, 33, 96, 256, 416, 1024] {
                for registers in [8, 33, 41, 72, 129, 255] {
                    for shared in [0, 1, 4000, 15_361, 49_152] {
                        for barriers in [0, 1, 2, 3, 16] {
                            questions += &format!("{device} {threads} {registers} {shared} {barriers}\n");
                            ours.push(limits.blocks(threads, registers, shared, barriers).to_string());
                        }
                    }
                }
            }
        }
        let folder = tempfile::tempdir().unwrap();
        files::write(&folder.path().join("ask.cpp"), CALCULATOR.as_bytes()).unwrap();
        files::write(&folder.path().join("questions"), questions.as_bytes()).unwrap();
        let script = "nvcc -cudart=none ask.cpp -o ask && ./ask <questions";
        let theirs = process::output(Command::new("sh").args(["-c", script]).current_dir(&folder));
        let theirs = theirs.expect("nvcc builds the calculator");
        assert_eq!(theirs.lines().count(), ours.len());
        for ((question, ours), theirs) in questions.lines().zip(ours).zip(theirs.lines()) {
            assert_eq!(ours, theirs, "for {question}");
        }
    }
}
