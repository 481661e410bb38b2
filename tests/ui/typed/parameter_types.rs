//@ normalize-stderr-test "(?m)^.*help: the following other types.*\n(( {13}| +and | +--> | +::: | += note: `[^`]*`$| +\|$).*\n)*" -> ""
//@ normalize-stderr-test "(crates|/[^ ]*/registry)/[^ ]*/([a-z_]+\.rs):[0-9:]+" -> "$2"
#![no_std]
use ptx_device::prelude::*;

#[derive(Clone, Copy)]
pub struct Plain(u32);

type Output<'a> = &'a mut [f32];

#[kernel]
pub fn underived(_value: Plain) {} //~ ERROR a kernel cannot take `Plain`

#[kernel]
pub fn text(_name: &str) {} //~ ERROR a kernel cannot take `&str`

#[kernel]
pub fn hidden_mutable(_output: Output) {} //~ ERROR a kernel cannot take `&mut [f32]`

#[kernel]
pub fn returns_a_value() -> u32 { //~ ERROR a kernel cannot return `u32`
    1
}
