//! Calls that stay calls: odd sizes, high alignments, vtables, pointers, recursion and C's `...`.

use core::hint::black_box;
use core::panic::Location;

#[derive(Clone, Copy)]
#[repr(C, align(256))]
struct Page(u64, u8);

#[inline(never)]
fn rotate<const N: usize>(mut bytes: [u8; N]) -> [u8; N] {
    bytes.rotate_left(1);
    bytes
}

#[inline(never)]
extern "C" fn relay<T>(_: (), small: i8, value: T, put: &mut &mut dyn FnMut(u64)) -> T {
    put(small as u64);
    put((black_box(&raw const value).addr() % align_of::<T>()) as u64);
    value
}

fn odd_size<const N: usize>(x: u64, mut put: &mut dyn FnMut(u64)) {
    let bytes: [u8; N] = core::array::from_fn(|i| (x.rotate_right(5 * i as u32)) as u8);
    let direct = rotate(black_box(bytes));
    let indirect = black_box(rotate::<N> as fn(_) -> _)(direct);
    let through_c = black_box(relay as extern "C" fn(_, _, _, &mut &mut dyn FnMut(u64)) -> _);
    let relayed: [u8; N] = through_c((), x as i8, indirect, &mut put);
    relayed.into_iter().for_each(|byte| put(byte.into()));
}

trait Meter {
    extern "C" fn scaled(&self, by: (u8, u32)) -> (u64, u16);
    #[track_caller]
    fn line(&self) -> u32 {
        Location::caller().line()
    }
}

impl Meter for Page {
    extern "C" fn scaled(&self, (a, b): (u8, u32)) -> (u64, u16) {
        (self.0.wrapping_mul(b.into()), u16::from(self.1) + u16::from(a))
    }
}

unsafe extern "C" fn mixed_sum(count: u32, mut rest: ...) -> f64 {
    // SAFETY: the caller passes `count` pairs of these types.
    (0..count).map(|_| unsafe { f64::from(rest.next_arg::<i32>()) * rest.next_arg::<f64>() }).sum()
}

fn tree(depth: u64, x: u64) -> u64 {
    let scratch = black_box([x; 5]);
    if depth == 0 {
        x
    } else {
        tree(depth - 1, x ^ depth).rotate_left(3) ^ tree(depth - 1, !x).wrapping_add(scratch[4])
    }
}

pub fn case(x: u64, mut put: &mut dyn FnMut(u64)) {
    for run in [odd_size::<3>, odd_size::<5>, odd_size::<6>, odd_size::<7>, odd_size::<11>, odd_size::<130>] {
        run(x, put);
    }
    let page = relay((), -1, black_box(Page(x, 9)), &mut put);
    let meter: &dyn Meter = black_box(&page);
    let (product, sum) = meter.scaled((200, x as u32));
    put(product ^ u64::from(sum));
    put(meter.line().into());
    // SAFETY: two pairs follow.
    put(unsafe { mixed_sum(black_box(2), x as i32, 0.5, -3, x as f64) }.to_bits());
    put(tree(x % 5, x));
}
