//! The host's side of docs/guide.md.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use ptx_device::{closure, for_each};
use ptx_host::cudarc::driver::{CudaSlice, CudaStream};
use ptx_host::{Device, Error, Graph, Shape};

ptx_device::embed!();

fn main() -> Result<(), Error> {
    let stream = Device::open(0)?.stream();
    let x = stream.clone_htod(&[1.0, 2.0, 3.0])?;
    let mut y = stream.alloc_zeros::<f32>(3)?;

    demo::saxpy(2.0, &x, &mut y).run(&stream, 3)?;
    assert_eq!(stream.clone_dtoh(&y)?, [2.0, 4.0, 6.0]);

    let (gain, mut z) = (2.0, stream.alloc_zeros(3)?);
    demo::tabulate(&mut z, closure!(|i| gain * x[2 - i])).run(&stream, 3)?;
    for_each(&mut z, closure!(|i, z| *z += x[i])).run(&stream, 3)?;
    assert_eq!(stream.clone_dtoh(&z)?, [7.0, 6.0, 5.0]);

    arguments(&stream)?;
    combined(&stream, &x)?;
    failures(&stream, &x)?;
    demo::show(&x).run(&stream, 1)?;
    queues(&stream, x, y)
}

fn arguments(stream: &Arc<CudaStream>) -> Result<(), Error> {
    let circle = demo::Circle { centre: [50.0, 20.0], radius: 10.0 };
    let mut image = stream.alloc_zeros::<u8>(100 * 40)?;
    demo::draw(circle, (&mut image, [100, 40])).run(stream, [100, 40])?;

    let mut bins = stream.alloc_zeros::<u32>(2)?;
    let (mut reversed, mut marked) = (stream.alloc_zeros(4000)?, stream.alloc_zeros(4000)?);
    let mut count = stream.alloc_zeros(1)?;
    demo::sort_out(&image, &mut bins, &mut reversed, (&mut marked, &mut count)).run(stream, image.len())?;
    let mut pixels = stream.clone_dtoh(&image)?;
    assert!(stream.clone_dtoh(&marked)?[..317].iter().all(|&index| pixels[index] == 1));
    pixels.reverse();
    assert_eq!((stream.clone_dtoh(&reversed)?, stream.clone_dtoh(&count)?), (pixels, vec![317]));
    assert_eq!(stream.clone_dtoh(&bins)?, [3683, 317]);

    demo::tabulate(&mut bins, closure!(|_| 7)).run(stream, Shape::blocks(4, 128))?;
    assert_eq!(stream.clone_dtoh(&bins)?, [7, 7]);
    Ok(())
}

fn combined(stream: &Arc<CudaStream>, x: &CudaSlice<f32>) -> Result<(), Error> {
    let (mut positions, mut velocities) = (stream.clone_htod(&[1.0; 3])?, stream.alloc_zeros(3)?);
    let field = demo::FieldArgs { strength: 2.0, forces: x };
    demo::step(field, None, (&mut positions, &mut velocities)).run(stream, ..)?;
    assert_eq!(stream.clone_dtoh(&positions)?, [3.0, 5.0, 7.0]);
    Ok(())
}

fn failures(stream: &Arc<CudaStream>, x: &CudaSlice<f32>) -> Result<(), Error> {
    let mut longer = stream.alloc_zeros::<f32>(4)?;
    let error = demo::saxpy(2.0, x, &mut longer).run(stream, 4).unwrap_err();
    assert!(matches!(error, Error::Panic(_)));
    println!("{error}");

    let mut values = stream.clone_htod(&[4.0, 0.0])?;
    assert_eq!(demo::invert(&mut values).run(stream, 2)?, Err(demo::ZeroAt(1)));
    Ok(())
}

fn queues(stream: &Arc<CudaStream>, x: CudaSlice<f32>, mut y: CudaSlice<f32>) -> Result<(), Error> {
    let task = async {
        demo::saxpy(1.0, &x, &mut y).launch(stream, 3)?;
        demo::saxpy(1.0, &x, &mut y).launch(stream, 3)?.await
    };
    block_on(task)?;

    let mut graph = Graph::capture(stream, (x, y), |graph, (x, y)| {
        graph.launch(demo::saxpy(1.0, x, y), 3)?;
        graph.launch(demo::saxpy(0.5, x, y), 3)
    })?;
    for _ in 0..100 {
        graph.launch()?;
    }
    ptx_host::synchronize(stream)?;
    assert_eq!(stream.clone_dtoh(&graph.buffers().1)?, [154.0, 308.0, 462.0]);
    Ok(())
}

/// Stands in for an executor.
fn block_on<F: Future>(task: F) -> F::Output {
    let mut task = pin!(task);
    loop {
        match task.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => return output,
            Poll::Pending => std::thread::yield_now(),
        }
    }
}
