//! Launches that are captured once and replayed.

use std::sync::Arc;

use kernels::arguments::saxpy;
use kernels::failures::{Invalid, halve};
use ptx_device::{Buffers, Transfer};
use ptx_host::cudarc::driver::CudaSlice;
use ptx_host::{Error, Graph};
use ptx_tests::{assert_mentions, download, upload};

use crate::failures::panic_of;
use crate::own_stream;

#[test]
fn a_graph_replays_a_chain_on_the_buffers_that_it_owns() {
    let stream = own_stream();
    let buffers = (upload(&[1.0; 300]), [upload(&[0.0; 300]), upload(&[0.0; 300])]);
    let mut graph = Graph::capture(&stream, buffers, |graph, (x, [y, z])| {
        graph.launch(saxpy(2.0, x, y), 300)?;
        graph.launch(saxpy(9.0, x, y), 0)?;
        graph.launch(saxpy(10.0, &y.slice(..100), &mut z.slice_mut(200..)), 100)
    })
    .unwrap();
    assert_eq!(download(&graph.buffers().1[0]), [0.0; 300], "a capture runs nothing");

    graph.run().unwrap();
    stream.memcpy_htod(&[5.0; 300], &mut graph.buffers_mut().0).unwrap();
    drop(graph.launch().unwrap());
    let (_, [y, z]) = graph.into_buffers();
    assert_eq!(download(&y), [12.0; 300]);
    assert_eq!(download(&z)[199..201], [0.0, 140.0]);
}

#[test]
fn a_graph_refuses_a_buffer_that_could_be_freed() {
    let (stream, foreign) = (own_stream(), upload(&[1.0]));
    let error = Graph::capture(&stream, upload(&[0.0]), |graph, y| graph.launch(saxpy(2.0, &foreign, y), 1))
        .unwrap_err();
    assert_mentions(&error.to_string(), &["argument `x`", "does not own"]);

    let mut graph =
        Graph::capture(&stream, (foreign, upload(&[0.0])), |graph, (x, y)| graph.launch(saxpy(2.0, x, y), 1))
            .unwrap();
    graph.buffers_mut().0 = upload(&[2.0]);
    assert!(matches!(graph.run(), Err(Error::BufferReplaced)));
}

/// The driver may give a freed address to a buffer of another type.
#[test]
fn a_graph_refuses_its_memory_in_another_place() {
    let buffers = (Some(upload(&[0u8])), None::<CudaSlice<u8>>);
    let mut graph =
        Graph::capture(&own_stream(), buffers, |graph, (bytes, _)| graph.fill(bytes.as_mut().unwrap(), 200))
            .unwrap();
    let (first, second) = graph.buffers_mut();
    std::mem::swap(first, second);
    assert!(matches!(graph.run(), Err(Error::BufferReplaced)));
}

#[test]
fn each_replay_reports_its_own_failure() {
    let stream = own_stream();
    let mut graph = Graph::capture(&stream, (upload(&[f64::NAN]), upload(&[0.0])), |graph, (x, y)| {
        graph.launch(halve(x, y), 1)
    })
    .unwrap();
    for _ in 0..2 {
        let Err(Error::Returned(returned)) = graph.run() else { panic!("the failure was lost") };
        assert_eq!(returned.value(), Some(&Invalid::NotANumber));
    }
    stream.memcpy_htod(&[3.0], &mut graph.buffers_mut().0).unwrap();
    graph.run().unwrap();
    assert_eq!(download(&graph.buffers().1), [1.5]);

    let short = (upload(&[1.0]), upload(&[0.0; 2]));
    let mut graph =
        Graph::capture(&stream, short, |graph, (x, y)| graph.launch(saxpy(1.0, x, y), 2)).unwrap();
    assert_eq!(panic_of(graph.run()).kernel, "saxpy");
}

#[test]
fn an_empty_graph_does_nothing() {
    Graph::capture(&own_stream(), (), |_, ()| Ok(())).unwrap().run().unwrap();
}

#[test]
fn a_replay_that_is_held_keeps_its_failure() {
    let (stream, short) = (own_stream(), (upload(&[1.0]), upload(&[0.0; 2])));
    let mut graph =
        Graph::capture(&stream, short, |graph, (x, y)| graph.launch(saxpy(1.0, x, y), 2)).unwrap();
    let replay = graph.launch().unwrap();
    saxpy(1.0, &upload(&[1.0]), &mut upload(&[0.0])).run(&stream, 1).unwrap();
    assert_eq!(panic_of(replay.wait()).thread, [1, 0, 0]);

    drop(graph.launch().unwrap());
    drop(graph);
    assert_eq!(panic_of(ptx_host::synchronize(&stream)).thread, [1, 0, 0]);
}

#[test]
fn cudarcs_capture_is_refused() {
    use ptx_host::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
    ptx_tests::in_own_process(|| {
        let (stream, x, mut y) = (own_stream(), upload(&[1.0]), upload(&[0.0]));
        saxpy(1.0, &x, &mut y).run(&stream, 1).unwrap();
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED).unwrap();
        assert!(matches!(saxpy(1.0, &x, &mut y).launch(&stream, 1), Err(Error::Capturing { .. })));
        stream.end_capture(CUgraphInstantiate_flags(0)).unwrap();
    });
}

#[derive(Buffers)]
struct Model<W> {
    weights: W,
    output: CudaSlice<f32>,
    #[buffers(skip)]
    gain: f32,
}

#[test]
fn graphs_share_buffers_that_they_only_read() {
    let (weights, output) = (Arc::new(upload(&[2.0])), || upload(&[0.0]));
    let shared = Model { weights: Arc::clone(&weights), output: output(), gain: 3.0 };
    let mut first = Graph::capture(&own_stream(), shared, |graph, it| {
        graph.launch(saxpy(it.gain, &*it.weights, &mut it.output), ..)
    })
    .unwrap();
    let lent = Model { weights: &*weights, output: output(), gain: 4.0 };
    let mut second = Graph::capture(&own_stream(), lent, |graph, it| {
        graph.launch(saxpy(it.gain, it.weights, &mut it.output), ..)
    })
    .unwrap();
    let replays = [first.launch().unwrap(), second.launch().unwrap()];
    replays.into_iter().for_each(|replay| replay.wait().unwrap());
    assert_eq!([download(&first.buffers().output), download(&second.buffers().output)], [[6.0], [8.0]]);

    let alone = Graph::capture(&own_stream(), Arc::new(output()), |graph, it| {
        graph.fill(Arc::get_mut(it).unwrap(), 1.0)
    });
    assert_mentions(&alone.unwrap_err().to_string(), &["may only read"]);
}

#[test]
fn a_graph_fills_and_copies() {
    let stream = own_stream();
    let buffers = (
        upload(&[0u8; 7]),
        upload(&[0.0f64; 3]),
        stream.zeros::<(u16, u32, u8)>(2).unwrap(),
        upload(&[0.0; 2]),
    );
    let mut graph = Graph::capture(&stream, buffers, |graph, (bytes, reals, tuples, copy)| {
        graph.fill(&mut bytes.slice_mut(1..6), 9)?;
        graph.fill(&mut bytes.slice_mut(3..3), 1)?;
        graph.fill(reals, 0.1)?;
        graph.fill(tuples, (1, 2, 3))?;
        assert_mentions(&graph.copy(reals, copy).unwrap_err().to_string(), &["3 elements, and the other 2"]);
        assert_mentions(&graph.fill(&mut upload(&[0]), 1).unwrap_err().to_string(), &["does not own"]);
        graph.copy(&reals.slice(1..), copy)
    })
    .unwrap();
    graph.run().unwrap();
    let (bytes, _, tuples, copy) = graph.into_buffers();
    assert_eq!((download(&bytes), download(&copy)), (vec![0, 9, 9, 9, 9, 9, 0], vec![0.1; 2]));
    assert_eq!(stream.download(&tuples).unwrap(), [(1, 2, 3); 2]);
}

#[test]
fn an_update_changes_later_replays_alone() {
    let buffers = (upload(&[1.0]), upload(&[0.0]));
    let mut graph = Graph::capture(&own_stream(), buffers, |_, _| Ok(())).unwrap();
    for (gain, launches) in [(1.0, 1), (10.0, 1), (100.0, 2)] {
        graph
            .update(|graph, (x, y)| (0..launches).try_for_each(|_| graph.launch(saxpy(gain, x, y), ..)))
            .unwrap();
        graph.launch().unwrap();
    }
    graph.update(|graph, (_, y)| graph.launch(saxpy(5.0, &upload(&[1.0]), y), ..)).unwrap_err();
    graph.run().unwrap();
    assert_eq!(download(&graph.buffers().1), [411.0]);
}

#[test]
fn a_graph_holds_the_calls_of_a_library() {
    ptx_tests::in_own_process(|| {
        let (stream, buffers) = (own_stream(), (upload(&[1.0]), upload(&[0.0])));
        let mut graph = Graph::capture(&stream, buffers, |graph, (x, y)| {
            graph.launch(saxpy(2.0, x, y), ..)?;
            // SAFETY: the copy is between the graph's own buffers, and these serve only it.
            unsafe {
                let (from, mut to) = (graph.untracked(y)?, graph.untracked(x)?);
                assert!(
                    graph.record(ptx_tests::device().context().default_stream().as_ref(), || ()).is_err()
                );
                Ok(graph.record(&stream, || stream.memcpy_dtod(&from, &mut to))??)
            }
        })
        .unwrap();
        (0..3).for_each(|_| graph.run().unwrap());
        assert_eq!(download(&graph.buffers().0), [18.0]);
    });
}
