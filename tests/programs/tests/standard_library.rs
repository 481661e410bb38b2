//! `std` in kernels of many threads.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{BufRead, Cursor, Write};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex, OnceLock, RwLock};

use ptx_device::{closure, for_each};
use ptx_host::Error;

use crate::{download, own_stream};

/// What `$function` gives for each index, on the device.
macro_rules! on_device {
    ($count:expr, $function:path) => {{
        let stream = own_stream();
        let mut out = stream.alloc_zeros($count).unwrap();
        for_each(&mut out, closure!(|i, out| *out = $function(i)))
            .run(&stream, $count)
            .map(|()| download(&out))
    }};
}

fn collections(seed: usize) -> u64 {
    let mut counts: HashMap<usize, u64> = HashMap::new();
    (0..40 + seed).for_each(|n| *counts.entry(n * n % 23).or_default() += 1);
    let odd: HashSet<usize> = counts.keys().copied().filter(|key| key % 2 == 1).collect();
    BTreeSet::from_iter(odd).into_iter().fold(0, |hash, key| hash * 31 + counts[&key])
}

fn text(seed: usize) -> u64 {
    let mut file = Vec::new();
    (0..=seed % 5).for_each(|n| writeln!(file, "{}", n * seed).unwrap());
    Cursor::new(file).lines().map(|line| line.unwrap().parse::<u64>().unwrap()).sum()
}

#[test]
fn collections_and_io_match_the_host() {
    assert_eq!(on_device!(64, collections).unwrap(), Vec::from_iter((0..64).map(collections)));
    assert_eq!(on_device!(64, text).unwrap(), Vec::from_iter((0..64).map(text)));
}

fn floats(seed: usize) -> [f64; 10] {
    let (x, y) = (0.01 + seed as f64 / 70.0, 0.01 + seed as f32 / 70.0);
    let single = [y.tanh(), y.hypot(2.0), y.asin(), y.exp_m1(), y.cbrt()].map(f64::from);
    let double = [x.tan(), x.atan2(-0.3), x.ln_1p(), x.asinh(), x.powf(2.5).sinh()];
    std::array::from_fn(|at| if at < 5 { single[at] } else { double[at - 5] })
}

#[test]
fn float_methods_are_within_rounding_of_the_hosts() {
    for (seed, found) in on_device!(64, floats).unwrap().into_iter().enumerate() {
        for (at, (found, expected)) in found.into_iter().zip(floats(seed)).enumerate() {
            let tolerance = if at < 5 { 1e-6 } else { 1e-14 };
            assert!((found - expected).abs() <= tolerance * expected.abs(), "{at}: {found} for {expected}");
        }
    }
}

/// Its ticket, what the cells hold, and how often they have been initialized.
fn take_ticket(index: usize) -> [u32; 4] {
    static TICKETS: Mutex<u32> = Mutex::new(0);
    static PAIR: RwLock<(u32, u32)> = RwLock::new((0, 0));
    static INITIALIZED: AtomicU32 = AtomicU32::new(0);
    static FIRST: OnceLock<u32> = OnceLock::new();
    static SQUARES: LazyLock<Vec<u32>> = LazyLock::new(|| {
        INITIALIZED.fetch_add(1, Ordering::Relaxed);
        (0..100).map(|n| n * n).collect()
    });
    let ticket = {
        let mut next = TICKETS.lock().unwrap();
        *next += 1;
        *next
    };
    if index.is_multiple_of(16) {
        *PAIR.write().unwrap() = (ticket, ticket);
    }
    let (left, right) = *PAIR.read().unwrap();
    assert_eq!(left, right);
    [ticket, *FIRST.get_or_init(|| ticket), SQUARES[index % 100], INITIALIZED.load(Ordering::Relaxed)]
}

#[test]
fn locks_and_cells_hold_among_thousands_of_threads() {
    let found = on_device!(4096, take_ticket).unwrap();
    assert_eq!(BTreeSet::from_iter(found.iter().map(|it| it[0])), BTreeSet::from_iter(1..=4096));
    for (index, it) in (0..).zip(&found) {
        assert_eq!(it[1..], [found[0][1], (index % 100) * (index % 100), 1]);
    }
}

#[test]
fn a_panic_with_a_payload_reaches_the_host() {
    fn refuse(index: usize) -> u8 {
        if index == 1 { std::panic::panic_any("no ones") } else { 0 }
    }
    let Err(Error::Panic(panic)) = on_device!(2, refuse) else { panic!("it has not panicked") };
    assert_eq!((&*panic.message, panic.line), ("no ones", line!() - 3));
    assert!(!panic.trapped);
}
