// A capture that cannot cross to the device is an error under `cargo check`.
//@ compile-flags: --cfg=host
//@ normalize-stderr-test "mod.rs:[0-9]+" -> "mod.rs:LL"
use ptx_device::{as_kernel, closure, for_each};
use ptx_host::cudarc::driver::CudaSlice;

pub fn of_the_hosts_memory(y: &mut CudaSlice<u8>, table: Vec<u8>) {
    let _ = for_each(y, closure!(|i, y| *y = table[i])); //~ ERROR cannot capture `Vec<u8>`
}

pub fn that_the_macro_cannot_see(y: &mut CudaSlice<u8>, offset: u8) {
    let hidden = move || offset;
    let _ = for_each(y, closure!(|_, y| *y = hidden())); //~ ERROR mismatched types
}

pub fn of_a_plain_closure(y: &mut CudaSlice<u8>) {
    let _ = for_each(y, |_: usize, y: &mut u8| *y = 1); //~ ERROR as a closure
}

pub struct Filter(u8);

impl Filter {
    pub fn of_self(&self, y: &mut CudaSlice<u8>) {
        let _ = for_each(y, closure!(|_, y| *y = self.0)); //~ ERROR cannot capture `self`
    }
}

pub fn without_a_type(y: &mut CudaSlice<u8>) {
    let _ = as_kernel!(|y| (), y); //~ ERROR needs a type
}
