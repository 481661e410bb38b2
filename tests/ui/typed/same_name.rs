#![no_std]

mod first {
    #[ptx_device::kernel]
    pub fn add() {}
}

mod second {
    #[ptx_device::kernel] //~ ERROR already defined
    pub fn add() {}
}
