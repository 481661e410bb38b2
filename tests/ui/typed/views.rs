//@ normalize-stderr-test "crates/[^ ]*/([a-z_]+\.rs):[0-9:]+" -> "$1"
#![no_std]
use ptx_device::prelude::*;

#[kernel]
fn twice(output: Elements<u32>) {
    let first = output.own();
    let second = output.own(); //~ ERROR use of moved value
    let _ = (first, second);
}

#[kernel]
fn any_element(output: Elements<u32>) {
    output[0] = 1; //~ ERROR a view cannot be indexed
}
