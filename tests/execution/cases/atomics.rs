//! Every operation at every width, on the stack, on the heap, and through a pointer that may be either.

use alloc::boxed::Box;
use core::hint::black_box;
use core::sync::atomic::Ordering::*;
use core::sync::atomic::*;

macro_rules! exercise {
    ($x:ident, $put:ident, $($atomic:ty)*) => {$({
        #[inline(always)]
        fn run([before, cell, after]: &[$atomic; 3], x: u64, put: &mut dyn FnMut(u64)) {
            before.store(!0, Relaxed);
            cell.store(x as _, SeqCst);
            let olds = [
                cell.fetch_add(99, Relaxed),
                cell.fetch_sub(120, Acquire),
                cell.fetch_xor(0x35, Release),
                cell.fetch_min((x >> 3) as _, AcqRel),
                cell.fetch_or(0x41, SeqCst),
                cell.fetch_nand(0x73, Relaxed),
                cell.fetch_max(17, SeqCst),
                cell.fetch_and(0x6f, Acquire),
                cell.swap((x & 1) as _, AcqRel),
            ];
            olds.into_iter().for_each(|old| put(old as u64));
            put(cell.compare_exchange(1, 44, Relaxed, Acquire).map_or_else(|old| old as u64, |_| 1000));
            compiler_fence(SeqCst);
            fence(AcqRel);
            [before, cell, after].into_iter().for_each(|atomic| put(atomic.load(Acquire) as u64));
        }
        run(&Default::default(), $x, $put);
        let (on_stack, on_heap): ([$atomic; 3], Box<[$atomic; 3]>) = Default::default();
        for cells in black_box(&[&on_stack, &*on_heap][..]) {
            run(cells, $x, $put);
        }
    })*};
}

pub fn case(x: u64, put: &mut dyn FnMut(u64)) {
    exercise!(x, put, AtomicU8 AtomicI8 AtomicU16 AtomicI16 AtomicU32 AtomicI32 AtomicU64 AtomicI64);
    let mut words = [x, !x];
    let pointer = AtomicPtr::new(words.as_mut_ptr());
    let first = black_box(&pointer).fetch_ptr_add(1, SeqCst);
    let second = pointer.compare_exchange(first, first, SeqCst, SeqCst).unwrap_err();
    // SAFETY: both point into `words`.
    put(unsafe { (*first).rotate_left(1) ^ *second });
    static READ_ONLY: [u32; 4] = [3, 1, 4, 1];
    // SAFETY: a relaxed load of this size may read read-only memory.
    put(unsafe { AtomicU32::from_ptr((&raw const READ_ONLY[x as usize % 4]).cast_mut()) }
        .load(Relaxed)
        .into());
    let flag = AtomicBool::new(x & 1 == 1);
    put(u64::from(black_box(&flag).fetch_not(AcqRel)) * 2 + u64::from(flag.load(SeqCst)));
}
