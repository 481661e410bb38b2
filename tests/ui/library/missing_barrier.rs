//@ normalize-stderr-test "crates/[^ ]*/([a-z_]+\.rs):[0-9:]+" -> "$1"
#![no_std]
use ptx_device::prelude::*;

pub fn read_before_the_barrier() -> f32 {
    shared!(let mut tile: [f32; 64]);
    tile.own().fill(|i| i as f32);
    tile[0] //~ ERROR cannot be indexed
}

pub fn write_before_the_next_barrier() {
    shared!(let mut tile: [f32; 64]);
    for _ in 0..2 {
        tile.own().fill(|i| i as f32); //~ ERROR borrow of moved value
        let _sum: f32 = tile.sync().iter().sum();
    }
}

pub fn keep_reading_past_the_barrier() -> f32 {
    shared!(let tile: [f32; 64]);
    let all = tile.sync();
    let first = &all[0];
    all.sync().own().fill(|_| 0.0); //~ ERROR cannot move out of `all`
    *first
}

pub fn keep_writing_past_the_barrier() {
    shared!(let mut tile: [f32; 64]);
    let (_, own) = tile.own().next().unwrap();
    let _all = tile.sync(); //~ ERROR cannot move out of value
    *own = 1.0;
}

pub fn use_the_destination_of_a_copy(source: &[f32]) {
    shared!(let mut tile: [f32; 64]);
    tile.own().copy_async(|i| source.get(i), || tile.sync()[0]); //~ ERROR cannot move out of value
}
