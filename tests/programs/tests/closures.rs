//! `closure!` and `as_kernel!`. Expected values come from the same closure on the host.

use ptx_device::prelude::*;
use ptx_device::{Closure, as_kernel, closure, for_each};
use ptx_host::Error;
use ptx_host::cudarc::driver::CudaSlice;

use crate::{PTX_MODULE, download, own_stream};

/// The results of a closure for 0, 1 and 2.
fn results(f: impl Closure<Function: Fn(u32) -> u32>) -> Vec<u32> {
    let stream = own_stream();
    let (input, mut out) = (stream.clone_htod(&[0, 1, 2]).unwrap(), stream.alloc_zeros(3).unwrap());
    generic::map(&input, &mut out, f).run(&stream, 3).unwrap();
    download(&out)
}

#[test]
fn values_of_any_size_and_buffers_are_captured() {
    let stream = own_stream();
    let (small, wide, table) = (3u8, 5u128 << 70, [10u16, 20, 30]);
    let owned = stream.clone_htod(&[100u32, 200, 300, 400]).unwrap();
    let (view, borrowed) = (owned.slice(1..), &owned);
    let found = results(closure!(|x| {
        let i = x as usize;
        u32::from(small)
            + (wide >> 70) as u32
            + u32::from(table[i])
            + owned[i]
            + view[i]
            + borrowed.len() as u32
    }));
    assert_eq!(found, [322, 532, 742]);
}

#[test]
fn closures_of_one_function_or_macro_are_different_kernels() {
    macro_rules! both {
        ($($op:tt)*) => { [$(results(closure!(|x| x $op 7))),*] };
    }
    assert_eq!(both!(+ *), [[7, 8, 9], [0, 7, 14]]);
    let first = {
        const N: u32 = 1;
        results(closure!(|x| x + N))
    };
    const N: u32 = 2;
    assert_eq!([first, results(closure!(|x| x + N))], [[1, 2, 3], [2, 3, 4]]);
}

#[test]
fn a_generic_functions_closure_is_a_kernel_for_each_instance() {
    fn add<const N: u32>() -> impl Closure<Function: Fn(u32) -> u32> {
        closure!(|x| x + N)
    }
    assert_eq!([results(add::<1>()), results(add::<5>())], [[1, 2, 3], [5, 6, 7]]);
}

#[test]
fn calls_of_a_macro_are_told_apart_by_their_places_and_their_tokens() {
    macro_rules! constant {
        ($value:literal) => {{
            const N: u32 = $value;
            results(closure!(|_| N))[0]
        }};
    }
    macro_rules! each {
        ($($value:expr),*) => { [$(results(closure!(|_| $value as u32))[0]),*] };
    }
    assert_eq!(constant!(1), 1);
    assert_eq!(constant!(2), 2);
    assert_eq!(each!("a".len(), "abc".len(), { (1 + 2) * 3 }, { 1 + (2 * 3) }), [1, 3, 9, 7]);
}

#[test]
fn only_the_type_parameters_that_a_closure_uses_make_more_kernels() {
    fn unused(gain: impl Fn() -> u32) -> Vec<u32> {
        let gain = gain();
        results(closure!(|x| {
            assert_ne!(x, 9);
            [x].map(|x| x * gain)[0]
        }))
    }
    #[expect(clippy::extra_unused_type_parameters)]
    fn used<T, U>() -> u32 {
        results(closure!(|_| [()].map(|()| size_of::<U>() as u32)[0]))[0]
    }
    assert_eq!([unused(|| 2), unused(|| 3)], [[0, 2, 4], [0, 3, 6]]);
    assert_eq!(
        [used::<u8, u16>(), used::<u8, u64>(), used::<std::sync::atomic::AtomicU32, u64>()],
        [2, 8, 8]
    );
}

#[test]
fn a_cfg_in_the_body_does_not_move_the_captures() {
    let (a, b) = (100, 1);
    let found = results(closure!(|x| {
        #[cfg(target_os = "cuda")]
        let _first = b;
        a * x + b
    }));
    assert_eq!(found, [1, 101, 201]);
}

#[test]
fn a_closure_passes_through_generic_host_code_into_another() {
    let (mut values, gain): (CudaSlice<i64>, _) = (own_stream().clone_htod(&[1, -2]).unwrap(), 3);
    generic::apply_twice(&mut values, closure!(|x| x * gain + 1)).unwrap();
    assert_eq!(download(&values), [13, -14]);
}

#[test]
fn a_closure_is_a_kernel() {
    let (stream, step) = (own_stream(), 3);
    let (mut rows, mut counts) =
        (stream.alloc_zeros::<usize>(4).unwrap(), stream.alloc_zeros::<u8>(2).unwrap());
    let call = as_kernel!(
        |rows: ArrayChunks<usize, 2>, counts: Elements<u8>, count: u8| {
            rows.into_iter().for_each(|(i, row)| *row = [i, i + step]);
            counts.into_iter().for_each(|(_, out)| *out = count);
        },
        &mut rows,
        &mut counts,
        9
    );
    call.run(&stream, 2).unwrap();
    assert_eq!((download(&rows), download(&counts)), (vec![0, 3, 1, 4], vec![9, 9]));
}

#[test]
fn a_panic_and_the_module_name_a_closure_by_its_place() {
    let stream = own_stream();
    let (x, mut y) = (stream.clone_htod(&[1u16]).unwrap(), stream.alloc_zeros::<u16>(2).unwrap());
    let (call, line) = (for_each(&mut y, closure!(|i, y| *y = x[i])), line!());
    let Err(Error::Panic(panic)) = call.run(&stream, 2) else { panic!("it has not panicked") };
    assert_eq!((panic.line, &*panic.message), (line, "index out of bounds: the len is 1 but the index is 1"));
    assert_eq!(panic.kernel, format!("for_each<u16, closure at tests/closures.rs:{line}>"));
    let symbol = format!("for_each_u16_closure_at_tests_closures_rs_{line}$");
    assert!(PTX_MODULE.manifest().unwrap().kernels.iter().any(|kernel| kernel.name.starts_with(&symbol)));
}
