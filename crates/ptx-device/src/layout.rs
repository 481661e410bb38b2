//! Constants that the host's and the device's build compute separately, and that must agree.

use crate::DeviceCopy;

/// A hash of a type's layout, and of what its bytes mean.
#[derive(Clone, Copy)]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    /// Starts with the size and the alignment of `T`.
    pub const fn of<T>(name: &str) -> Self {
        Self(0xcbf2_9ce4_8422_2325).text(name).number(size_of::<T>() as u64).number(align_of::<T>() as u64)
    }

    /// Adds a field of type `T`.
    pub const fn field<T: DeviceCopy>(self, name: &str, offset: usize) -> Self {
        self.text(name).number(offset as u64).number(T::FINGERPRINT)
    }

    /// Adds a name.
    pub const fn text(mut self, text: &str) -> Self {
        let mut index = 0;
        while index < text.len() {
            self = self.number(text.as_bytes()[index] as u64);
            index += 1;
        }
        self.number(index as u64)
    }

    /// Adds a number.
    pub const fn number(self, number: u64) -> Self {
        let product = (self.0 ^ number).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self(product ^ (product >> 29))
    }
}

/// The value of the option `block`, which is a number or an array of them.
pub struct Sizes<T>(pub T);

impl Sizes<usize> {
    /// As a slice.
    pub const fn get(&self) -> &[usize] {
        core::slice::from_ref(&self.0)
    }
}

impl<const N: usize> Sizes<[usize; N]> {
    /// As a slice.
    pub const fn get(&self) -> &[usize] {
        &self.0
    }
}

/// Checks the options of `#[kernel]` that shape a launch.
pub struct Block;

impl Block {
    /// The block's size along three axes.
    pub const fn size(stated: &[usize], dimensions: usize) -> [u32; 3] {
        assert!(stated.len() <= dimensions, "the block has more dimensions than the kernel's `dimensions`");
        let (mut size, mut threads, mut axis) = ([1; 3], 1, 0);
        while axis < stated.len() {
            assert!(stated[axis] > 0, "a block needs at least one thread");
            threads = stated[axis].saturating_mul(threads);
            assert!(threads <= 1024, "a block has at most 1024 threads");
            size[axis] = stated[axis] as u32;
            axis += 1;
        }
        assert!(size[2] <= 64, "a block is at most 64 threads deep");
        size
    }

    /// The cluster's size along three axes.
    pub const fn cluster(stated: &[usize], dimensions: usize) -> [u32; 3] {
        assert!(stated.len() <= dimensions, "the cluster has more dimensions than the kernel's `dimensions`");
        let (mut size, mut blocks, mut axis) = ([1; 3], 1, 0);
        while axis < stated.len() {
            (size[axis], blocks) = (stated[axis] as u32, stated[axis].saturating_mul(blocks));
            axis += 1;
        }
        assert!(matches!(blocks, 1..=8), "a cluster has from 1 to 8 blocks");
        size
    }

    /// The option `dimensions`.
    pub const fn dimensions(stated: usize) -> u32 {
        assert!(matches!(stated, 1..=3), "a launch has 1, 2 or 3 dimensions");
        stated as u32
    }

    /// The option `max_registers`.
    pub const fn registers(stated: usize) -> u32 {
        assert!(matches!(stated, 16..=255), "`max_registers` must be from 16 to 255");
        stated as u32
    }

    /// The option `min_blocks`.
    pub const fn blocks(stated: usize) -> u32 {
        assert!(matches!(stated, 1..=32), "a multiprocessor holds from 1 to 32 blocks");
        stated as u32
    }
}

/// What `#[kernel]` says of an entry. The backend reads the constants.
pub trait Signature {
    /// The block's size, the dimensions, the most registers, the fewest blocks and the cluster's size. 0 stands for
    /// what is not stated.
    #[cfg_attr(target_os = "cuda", rustc_diagnostic_item = "ptx_shape")]
    const SHAPE: [u32; 9];
    /// The fingerprints of each parameter, of the source, and of the result.
    #[cfg_attr(target_os = "cuda", rustc_diagnostic_item = "ptx_layouts")]
    const LAYOUTS: &'static [u64];
}
