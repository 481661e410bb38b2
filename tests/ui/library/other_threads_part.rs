//@ normalize-stderr-test "crates/[^ ]*/([a-z_]+\.rs):[0-9:]+" -> "$1"
#![no_std]
use ptx_device::prelude::*;

pub fn by_index() {
    shared!(let mut tile: [f32; 64]);
    tile[thread::index_in_block() + 1] = 1.0; //~ ERROR cannot be indexed
}

pub fn by_index_into_the_own_part() {
    shared!(let mut tile: [f32; 64]);
    tile.own()[5] = 1.0; //~ ERROR cannot index
}

pub fn while_all_read() {
    shared!(let tile: [f32; 64]);
    let all = tile.sync();
    all[0] = 1.0; //~ ERROR cannot assign
}

pub fn through_a_cell() {
    shared!(let tile: [core::cell::Cell<f32>; 64]);
    //~^ ERROR cannot pass between threads
    //~| ERROR trait bounds were not satisfied
}

pub fn in_the_tile_of_a_block(output: BlockTiles<f32, 8, 8>) {
    output.own().unwrap().1[[0, 0]] = 1.0; //~ ERROR cannot index
}
