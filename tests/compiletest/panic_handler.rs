//! A panic handler for tests in `ui` and `assembly`. It needs no unstable feature.

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
