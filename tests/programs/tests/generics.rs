//! Generic kernels that list no instances.

use std::marker::PhantomData;

use ptx_device::closure;
use ptx_device::prelude::*;
use types::Point;

use crate::{download, own_stream};

#[test]
fn one_crates_kernel_takes_anothers_type_and_a_thirds_closure() {
    let (stream, shift) = (own_stream(), 0.5);
    let points = [1, 2, 3].map(|n| Point { x: n as f32, weight: n << 40 });
    let (input, mut out) = (stream.clone_htod(&points).unwrap(), stream.alloc_zeros::<f64>(3).unwrap());
    let moment = closure!(|point: Point| f64::from(point.x + shift) * point.weight as f64);
    generic::map(&input, &mut out, moment).run(&stream, 3).unwrap();
    assert_eq!(download(&out), points.map(|point| f64::from(point.x + shift) * point.weight as f64));
}

#[test]
fn a_librarys_host_code_launches_instances() {
    let (stream, point) = (own_stream(), Point { x: -1.0, weight: 7 });
    let (mut points, mut bytes) = (stream.alloc_zeros(5).unwrap(), stream.clone_htod(&[1, 2]).unwrap());
    generic::fill_with(point, &mut points).unwrap();
    generic::clear(&mut bytes).unwrap();
    assert_eq!((download(&points), download(&bytes)), (vec![point; 5], vec![0, 0]));
}

trait Op {
    const RESULT: u32;
}

macro_rules! op_in {
    ($module:ident, $result:literal) => {
        mod $module {
            pub struct Op;
            impl super::Op for Op {
                const RESULT: u32 = $result;
            }
        }
    };
}
op_in!(a, 1);
op_in!(b, 2);

impl<T: Op> Op for PhantomData<T> {
    const RESULT: u32 = 10 * T::RESULT;
}

#[kernel(block = 16 * N)]
fn describe<O: Op, const N: usize>(out: Elements<u32>) -> Result<(), u32> {
    for (_, out) in out {
        *out = O::RESULT + 100 * thread::block_size().x;
    }
    if N == 3 { Err(O::RESULT) } else { Ok(()) }
}

#[test]
fn types_of_one_name_and_layout_are_told_apart() {
    fn run<O: Op, const N: usize>() -> Result<u32, u32> {
        let stream = own_stream();
        let mut out = stream.alloc_zeros(1).unwrap();
        describe::<O, N>(&mut out).run(&stream, 1).unwrap().map(|()| download(&out)[0])
    }
    assert_eq!([run::<a::Op, 1>(), run::<b::Op, 1>(), run::<b::Op, 2>()], [Ok(1601), Ok(1602), Ok(3202)]);
    assert_eq!([run::<PhantomData<a::Op>, 1>(), run::<PhantomData<b::Op>, 3>()], [Ok(1610), Err(20)]);
}

#[kernel]
fn name_length<T: ?Sized>(out: Elements<usize>) {
    for (_, out) in out {
        *out = std::any::type_name::<T>().len();
    }
}

#[test]
fn a_launch_that_the_device_has_not_seen_is_an_error_and_never_a_namesake() {
    let stream = own_stream();
    let mut out = stream.alloc_zeros(1).unwrap();
    name_length::<[std::cmp::Ordering]>(&mut out).run(&stream, 1).unwrap();
    assert_eq!(download(&out), ["[core::cmp::Ordering]".len()]);
    #[cfg(not(target_os = "cuda"))]
    {
        let error = name_length::<[std::sync::atomic::Ordering]>(&mut out).run(&stream, 1).unwrap_err();
        let expected = "name_length<[core::sync::atomic::Ordering]>";
        assert!(
            matches!(&error, ptx_host::Error::NoSuchInstance { kernel, .. } if kernel == expected),
            "{error}"
        );
    }
}
