use core::hint::black_box;
use core::sync::atomic::Ordering::Relaxed;

use ptx_device::atomic::Block;
use ptx_device::prelude::*;
use ptx_device::shared::{Reading, Tile, Transposed, Writing, raw};

use crate::put;

/// Each block writes the input backwards, into its own row.
#[kernel]
pub fn reverse(input: &[u32], output: BlockRows<u32>) {
    shared!(let mut staged: [u32; 300]);
    for (y, mut row) in output {
        staged.own().fill(|i| input[i] + y as u32);
        let all = staged.sync();
        row.own().for_each(|(x, element)| *element = all[299 - x]);
        staged = all.sync();
    }
}

/// It also has a little static shared memory.
#[kernel]
pub fn reverse_dynamic(input: &[u64], output: BlockRows<u64>) {
    shared!(let mut staged: [u64]);
    for (i, element) in staged.own() {
        *element = input[i];
    }
    let (all, extra) = (staged.sync(), mirror(1u64));
    let (_, mut row) = output.own().unwrap();
    row.own().for_each(|(x, element)| *element = all[all.len() - 1 - x] + extra);
}

fn mirror<T: Plain + Copy>(value: T) -> T {
    shared!(let mut values: [T; 1024]);
    values.own().take(1).for_each(|(_, own)| *own = value);
    values.sync()[thread::count_in_block() - 1 - thread::index_in_block()]
}

/// Declares one buffer over and over, and two more in other instances of the same function.
#[kernel]
pub fn mirror_often(rounds: u32, output: Elements<(u32, u8, f64)>) {
    let own = thread::index_in_block();
    let value = (0..rounds).fold(own as u32, |value, round| mirror(value) + round);
    put(output, (value, mirror(own as u8), mirror(own as f64)));
}

/// Even and odd threads reach each barrier from different places, through a function that is not inlined.
#[kernel(block = 96)]
pub fn diverge(output: Elements<u32>) {
    #[inline(never)]
    fn publish(mut values: Writing<[u32; 96]>, value: u32) -> Reading<[u32; 96]> {
        values.own().fill(|_| value);
        values.sync()
    }
    let own = thread::index_in_block();
    shared!(let mut values: [u32; 96]);
    let first = if black_box(own.is_multiple_of(2)) {
        let all = publish(values, 1000 + own as u32);
        let seen = all[95 - own];
        values = all.sync();
        seen
    } else {
        values.own().fill(|i| i as u32);
        let all = values.sync();
        let seen = black_box(all[95 - own]);
        values = all.sync();
        seen
    };
    put(output, publish(values, first)[(own + 1) % 96]);
}

/// A thread leaves before the step with its number in `leave_at`, and the others read its part anyway.
#[kernel(block = 128)]
pub fn leave_early(leave_at: &[u8], table: &[u32], output: Elements<[u32; 2]>) {
    let own = thread::index_in_block();
    if leave_at[own] == 0 {
        return;
    }
    shared!(let mut values: [u32; 128]);
    values.own().fill(|i| i as u32);
    if leave_at[own] == 1 {
        return;
    }
    let all = values.sync();
    let first = all[127 - own];
    if leave_at[own] == 2 {
        return;
    }
    values = all.sync();
    values.own().for_each(|(_, value)| *value += 500);
    let second = values.sync()[127 - own];
    put(output, [table.get(first as usize).copied().unwrap_or(u32::MAX), second]);
}

/// Uses what nobody wrote as an index, and reads it twice.
#[kernel(block = 32)]
pub fn read_unwritten(table: &[u32], output: Elements<bool>) {
    shared!(let values: [usize; 32]);
    let all = values.sync();
    let index = all[thread::index_in_block()];
    put(
        output,
        table.get(index).is_none_or(|&entry| entry == 7)
            && index == *black_box(&all[thread::index_in_block()]),
    );
}

#[kernel]
pub fn declare_twice(depth: u32, output: Elements<u32>) {
    fn nest(depth: u32) -> u32 {
        shared!(let mut values: [u32; 32]);
        values.own().fill(|_| depth);
        let inner = if depth > 0 { nest(depth - 1) } else { 0 };
        inner + values.sync()[0]
    }
    put(output, nest(depth));
}

/// Three layouts behind one barrier. The sizes are no multiples of each other.
#[kernel]
pub fn layouts(output: BlockRows<u32>) {
    shared!(let mut buffers: (Tile<u16, 7, 5, 2>, Transposed<Tile<u32, 5, 7, 1>>, [u8; 35]));
    let (tile, transposed, array) = buffers.own();
    tile.fill(|[x, y]| (x + 10 * y) as u16);
    transposed.fill(|[x, y]| (100 * x + 1000 * y) as u32);
    array.fill(|i| i as u8);
    let (tile, transposed, array) = &*buffers.sync();
    for (i, element) in output.own().unwrap().1.own() {
        let (x, y) = (i % 7, i / 7);
        *element = u32::from(tile[y][x]) + transposed[x][y] + 10_000 * u32::from(array[i]);
    }
}

#[kernel]
pub fn histogram(bytes: &[u8], totals: &[Atomic<u32>]) {
    shared!(let mut counts: [Atomic<u32, Block>; 256]);
    counts.own().fill(|_| Atomic::new(0));
    let counts = counts.sync();
    for &byte in bytes.iter().skip(thread::index()).step_by(thread::count()) {
        counts[usize::from(byte)].fetch_add(1, Relaxed);
    }
    for (i, count) in counts.sync().own() {
        totals[i].fetch_add(*count.get_mut(), Relaxed);
    }
}

/// The sum of all elements, in each thread. One source is outside global memory.
#[cfg(not(debug_assertions))]
#[kernel(block = 64)]
pub fn sum_with_copies(data: &[Vector<[u32; 4]>], output: Elements<u32>) {
    shared!(let mut first: [Vector<[u32; 4]>; 100]);
    shared!(let mut next: [Vector<[u32; 4]>; 100]);
    first.own().copy_async(|i| data.get(i), || ());
    let (mut current, mut sum) = (first.sync(), 0);
    for start in (0..data.len()).step_by(100) {
        let add_up = || current.iter().flat_map(|vector| vector.iter()).sum::<u32>();
        sum += next.own().copy_async(|i| data.get(start + 100 + i), add_up);
        (current, next) = (next.sync(), current.sync());
    }
    shared!(let mut narrow: ([u32; 64], [u64; 64]));
    let (words, from_stack) = narrow.own();
    let on_stack = black_box(2);
    words.copy_async(|i| data[i / 4].get(i % 4), || from_stack.copy_async(|_| Some(&on_stack), || ()));
    let (words, from_stack) = &*narrow.sync();
    put(output, sum + words.iter().sum::<u32>() + from_stack.iter().sum::<u64>() as u32);
}

/// The same test guards a load before the barrier and a store after it.
#[kernel(block = 512)]
pub fn guarded_copy(input: &[u32], output: Elements<u32>) {
    let own = output.own();
    let value = own.as_ref().map_or(0, |&(i, _)| input[i]);
    block::sync();
    if let Some((_, element)) = own {
        *element = value;
    }
}

#[kernel(block = 2)]
pub fn check_around_barrier(limit: usize, output: Elements<u32>) {
    #[inline(never)]
    fn fail() -> ! {
        panic!("the check failed")
    }
    let own = thread::index_in_block();
    shared!(let mut word: [u32; 1]);
    word.own().fill(|_| if own < limit { 42 } else { fail() });
    let word = word.sync();
    put(output, if own < limit { word[0] } else { fail() });
}

/// Reads the neighbour's slot before and after it changes, through references that LLVM takes as `noalias`.
#[kernel(block = 64)]
pub fn read_again(output: Elements<[u32; 2]>) {
    #[inline(never)]
    fn peek(slot: &u32) -> u32 {
        *slot
    }
    let own = thread::index_in_block();
    shared!(let mut slots: [u32; 64]);
    slots.own().fill(|i| i as u32);
    let all = slots.sync();
    let before = [all[own ^ 1], peek(&all[own ^ 1])];
    slots = all.sync();
    slots.own().for_each(|(_, slot)| *slot += 100);
    let all = slots.sync();
    put(output, [before[0] + before[1], all[own ^ 1] + peek(&all[own ^ 1])]);
}

/// Two arrays of one type, indexed by warp, of which the data chooses one.
#[kernel(block = 128)]
pub fn choose_array(choices: &[bool], output: Elements<[u32; 2]>) {
    let arrays = [raw::uninit!([u32; 4]), raw::uninit!([u32; 4])].map(|array| array.cast::<u32>());
    let warp = warp::index();
    // SAFETY: one lane writes each warp's elements, before the barrier.
    unsafe {
        if warp::lane() == 0 {
            arrays.iter().for_each(|array| array.add(warp).write(0));
            arrays[usize::from(choices[warp])].add(warp).write(warp as u32 + 1);
        }
        block::sync();
        put(output, arrays.map(|array| *array.add(3 - warp)));
    }
}

/// The kernel's only shared variable is at offset 0.
#[kernel]
pub fn first_address(output: Elements<(bool, bool, usize, u32)>) {
    let pointer = raw::uninit!(u32);
    // SAFETY: the launch has one thread, and the address is the variable's.
    let through_integer = unsafe {
        pointer.write(9);
        *core::ptr::with_exposed_provenance::<u32>(black_box(pointer.expose_provenance()))
    };
    let is_some = black_box(core::ptr::NonNull::new(pointer)).is_some();
    put(
        output,
        (black_box(pointer).is_null() || pointer.is_null(), is_some, pointer.addr(), through_integer),
    );
}

/// Its buffers take 60 KiB, which the oldest GPU still has.
#[kernel]
pub fn mirror_large(output: Elements<u32>) {
    shared!(let mut large: [u32; 13312]);
    shared!(let mut small: [u32; 2048]);
    large.own().fill(|i| i as u32);
    small.own().fill(|i| 100_000 * i as u32);
    let (large, small) = (large.sync(), small.sync());
    for (i, output) in output {
        *output = large[13311 - i] + small[i % 2048];
    }
}
