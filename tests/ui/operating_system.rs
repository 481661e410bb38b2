// What needs an operating system is an error at the user's line, and only in what a kernel reaches.
#![feature(abi_ptx)]

use std::cell::Cell;

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

thread_local!(static COUNT: Cell<u32> = Cell::new(0));

#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn counts() {
    COUNT.set(COUNT.get() + 1); //~ ERROR no `thread_local!`
}

#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn spawns() {
    std::thread::spawn(|| ()); //~ ERROR cannot use the operating system
}

pub fn never_reached() -> bool {
    std::net::TcpListener::bind("127.0.0.1:0").is_ok()
}
