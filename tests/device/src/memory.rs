use ptx_device::load::read_only;
use ptx_device::prelude::*;

use crate::put;

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(32))]
pub struct Filter {
    pub shift: u8,
    pub weights: [u32; 3],
}

/// The device has a field that the host lacks.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Lopsided {
    #[cfg(target_os = "cuda")]
    pub hidden: u16,
    pub shared: u32,
}

constant! {
    pub static FILTER: Filter = Filter { shift: 0, weights: [0, 1, 0] };
    pub static LOPSIDED: Lopsided = Lopsided { #[cfg(target_os = "cuda")] hidden: 0, shared: 0 };
    #[cfg(not(target_os = "cuda"))]
    pub static HOST_ONLY: u32 = 0;
}

#[kernel]
pub fn filter(signal: &[u32], output: Elements<u32>) {
    for (i, element) in output {
        *element = FILTER.weights.iter().zip(&signal[i..]).map(|(weight, x)| weight * x).sum::<u32>()
            << FILTER.shift;
    }
}

const fn table<const N: usize>(step: u32) -> [u32; N] {
    let (mut table, mut i) = ([0; N], 0);
    while i < N {
        (table[i], i) = (i as u32 * step, i + 1);
    }
    table
}

/// Together they are larger than constant memory.
static FIRST: [u32; 10_000] = table(3);
static SECOND: [u32; 10_000] = table(5);
const SMALL: [u32; 256] = table(7);

#[kernel]
pub fn look_up(indices: &[u16], output: Elements<[u32; 3]>) {
    for (i, element) in output {
        let index = usize::from(indices[i]);
        *element = [FIRST[index], SECOND[index], SMALL[index % 256]];
    }
}

pub type Pieces = ([u8; 3], [u16; 3], ([u32; 3], (u8, u64)), [Vector<[u32; 4]>; 2]);

/// # Safety
///
/// `input` has an element.
#[kernel]
pub unsafe fn load_pieces(input: *const Pieces, output: Elements<Pieces>) {
    // SAFETY: the launch only reads the input.
    let pieces = unsafe {
        let input = &*input;
        (
            read_only(&input.0),
            read_only(&input.1),
            (read_only(&input.2.0), read_only(&input.2.1)),
            read_only(&input.3),
        )
    };
    put(output, pieces);
}

/// Reads `data[index - bias]`, by moving a pointer back and then forward by a narrow index.
///
/// # Safety
///
/// That element exists.
#[kernel]
pub unsafe fn index_far(data: *const u32, bias: usize, index: u32, output: Elements<[u32; 2]>) {
    let element = data.wrapping_sub(bias).wrapping_add(index as usize);
    // SAFETY: the caller answers for it.
    put(output, unsafe { [*element, read_only(element)] });
}

#[kernel]
pub fn sum_by_vectors(data: &[u16], output: Elements<u32>) {
    let (before, vectors, after) = Vector::<[u16; 8]>::split(&data[thread::index()..]);
    let mut sum = before.iter().chain(after).map(|&x| u32::from(x)).sum();
    for &vector in vectors {
        hint::unroll::<3>();
        sum += vector.map(u32::from).iter().sum::<u32>();
    }
    put(output, sum);
}

/// Through a local variable too, where the accesses are ordinary ones.
#[kernel(instances(<u8>, <[u16; 3]>, <(u8, f64)>, <Vector<[f32; 4]>>))]
pub fn stream_through<T: DeviceCopy + Plain>(input: &[T], output: Elements<T>) {
    use ptx_device::load::{store_streaming, streaming};
    for (i, output) in output {
        let mut local = input[0];
        store_streaming(core::hint::black_box(&mut local), streaming(&input[i]));
        store_streaming(output, streaming(&local));
    }
}

/// LLVM must see that the loads, which are `asm!` with `pure` and `readonly`, read memory.
#[kernel]
pub fn stream_between_stores(values: Elements<u32>) {
    for (_, value) in values {
        let first = ptx_device::load::streaming(value);
        *value = 7;
        *value = first + 10 * ptx_device::load::streaming(value);
    }
}
