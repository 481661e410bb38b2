//! The types of other crates, as arguments and in buffers.

use std::fmt::Debug;
use std::net::Ipv4Addr;
use std::num::Saturating;

use glam::{Affine3A, Vec3, Vec3A};
use num_complex::Complex;
use ptx_device::foreign::{Pod, Unchecked};
use ptx_device::{Closure, DeviceCopy, Transfer, closure, for_each};

use crate::own_stream;

fn mapped<T: DeviceCopy + PartialEq + Debug>(value: T, change: impl Closure<Function: Fn(T) -> T>) -> T {
    let stream = own_stream();
    let mut buffer = stream.upload(&[value; 3]).unwrap();
    for_each(&mut buffer, closure!([change] | _, value | *value = change(*value))).run(&stream, ..).unwrap();
    stream.download(&buffer).unwrap()[2]
}

#[test]
fn each_feature_lets_its_types_cross() {
    let (turn, shift) = (Complex::new(0.0, 1.0), Affine3A::from_translation(Vec3::new(1.0, 2.0, 3.0)));
    assert_eq!(mapped(Complex::new(2.0, 3.0), closure!(|z| z * turn)), Complex::new(-3.0, 2.0));
    assert_eq!(
        mapped(Vec3A::ONE, closure!(|point| shift.transform_point3a(point))),
        Vec3A::new(2.0, 3.0, 4.0)
    );
    let squared = closure!(|x: half::f16| (ptx_device::half::f16::from(x) * x.into()).into());
    assert_eq!(mapped(half::f16::from_f32(1.5), squared), half::f16::from_f32(2.25));
    assert_eq!(mapped(Pod(Saturating(200u8)), closure!(|x: Pod<Saturating<u8>>| Pod(*x + *x))).0.0, 255);
    assert_eq!(bytemuck::cast::<_, u16>(ptx_device::half::f16::ONE), half::f16::ONE.to_bits());
}

#[test]
#[allow(unsafe_code)]
fn an_unsafe_wrapper_lets_any_other() {
    // SAFETY: it is four bytes.
    let address = unsafe { Unchecked::new(Ipv4Addr::new(10, 1, 2, 3)) };
    let masked = closure!(|mut address: Unchecked<Ipv4Addr>| {
        *address &= Ipv4Addr::new(255, 255, 0, 0);
        address
    });
    assert_eq!(*mapped(address, masked), Ipv4Addr::new(10, 1, 0, 0));
}
