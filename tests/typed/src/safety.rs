//! Kernels that would break a promise of safe Rust if nothing stopped them.

use core::marker::PhantomData;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicUsize};

use ptx_device::prelude::*;

#[kernel]
pub fn pointers(_from: *const u32, _to: *mut u32, _view: Elements<u32>) {}

#[kernel]
pub fn counters(input: &[u32], first: &[AtomicU32], second: &[AtomicU32]) {
    first[0].fetch_add(input[0], Relaxed);
    second[0].fetch_add(input[0], Relaxed);
}

#[kernel]
pub fn fill_from(output: Elements<f32>, value: &f32) {
    output.into_iter().for_each(|(_, element)| *element = *value);
}

#[kernel]
pub fn copy2(from: Elements<u32, 2>, to: Elements<u32, 2>) {
    from.into_iter().zip(to).for_each(|((_, from), (_, to))| *to = *from);
}

#[kernel]
pub fn copy3(from: Elements<u32, 3>, to: Elements<u32, 3>) {
    from.into_iter().zip(to).for_each(|((_, from), (_, to))| *to = *from);
}

/// A view still zips with any other iterator.
#[kernel]
pub fn number(output: Elements<u32, 2>) {
    output.into_iter().zip(1..).for_each(|((_, element), number)| *element = number);
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(u8)]
pub enum Value {
    Count(u8),
    Flag(bool),
}

/// Without the panic, the first store of the payload would be dead.
macro_rules! classify {
    ($value:expr, $flags:ident) => {{
        $value = Value::Flag(false);
        let i = thread::index();
        let flag = $flags[i] ^ $flags[i + 1] ^ $flags[2 * i] ^ $flags[3 * i];
        if let Value::Flag(payload) = &mut $value {
            *payload = flag;
        }
    }};
}

#[kernel]
pub fn classify(way: u32, flags: &[bool], output: Elements<[Value; 1]>) {
    #[inline(never)]
    fn directly(value: &mut Value, flags: &[bool]) {
        classify!(*value, flags);
    }
    #[inline(never)]
    fn in_slice(values: &mut [Value], flags: &[bool]) {
        classify!(values[0], flags);
    }
    #[inline(never)]
    fn in_option(values: Option<&mut [Value; 1]>, flags: &[bool]) {
        let Some(values) = values else { return };
        classify!(values[0], flags);
    }
    for (_, values) in output {
        match way {
            0 => directly(&mut values[0], flags),
            1 => in_slice(values, flags),
            2 => in_option(Some(values), flags),
            _ => classify!(values[0], flags),
        }
    }
}

constant! {
    pub static KEPT: u32 = 1;
    pub static COUNTED: u32 = 1;
}

/// Holds a reference as `once_cell::race::OnceRef` once did.
struct Kept(AtomicUsize, PhantomData<&'static u32>);

static CELL: Kept = Kept(AtomicUsize::new(0), PhantomData);
static TOTAL: AtomicUsize = AtomicUsize::new(0);
static FINDERS: [fn() -> &'static u32; 1] = [|| &KEPT];

#[kernel]
pub fn keep() {
    CELL.0.store(core::ptr::from_ref(FINDERS[0]()).expose_provenance(), Relaxed);
}

#[kernel]
pub fn add_constants() {
    TOTAL.fetch_add((*KEPT + *COUNTED) as usize, Relaxed);
}
