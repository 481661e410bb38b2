//! Chooses between a kernel's two entries.

use std::ffi::c_void;

use cudarc::driver::{LaunchConfig, sys};
use ptx_abi::specialized::{Derived, Place, Specialized};

use crate::Kernel;
use crate::shape::Limits;

/// What a launch starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    pub(super) function: sys::CUfunction,
    pub(super) config: LaunchConfig,
}

/// A specialized entry in one context.
#[derive(Clone, Debug)]
pub(super) struct SpecializedEntry {
    pub(super) kernel: Kernel,
    pub(super) facts: Specialized,
    pub(super) limits: Limits,
    /// The threads that the device runs at once.
    pub(super) resident: u32,
}

impl SpecializedEntry {
    /// `None` unless the entry's facts hold of this launch.
    ///
    /// # Safety
    ///
    /// `arguments` point to a value for each parameter but the last.
    #[inline]
    pub(super) unsafe fn target(
        &self,
        config: &LaunchConfig,
        arguments: &[*mut c_void],
        derived: &mut Derived,
    ) -> Option<Target> {
        let (grid, block): ([u32; 3], [u32; 3]) = (config.grid_dim.into(), config.block_dim.into());
        let fits = block.iter().product::<u32>() as usize <= self.limits.block_threads
            && config.shared_mem_bytes as usize <= self.limits.dynamic_shared_bytes;
        let read = |Place(index, offset): Place, bytes: u8| {
            let (index, offset) = (usize::from(index), usize::from(offset));
            let start = arguments.get(index)?.cast::<u8>().wrapping_add(offset);
            (offset + usize::from(bytes) <= self.kernel.slots.get(index)?.len()).then_some(())?;
            // SAFETY: the bytes are within the argument.
            unsafe { read_frozen(start, bytes) }
        };
        let grid = fits.then(|| self.facts.test((grid, block), self.resident, read, derived))??;
        Some(Target {
            function: self.kernel.function,
            config: LaunchConfig { grid_dim: grid.into(), ..*config },
        })
    }
}

/// A volatile read, which gives some number also of bytes that only another variant of an enum sets.
///
/// # Safety
///
/// `bytes` bytes at `start` may be read.
#[inline]
unsafe fn read_frozen(start: *const u8, bytes: u8) -> Option<u64> {
    #[repr(C, packed)]
    struct Unaligned<T>(T);

    // SAFETY: the caller answers for it.
    Some(unsafe {
        match bytes {
            1 => start.read_volatile().into(),
            2 => start.cast::<Unaligned<u16>>().read_volatile().0.into(),
            4 => start.cast::<Unaligned<u32>>().read_volatile().0.into(),
            8 => start.cast::<Unaligned<u64>>().read_volatile().0,
            _ => return None,
        }
    })
}
