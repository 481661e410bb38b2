//! Each algorithm against the standard library, on seeded inputs. `PTX_SIM_SEED` chooses those and the schedules.

mod failures;
mod queues;
mod reductions;
mod selections;
mod sorts;

use std::env;
use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use ptx_algorithms::Element;
use ptx_device::{DeviceCopy, Plain, Transfer};
use ptx_host::Device;
use ptx_host::cudarc::driver::{CudaSlice, CudaStream};

ptx_device::embed!();

/// A stream for one test, since a wait reports the failures of any launch on it.
fn start() -> (Arc<CudaStream>, Rng) {
    static FIRST: LazyLock<(Arc<CudaStream>, u64)> = LazyLock::new(|| {
        let seed = env::var("PTX_SIM_SEED").unwrap_or("1".to_owned());
        // SAFETY: every other thread that would read the environment waits for this one.
        unsafe {
            env::set_var("PTX_SIM_CHECK", "all");
            env::set_var("PTX_SIM_SEED", &seed);
        }
        (Device::open(0).unwrap().context().new_stream().unwrap(), seed.parse().unwrap())
    });
    (FIRST.0.context().new_stream().unwrap(), Rng::with_seed(FIRST.1))
}

/// Calls `check` with values of several lengths, around those of a `tile`, and with a buffer of them.
fn for_inputs<T: Element>(
    tile: usize,
    value: impl Fn(&mut Rng) -> T,
    check: impl Fn(&Arc<CudaStream>, &[T], CudaSlice<T>),
) {
    let (stream, mut rng) = start();
    for length in [0, 1, 2, 33, rng.usize(..tile), tile, tile + 1, rng.usize(2 * tile..3 * tile)] {
        eprintln!("with {length} items");
        let values = Vec::from_iter((0..length).map(|_| value(&mut rng)));
        check(&stream, &values, stream.upload(&values).unwrap());
    }
}

fn host<T: Element>(buffer: &CudaSlice<T>) -> Vec<T> {
    buffer.stream().download(buffer).unwrap()
}

/// `x -> gain * x + offset`. Composing these is not commutative, and the struct has padding.
#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy, Plain)]
#[repr(C)]
struct Affine {
    gain: u8,
    offset: u32,
}

impl Affine {
    const SAME: Self = Self { gain: 1, offset: 0 };

    fn any(rng: &mut Rng) -> Self {
        Self { gain: rng.u8(..) | 1, offset: rng.u32(..256) }
    }

    fn then(self, next: Self) -> Self {
        let offset = (self.offset * u32::from(next.gain) + next.offset) % 256;
        Self { gain: self.gain.wrapping_mul(next.gain), offset }
    }
}

/// A 3 by 3 matrix, of which a thread holds only one at a time.
type Wide = [[u32; 3]; 3];
const UNIT: Wide = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];

/// Its determinant is odd, so no product is zero.
fn any_wide(rng: &mut Rng) -> Wide {
    [0, 1, 2].map(|y| [0, 1, 2].map(|x| rng.u32(..) << 1 | u32::from(x == y)))
}

fn product(a: Wide, b: Wide) -> Wide {
    let cell =
        |y: usize, x: usize| (0..3).fold(0, |sum: u32, k| sum.wrapping_add(a[y][k].wrapping_mul(b[k][x])));
    [0, 1, 2].map(|y| [0, 1, 2].map(|x| cell(y, x)))
}

/// Floats of all kinds, with many repeated.
fn any_float(rng: &mut Rng) -> f32 {
    let special = [0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1.0];
    if rng.bool() { f32::from_bits(rng.u32(..)) } else { rng.choice(special).unwrap() }
}

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}
