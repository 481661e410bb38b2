//@ normalize-stderr-test "(?m)^.*help: the following other types.*\n(( {13}| +and | +--> | +::: | += note: `[^`]*`$| +\|$).*\n)*" -> ""
//@ normalize-stderr-test "(crates|/[^ ]*/registry)/[^ ]*/([a-z_]+\.rs):[0-9:]+" -> "$2"
#![no_std]
use ptx_device::Param;
use ptx_device::prelude::*;

type Forever = &'static [u32];

#[derive(Param)]
pub struct Kept {
    values: Forever, //~ ERROR lifetime may not live long enough
}

#[derive(Param)]
pub struct Unique<'a> {
    values: &'a mut [u32], //~ ERROR a kernel cannot take `&mut`
}

#[derive(Param)] //~ ERROR a kernel cannot take `&'a str`
pub struct Text<'a> {
    name: &'a str, //~ ERROR a kernel cannot take `&'a str`
}

#[kernel]
pub fn index_shared() {
    shared!(let mut values: [u32; 8]);
    values[0] = 1; //~ ERROR a shared buffer cannot be indexed while it is being written
}

ptx_device::embed!();
