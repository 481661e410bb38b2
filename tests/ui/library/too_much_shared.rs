//@ normalize-stderr-test "crates/[^ ]*/([a-z_]+\.rs):[0-9:]+" -> "$1"
#![no_std]
use ptx_device::prelude::*;

fn first<const N: usize>() -> u8 {
    shared!(let bytes: [u8; N]); //~ ERROR the kernel needs 232464 bytes of static shared memory
    bytes.sync()[thread::index_in_block()]
}

#[kernel]
fn too_much(output: Elements<u8>) {
    *output.own().unwrap().1 = first::<216064>() ^ first::<16400>();
}

#[kernel]
fn just_enough(output: Elements<u8>) {
    *output.own().unwrap().1 = first::<216080>() ^ first::<16368>();
}

#[kernel]
fn beside_a_slice(output: Elements<u8>) {
    shared!(let bytes: [u8; 49168]); //~ ERROR the kernel needs 49168 bytes of static shared memory
    shared!(let more: [u8]);
    *output.own().unwrap().1 = bytes.sync()[thread::index_in_block()] ^ more.sync()[0];
}

ptx_device::embed!();
