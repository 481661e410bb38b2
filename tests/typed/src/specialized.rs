//! Kernels whose specialized entries need each kind of fact.

use ptx_device::prelude::*;

#[kernel]
pub fn blend(by: u32, x: &[u32], y: Elements<u32>) {
    for (i, y) in y {
        *y += by * x[i];
    }
}

#[kernel]
pub fn repeat_rows(table: &[u32], width: usize, out: Elements<u32>) {
    for (i, out) in out {
        *out = table[i % width] + (i / width) as u32;
    }
}

#[kernel]
pub fn swap_halves(pairs: &[[u32; 2]], order: &[u32], out: Elements<u64>) {
    for (i, out) in out {
        let [low, high] = pairs[order[i] as usize];
        *out = u64::from(low) << 32 | u64::from(high);
    }
}

/// Only the first `live` threads of a block take part.
#[kernel]
pub fn sum_rows(live: usize, rows: &[u32], sums: BlockElements<u32>) {
    for (row, sum) in sums {
        if thread::index_in_block() >= live {
            return;
        }
        let total = block::reduce(rows[row * live + thread::index_in_block()], |a, b| a + b);
        if let Some(sum) = sum {
            *sum = total;
        }
    }
}

#[kernel]
pub fn number_rows(rows: Rows<u8>) {
    for (y, row) in rows {
        row[row.len() - 1] = y as u8 + 1;
    }
}

#[kernel]
pub fn last_column(bytes: &[u8], width: usize, out: Elements<u8>) {
    for (y, out) in out {
        *out = bytes[y * width + width - 1];
    }
}
