//! Safe code makes no invalid value, stray access or data race.

use std::sync::{Arc, Barrier};
use std::thread;

use kernels::PTX_MODULE;
use kernels::arguments::{saxpy, slow_copy};
use kernels::failures::gather;
use kernels::safety::*;
use kernels::views::mark;
use ptx_host::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};
use ptx_host::{Error, Shape};
use ptx_tests::{assert_mentions, device, download, in_own_process, stream, upload};

use crate::failures::panic_of;
use crate::own_stream;

/// Some elements of a buffer that is not borrowed for writing, and what to do when a launch binds them.
struct Alias<'a, T>(&'a CudaSlice<T>, std::ops::Range<usize>, &'a (dyn Fn() + Sync));

fn alias<T>(buffer: &CudaSlice<T>, range: std::ops::Range<usize>) -> Alias<'_, T> {
    Alias(buffer, range, &|| ())
}

impl<T> Alias<'_, T> {
    fn bind<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        (self.2)();
        let (address, usage) = self.0.device_ptr(stream);
        (address + (self.1.start * size_of::<T>()) as u64, usage)
    }
}

impl<T> DeviceSlice<T> for Alias<'_, T> {
    fn len(&self) -> usize {
        self.1.len()
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.0.stream()
    }
}

impl<T> DevicePtr<T> for Alias<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.bind(stream)
    }
}

impl<T> DevicePtrMut<T> for Alias<'_, T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.bind(stream)
    }
}

#[test]
fn arguments_overlap_only_where_that_is_sound() {
    let (stream, floats, counts) = (&own_stream(), upload(&[1.0; 4]), upload(&[1, 0]));
    let run = |x, y| saxpy(1.0, &alias(&floats, x), &mut alias(&floats, y)).run(stream, 2);
    for (x, y) in [(0..2, 0..2), (0..2, 1..3), (1..3, 0..2), (0..4, 1..2)] {
        assert_mentions(&run(x, y).unwrap_err().to_string(), &["`y`", "overlaps that of `x`"]);
    }
    for (x, y) in [(0..2, 2..4), (2..4, 0..2), (0..4, 1..1)] {
        run(x, y).unwrap();
    }
    assert_eq!(download(&floats), [3.0, 3.0, 2.0, 2.0]);

    let part = |start| alias(&counts, start..start + 1);
    counters(&part(0), &mut part(1), &mut part(1)).run(stream, Shape::blocks(1, 1)).unwrap();
    assert!(matches!(
        counters(&part(0), &mut part(1), &mut part(0)).run(stream, 1),
        Err(Error::Argument { .. })
    ));
    pointers(&part(0), &mut part(0), &mut part(0)).run(stream, 1).unwrap();
    assert_eq!(download(&counts), [1, 2]);
}

#[test]
fn a_read_waits_for_the_writes_of_both_halves() {
    let ([slow, quick], input, mut both) = ([own_stream(), own_stream()], upload(&[7.0]), upload(&[0.0; 2]));
    saxpy(0.0, &input, &mut upload(&[0.0])).run(&quick, 1).unwrap();
    let ((mut left, mut right), turn) = (both.split_at_mut(1), Barrier::new(2));
    thread::scope(|scope| {
        scope.spawn(|| {
            turn.wait();
            drop(slow_copy(2_000_000, &input, &mut left).launch(&slow, 1).unwrap());
            turn.wait();
        });
        // The other launch is queued after this one has bound its output, and before it is queued itself.
        let pause = || _ = (turn.wait(), turn.wait());
        drop(fill_from(&mut right, &Alias(&input, 0..1, &pause)).launch(&quick, 1).unwrap());
    });
    assert_eq!(download(&both), [7.0, 7.0]);
}

#[test]
fn a_failure_does_not_keep_a_dropped_stream_alive() {
    let stderr = in_own_process(|| {
        let (values, indices, mut output) = (upload(&[0]), upload(&[5]), upload(&[0]));
        let mut fail = |stream: &Arc<CudaStream>| {
            drop([(); 2].map(|()| gather(&values, &indices, &mut output).launch(stream, 1).unwrap()));
            stream.synchronize().unwrap();
            Arc::downgrade(stream)
        };
        let kept = [own_stream(), device().context().default_stream()];
        kept.iter().for_each(|stream| drop(fail(stream)));
        let dropped: Vec<_> = (0..300).map(|_| fail(&own_stream())).collect();
        assert!(dropped.iter().filter(|stream| stream.strong_count() > 0).count() <= 128);
        for stream in &kept {
            assert_eq!(panic_of(ptx_host::synchronize(stream)).kernel, "gather");
        }
        saxpy(1.0, &upload(&[1.0]), &mut upload(&[0.0])).run(&own_stream(), 1).unwrap();
    });
    assert_mentions(&stderr, &["a stream that has been dropped", "the index is 5"]);
}

/// The positions that a thread visits, by the rule in the documentation of `views`.
fn visits(first: [usize; 3], stride: [usize; 3], extent: [usize; 3]) -> Vec<[usize; 3]> {
    let along = move |axis: usize| (first[axis]..extent[axis]).step_by(stride[axis]);
    along(2).flat_map(|z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z]))).collect()
}

#[test]
fn zipped_views_pair_the_same_positions_or_panic() {
    let (stream, all) = (&own_stream(), |extent| visits([0; 3], [1; 3], extent));
    let extents = [[2, 2, 1], [3, 2, 1], [4, 1, 1], [5, 3, 1], [2, 3, 2], [3, 2, 2], [3, 3, 3], [0, 2, 1]];
    let (mut panics, mut unequal) = (0, 0);
    for (a, b) in extents.into_iter().flat_map(|a| extents.map(|b| (a, b))) {
        for block in [[1, 1, 1], [2, 1, 1], [2, 2, 1], [3, 1, 2], [5, 3, 3]] {
            let marks: Vec<u32> = all(a).into_iter().map(mark).collect();
            let (mut from, mut to) = (upload(&marks), upload(&vec![0; all(b).len()]));
            let (shape, is_flat) = (Shape::blocks(1, block), [a[2], b[2], block[2]] == [1; 3]);
            let outcome = if is_flat {
                copy2((&mut from, [a[0], a[1]]), (&mut to, [b[0], b[1]])).run(stream, shape)
            } else {
                copy3((&mut from, a), (&mut to, b)).run(stream, shape)
            };
            let pairs = all(block)
                .into_iter()
                .flat_map(|at| visits(at, block, a).into_iter().zip(visits(at, block, b)));
            let (same, other): (Vec<_>, Vec<_>) = pairs.partition(|(ours, theirs)| ours == theirs);
            if other.is_empty() {
                outcome.unwrap_or_else(|error| panic!("{a:?} and {b:?} in {block:?}: {error}"));
                let expected =
                    all(b).into_iter().map(|at| if same.contains(&(at, at)) { mark(at) } else { 0 });
                assert_eq!(download(&to), Vec::from_iter(expected));
                unequal += usize::from(a != b);
            } else {
                let panic = panic_of(outcome);
                assert!(
                    panic.file.ends_with("safety.rs") && panic.message.contains("zipped views"),
                    "{panic}"
                );
                panics += 1;
            }
        }
    }
    assert!(panics > 20 && unequal > 20, "{panics} and {unequal}");

    let mut output = upload(&[0; 4]);
    number((&mut output, [2, 2])).run(stream, Shape::blocks(1, 1)).unwrap();
    assert_eq!(download(&output), [1, 2, 3, 4]);
}

#[test]
fn a_panic_leaves_no_tag_on_another_variants_payload() {
    for way in 0..4 {
        let mut values = upload(&[[Value::Count(200)]]);
        panic_of(classify(way, &upload(&[true]), &mut values).run(&own_stream(), 1));
        // SAFETY: both variants fill both bytes.
        let bytes = stream().clone_dtoh(&unsafe { values.transmute::<u8>(2) }.unwrap()).unwrap();
        assert_eq!(bytes, [1, 0], "way {way}");
    }
}

#[test]
fn a_constant_cannot_change_under_a_kept_reference() {
    let (stream, context) = (&own_stream(), device().context());
    add_constants().run(stream, 1).unwrap();
    KEPT.set(&PTX_MODULE, context, &2).unwrap();
    keep().run(stream, 1).unwrap();
    let refusal = KEPT.set(&PTX_MODULE, context, &3).unwrap_err();
    assert_mentions(&refusal.to_string(), &["KEPT", "kept a reference"]);
    COUNTED.set(&PTX_MODULE, context, &3).unwrap();
}
