//! Runs the case that its argument names in many threads, and compares each thread's result with the host's.

mod cases;

use ptx_device::{closure, for_each};

ptx_device::embed!();

const THREADS: usize = 96;
/// Some of the crates recurse, so the driver cannot work out the stack that they need.
const STACK_BYTES: usize = 32 << 10;

fn main() -> Result<(), ptx_host::Error> {
    let (device, wanted) = (ptx_host::Device::open(0)?, std::env::args().nth(1).unwrap_or_default());
    device.set_stack_size(STACK_BYTES)?;
    let stream = device.stream();
    let mut found = stream.alloc_zeros::<u64>(THREADS)?;
    macro_rules! run {
        ($($name:ident)*) => {
            match wanted.as_str() {
                $(stringify!($name) => {
                    for_each(&mut found, closure!(|i, out| *out = cases::$name(i))).run(&stream, THREADS)?;
                    Vec::from_iter((0..THREADS).map(cases::$name))
                })*
                _ => panic!("there is no such case"),
            }
        };
    }
    let expected = run!(base64 byteorder csv indexmap ndarray num_bigint petgraph regex_lite statrs strsim);
    assert!(expected.iter().any(|&result| result != expected[0]), "the results must depend on the thread");
    assert_eq!(stream.clone_dtoh(&found)?, expected);
    Ok(())
}
