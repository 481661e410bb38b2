//! Jobs in graphs, and scratch memory that is used again.

use ptx_algorithms::prelude::*;
use ptx_algorithms::{Queue, Scratch};
use ptx_device::Transfer;
use ptx_host::cudarc::driver::CudaSlice;
use ptx_host::{Capture, Error, Graph};

use crate::{host, start};

/// The numbers, their running totals, those above a limit, and how many those are.
type Buffers = (CudaSlice<u32>, CudaSlice<u32>, CudaSlice<u32>, CudaSlice<usize>);

fn sort<'a, 'g: 'a>(on: impl Into<Queue<'a, 'g>>, x: &mut CudaSlice<u32>) -> Result<(), Error> {
    x.par_sort().launch(on)
}

fn record(graph: &mut Capture, (x, totals, kept, count): &mut Buffers, limit: u32) -> Result<(), Error> {
    x.par_iter().filter(closure!(|x| *x > limit)).launch(&mut *graph, kept, count)?;
    sort(&mut *graph, x)?;
    x.par_iter().scan(0, closure!(|a, b| a + b)).launch(graph, totals)
}

#[test]
fn a_graph_replays_jobs_on_new_data_and_is_updated() {
    let (stream, mut rng) = start();
    let zeros = || stream.zeros(5000).unwrap();
    let buffers = (zeros(), zeros(), zeros(), stream.zeros(1).unwrap());
    let mut graph = Graph::capture(&stream, buffers, |graph, buffers| record(graph, buffers, 10)).unwrap();
    for (replay, limit) in [10, 10, 900, 500].into_iter().enumerate() {
        let mut values = Vec::from_iter((0..5000).map(|_| rng.u32(..1000)));
        stream.upload_to(&values, &mut graph.buffers_mut().0).unwrap();
        if replay >= 2 {
            graph.update(|graph, buffers| record(graph, buffers, limit)).unwrap();
        }
        graph.run().unwrap();
        let (x, totals, kept, count) = graph.buffers();
        assert_eq!(
            host(kept)[..host(count)[0]],
            Vec::from_iter(values.iter().copied().filter(|&x| x > limit))
        );
        values.sort();
        assert_eq!((host(totals)[4999], host(x)), (values.iter().sum(), values));
    }
}

#[test]
fn scratch_memory_only_grows_when_it_must() {
    let (stream, mut rng) = start();
    let mut scratch = Scratch::new(&stream);
    let sizes = [100, 9000, 3000, 9000].map(|length| {
        let mut values = Vec::from_iter((0..length).map(|_| rng.u32(..)));
        let mut x = stream.upload(&values).unwrap();
        sort(&mut scratch, &mut x).unwrap();
        values.sort();
        assert_eq!(host(&x), values);
        scratch.bytes()
    });
    assert!(
        0 < sizes[0] && sizes[0] < sizes[1] && sizes[1..] == [sizes[1]; 3] && sizes[1] < 2 * 4 * 9000,
        "{sizes:?}"
    );
}

#[test]
fn a_result_stays_on_the_device_for_the_next_job() {
    let (stream, _) = start();
    let (mut x, mut sum) = (stream.upload(&[1.0f32, 3.0]).unwrap(), stream.zeros(1).unwrap());
    x.par_iter().sum().launch(&stream, &mut sum).unwrap();
    x.par_iter_mut().for_each(closure!(|x| *x /= sum[0])).run(&stream).unwrap();
    assert_eq!(host(&x), [0.25, 0.75]);
}
