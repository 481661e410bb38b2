//! A warpgroup's products: one `wgmma` for each 32 bytes of the inner dimension, or before sm_90a, `ldmatrix` and `mma`.
//!
//! Both leave each warp 16 rows of the sums, laid out as [`Accumulator`]s.

use core::ops::Deref;

use ptx_abi::builtins::wgmma_flags::{A_IS_HELD, A_IS_TRANSPOSED};

use super::has_wgmma;
use super::ring::instruction;
use super::tile::{Lines, Swizzled, address, descriptor_start};
use crate::builtins::on_device;
use crate::matrix::{A, Accumulator, B, Element, load_matrices};
use crate::{hint, warp};

/// The bytes of the inner dimension that one instruction takes.
const STEP: u32 = 32;

/// 64 rows of `N` sums, spread over a warpgroup. `N` is a multiple of 8 up to 256, and for integers above 24 one of 16.
///
/// It dereferences to the warp's own 16 rows: an [`Accumulator`] for each 8 columns. The default is all zeros.
#[derive(Clone, Copy)]
pub struct Sums<S, const N: usize>([Accumulator<S>; 32]);

/// A left factor of 64 rows and `K` columns in a warpgroup's registers. A row has a multiple of 32 bytes, up to 512.
#[derive(Clone, Copy)]
pub struct Held<T, const K: usize>([A<T>; 16]);

impl<S: Copy + Default, const N: usize> Default for Sums<S, N> {
    #[inline(always)]
    fn default() -> Self {
        const {
            assert!(
                matches!(N, 8..=256) && N.is_multiple_of(8),
                "a product has from 8 to 256 columns, in eights"
            )
        };
        Self([Accumulator::default(); 32])
    }
}

impl<S, const N: usize> Deref for Sums<S, N> {
    type Target = [Accumulator<S>];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0[..N / 8]
    }
}

/// The instructions in a product whose inner dimension is `K`.
const fn steps<T>(k: usize) -> u32 {
    let bytes = (k * size_of::<T>()) as u32;
    assert!(
        bytes > 0 && bytes.is_multiple_of(STEP),
        "a product's inner dimension has a multiple of 32 bytes"
    );
    bytes / STEP
}

impl<T: Element, const K: usize> Held<T, K> {
    /// Calls `factor` with the first column of each 32 bytes, for the warp's own 16 rows.
    #[inline(always)]
    pub fn from_fn(mut factor: impl FnMut(usize) -> A<T>) -> Self {
        const { assert!(steps::<T>(K) <= 16, "a factor in registers has rows of at most 512 bytes") };
        let mut factors = [A::of_registers([0; 4]); 16];
        for (step, place) in factors.iter_mut().enumerate().take(const { steps::<T>(K) as usize }) {
            hint::unroll_fully();
            *place = factor(step * STEP as usize / size_of::<T>());
        }
        Self(factors)
    }
}

/// A factor in shared memory.
#[derive(Clone, Copy)]
struct Stored {
    address: u32,
    lines: Lines,
    /// Whether its lines run across the inner dimension, which `wgmma` calls transposed.
    is_across: bool,
}

impl Stored {
    /// The line and the byte at an instruction's start, for a row of A or a column of B.
    #[inline(always)]
    fn position(self, outer: u32, step: u32) -> (u32, u32) {
        if self.is_across { (16 * step, 2 * outer) } else { (outer, STEP * step) }
    }

    /// `first` is a multiple of 64, so it only adds to the offset of a step.
    #[inline(always)]
    fn descriptor(self, first: u32, step: u32) -> u64 {
        let offset = |(line, byte)| self.lines.plain_offset(line, byte);
        let start = descriptor_start(self.address + offset(self.position(first, 0)));
        self.lines.descriptor(start, offset(self.position(0, step)))
    }

    /// What a lane gives `ldmatrix` for 8 rows of A or columns of B, and one half of a step.
    #[inline(always)]
    fn lane_address(self, outer: u32, step: u32, half: u32) -> u32 {
        let ((line, byte), own) = (self.position(outer, step), warp::lane_id() % 8);
        let (line, byte) = if self.is_across { (line + 8 * half, byte) } else { (line, byte + 16 * half) };
        self.address + self.lines.offset(line + own, byte)
    }
}

/// Refuses a product that the hardware lacks; `m` is 0 for a factor in registers. It is for the function that the user calls, since rustc names only the
/// caller of the function in which a constant fails.
pub(super) const fn check_product<T: Element>([m, n, k]: [usize; 3], [left, right]: [bool; 2]) {
    assert!(
        (!left && right) || size_of::<T>() == 2,
        "unless the elements have 16 bits, the right factor must be transposed and the left one must not"
    );
    assert!(
        !T::IS_INTEGER || n <= 24 || n.is_multiple_of(16),
        "above 24, integer products have columns in sixteens"
    );
    if m > 0 {
        Lines::of::<T>(k, m, left);
    }
    Lines::of::<T>(n, k, right);
}

impl<S: Copy, const N: usize> Sums<S, N> {
    /// Replaces each [`Accumulator`] by what `change` makes of its first column and of it.
    #[inline(always)]
    pub fn update(&mut self, mut change: impl FnMut(usize, Accumulator<S>) -> Accumulator<S>) {
        #[expect(clippy::needless_range_loop, reason = "only constant indices keep the sums in registers")]
        for group in 0..N / 8 {
            hint::unroll_fully();
            self.0[group] = change(8 * group, self.0[group]);
        }
    }

    /// Adds the product of `a` and `b`, and waits for it.
    #[doc(alias = "wgmma")]
    #[inline(always)]
    pub fn add_product<T: Element<Sum = S>, const K: usize, const TRANSPOSED: bool>(
        &mut self,
        a: &Held<T, K>,
        b: &Swizzled<T, N, K, TRANSPOSED>,
    ) {
        const { check_product::<T>([0, N, K], [false, TRANSPOSED]) };
        let mut held = *a;
        // SAFETY: only a consumer has a tile, and `Pipeline::run` has its warpgroup make this same call.
        unsafe {
            if has_wgmma() {
                let words = held.0.as_mut_ptr();
                on_device!([words] crate::builtins::__ptx_pin(const { 4 * steps::<T>(K) }, words.cast()))
            }
            let held = |step: u32| held.0[step as usize % 16];
            self.start::<T, K, TRANSPOSED, A_IS_HELD>(held, |_| 0, b);
            self.finish();
        }
    }

    /// Starts to add the product of `b` and the 64 rows of `a` from `first_row`.
    ///
    /// # Safety
    ///
    /// As for [`Self::start`], and those rows are within `a`.
    #[inline(always)]
    pub(super) unsafe fn start_from_tiles<
        T: Element<Sum = S>,
        const K: usize,
        const M: usize,
        const TA: bool,
        const TB: bool,
    >(
        &mut self,
        (a, first_row): (&Swizzled<T, K, M, TA>, u32),
        b: &Swizzled<T, N, K, TB>,
    ) {
        let a = Stored { address: address(a), lines: const { Lines::of::<T>(K, M, TA) }, is_across: TA };
        let loaded = |step: u32| {
            let (rows, matrix) = (first_row + 16 * (warp::index() as u32 % 4), warp::lane_id() / 8);
            // SAFETY: the caller answers for the warp, and the chunks are within the tile.
            A::of_registers(unsafe {
                load_matrices::<4, TA>(a.lane_address(rows + matrix % 2 * 8, step, matrix / 2))
            })
        };
        let described = |step: u32| a.descriptor(first_row, step);
        // SAFETY: the caller answers for it.
        unsafe {
            if TA {
                self.start::<T, K, TB, A_IS_TRANSPOSED>(loaded, described, b);
            } else {
                self.start::<T, K, TB, 0>(loaded, described, b);
            }
        }
    }

    /// Commits one group of products. `FLAGS` says whether `wgmma` takes a step's left factor from `registers` or from
    /// `descriptor`.
    ///
    /// # Safety
    ///
    /// The whole warpgroup makes this same call. Only further products use the sums before [`Self::finish`].
    #[inline(always)]
    unsafe fn start<T: Element<Sum = S>, const K: usize, const TB: bool, const FLAGS: u32>(
        &mut self,
        registers: impl Fn(u32) -> A<T>,
        descriptor: impl Fn(u32) -> u64,
        b: &Swizzled<T, N, K, TB>,
    ) {
        let b = Stored { address: address(b), lines: const { Lines::of::<T>(N, K, TB) }, is_across: !TB };
        if !has_wgmma() {
            warp::sync();
            for step in 0..const { steps::<T>(K) } {
                hint::unroll_fully();
                let a = registers(step);
                self.update(|column, mut sums| {
                    let address = b.lane_address(column as u32, step, warp::lane_id() / 8 % 2);
                    // SAFETY: the caller answers for the warp, and the chunks are within the tile.
                    unsafe {
                        let words = if TB {
                            load_matrices::<2, false>(address)
                        } else {
                            load_matrices::<2, true>(address)
                        };
                        sums.multiply_add_converged(a, B::of_registers(words));
                    }
                    sums
                });
            }
            return;
        }
        // SAFETY: the caller answers for the warpgroup and the sums, and the descriptors are of whole tiles.
        unsafe {
            self.pin();
            instruction!("wgmma.fence.sync.aligned;");
            for step in 0..const { steps::<T>(K) } {
                hint::unroll_fully();
                let held = if FLAGS == A_IS_HELD { registers(step) } else { A::of_registers([0; 4]) };
                let (a, b) = (descriptor(step), b.descriptor(0, step));
                on_device!([held, a, b] crate::builtins::__ptx_wgmma(
                    const { T::FACTOR as u32 },
                    const { N as u32 },
                    const { FLAGS | if TB { 0 } else { ptx_abi::builtins::wgmma_flags::B_IS_TRANSPOSED } },
                    self.0.as_mut_ptr().cast(),
                    (&raw const held).cast(),
                    a,
                    b,
                ))
            }
            instruction!("wgmma.commit_group.sync.aligned;");
        }
    }

    /// Waits for all products.
    ///
    /// # Safety
    ///
    /// The whole warpgroup makes this same call.
    #[inline(always)]
    pub(super) unsafe fn finish(&mut self) {
        if has_wgmma() {
            // SAFETY: the caller answers for it.
            unsafe { instruction!("wgmma.wait_group.sync.aligned 0;") };
            self.pin();
        }
    }

    /// Keeps other instructions on the sums from moving past here. `ptxas` would run each `wgmma` alone.
    #[inline(always)]
    fn pin(&mut self) {
        // SAFETY: there are that many words, and they stay as they are.
        on_device!([] unsafe { crate::builtins::__ptx_pin(const { N as u32 / 2 }, self.0.as_mut_ptr().cast()) })
    }
}
