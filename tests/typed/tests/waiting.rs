//! What waits for what. These tests watch the driver's calls, or hold a stream back; none is timed.

use std::ffi::c_void;
use std::pin::pin;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake};
use std::thread;
use std::time::Duration;

use kernels::PTX_MODULE;
use kernels::arguments::{saxpy, slow_copy};
use kernels::failures::{Invalid, fail_on_device, halve};
use kernels::limits::recurse;
use ptx_host::cudarc::driver::sys::{self, CUgraphInstantiate_flags, CUresult, CUstreamCaptureMode};
use ptx_host::cudarc::driver::{CudaSlice, CudaStream, DriverError};
use ptx_host::{Graph, Launch};
use ptx_tests::{device, download, in_own_process, needs_simulator, stream, upload};

use crate::mock::{SPY, with_driver};
use crate::own_stream;
use crate::streams::block_on;

/// Holds a stream back until it is opened.
struct Gate(Sender<()>);

impl Gate {
    fn on(stream: &CudaStream) -> Self {
        unsafe extern "C" fn hold(receiver: *mut c_void) {
            // The limit only turns a deadlock into a failure of `open`.
            // SAFETY: `on` passed this box, and the driver calls once.
            _ = unsafe { Box::from_raw(receiver.cast::<Receiver<()>>()) }
                .recv_timeout(Duration::from_secs(60));
        }
        let (sender, receiver) = mpsc::channel::<()>();
        stream.context().bind_to_thread().unwrap();
        // SAFETY: the stream is alive, and `hold` takes the box over.
        unsafe {
            sys::cuLaunchHostFunc(stream.cu_stream(), Some(hold), Box::into_raw(Box::new(receiver)).cast())
        }
        .result()
        .unwrap();
        Self(sender)
    }

    #[track_caller]
    fn open(self) {
        self.0.send(()).expect("something has waited for the stream that was held back");
    }
}

/// A GPU may run independent streams through one of its few hardware queues.
fn needs_independent_streams() {
    needs_simulator("streams that never hold each other up");
}

fn is_busy(stream: &CudaStream) -> bool {
    // SAFETY: the stream is alive.
    unsafe { sys::cuStreamQuery(stream.cu_stream()) == CUresult::CUDA_ERROR_NOT_READY }
}

#[test]
fn once_the_module_is_loaded_no_launch_makes_a_call_that_may_wait() {
    let stderr = with_driver(SPY, &[], || {
        let (stream, x, mut y) = (own_stream(), upload(&[1.0]), upload(&[0.0]));
        let (values, mut words, negative, mut half) =
            (upload(&[1, 2, 3]), upload(&[0]), upload(&[-1.0]), upload(&[0.0]));
        let (per_thread, owned) = (device().context().per_thread_stream(), upload(&[0]));
        // It loads the module, and leaves a failure to clear.
        halve(&negative, &mut half).run(&stream, 1).unwrap().unwrap_err();

        eprintln!("<launches>");
        let held: Vec<Launch> =
            (0..100).map(|_| saxpy(1.0, &x, &mut y).launch(&stream, 1).unwrap()).collect();
        drop(saxpy(1.0, &x, &mut y).launch(&per_thread, 1).unwrap());
        drop(recurse(3, &mut words).launch(&stream, 1).unwrap());
        let fails = fail_on_device(0, &values, 7, &mut words).launch(&stream, 1).unwrap();
        let mut graph =
            Graph::capture(&stream, owned, |graph, words| graph.launch(recurse(4, words), 1)).unwrap();
        drop(graph.launch().unwrap());
        eprintln!("</launches>");

        fails.wait().unwrap_err();
        held.into_iter().for_each(|launch| launch.wait().unwrap());
        assert_eq!((download(&y), download(graph.buffers())), (vec![101.0], vec![10]));
    });
    let (loading, rest) = stderr.split_once("<launches>").unwrap();
    let launches = rest.split_once("</launches>").unwrap().0;
    assert!(
        loading.contains("may wait: cuCtxSetLimit") && launches.contains("a pointer to each"),
        "{stderr}"
    );
    assert!(!launches.contains("may wait"), "{launches}");
}

#[test]
fn launches_go_on_while_the_device_is_busy_and_another_thread_waits_for_it() {
    needs_independent_streams();
    in_own_process(|| {
        let (held, free, x, mut y) = (own_stream(), own_stream(), upload(&[1.0]), upload(&[0.0]));
        PTX_MODULE.load(device().context()).unwrap();
        let gates = [Gate::on(&held), Gate::on(stream())];
        thread::scope(|scope| {
            scope.spawn(|| device().set_stack_size(64 << 10).unwrap());
            // More than one batch of records.
            let launches: Vec<_> =
                (0..300).map(|_| saxpy(1.0, &x, &mut y).launch(&free, 1).unwrap()).collect();
            launches.into_iter().for_each(|launch| launch.wait().unwrap());
            gates.into_iter().for_each(Gate::open);
        });
        assert_eq!(download(&y), [300.0]);
    });
}

/// `slow_read` copies one buffer to another on a stream that is held back, while a second stream reads it too.
fn assert_only_a_write_waits(slow_read: impl FnOnce(&Arc<CudaStream>, &CudaSlice<f32>, &mut CudaSlice<f32>)) {
    let [slow, quick, writer] = [(); 3].map(|()| own_stream());
    let [mut shared, mut copy, mut ping, mut pong] = [2.0, 0.0, 0.0, 0.0].map(|value| upload(&[value]));
    saxpy(1.0, &shared, &mut ping).run(&quick, 1).unwrap();

    let gate = Gate::on(&slow);
    slow_read(&slow, &shared, &mut copy);
    for _ in 0..3 {
        drop(saxpy(1.0, &shared, &mut ping).launch(&quick, 1).unwrap());
        drop(saxpy(1.0, &ping, &mut pong).launch(&quick, 1).unwrap());
    }
    ptx_host::synchronize(&quick).unwrap();
    assert_eq!(quick.clone_dtoh(&pong).unwrap(), [4.0 + 6.0 + 8.0]);

    writer.memset_zeros(&mut shared).unwrap();
    assert!(is_busy(&writer));
    gate.open();
    assert_eq!([download(&copy), download(&shared)], [[2.0], [0.0]]);
}

#[test]
fn streams_that_only_read_a_buffer_do_not_wait_for_each_other() {
    needs_independent_streams();
    in_own_process(|| {
        assert_only_a_write_waits(|stream, from, to| drop(slow_copy(0, from, to).launch(stream, 1).unwrap()));
        assert_only_a_write_waits(|stream, from, to| stream.memcpy_dtod(from, to).unwrap());
    });
}

#[test]
fn a_waker_may_call_the_driver() {
    struct Calling(Mutex<Sender<Result<(), DriverError>>>);
    impl Wake for Calling {
        fn wake(self: Arc<Self>) {
            self.0.lock().unwrap().send(device().context().mem_get_info().map(drop)).unwrap();
        }
    }
    in_own_process(|| {
        let (stream, x, mut y, (sender, woken)) =
            (own_stream(), upload(&[1.0]), upload(&[0.0]), mpsc::channel());
        saxpy(1.0, &x, &mut y).run(&stream, 1).unwrap();
        let (gate, waker) = (Gate::on(&stream), Arc::new(Calling(Mutex::new(sender))).into());
        let waiting = pin!(saxpy(1.0, &x, &mut y).launch(&stream, 1).unwrap().into_future());
        assert!(waiting.poll(&mut Context::from_waker(&waker)).is_pending());
        gate.open();
        woken.recv().unwrap().unwrap();
    });
}

#[test]
fn launches_and_waits_leave_another_streams_capture_intact() {
    in_own_process(|| {
        let (captured, other, negative) = (own_stream(), own_stream(), upload(&[-1.0]));
        let (x, mut y, mut halves) = (upload(&[1.0]), upload(&[0.0]), [upload(&[0.0]), upload(&[0.0])]);
        drop(saxpy(1.0, &x, &mut y).launch(&captured, 1).unwrap());
        let on_own_thread = |half: &mut CudaSlice<f64>| {
            halve(&negative, half).launch(&device().context().per_thread_stream(), 1).unwrap()
        };
        let [waited, awaited] =
            thread::scope(|scope| scope.spawn(|| halves.each_mut().map(on_own_thread)).join().unwrap());

        captured.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        let failure = Err(Invalid::Negative { index: 0, value: -1.0 });
        assert_eq!([waited.wait().unwrap(), block_on(awaited).unwrap()], [failure; 2]);
        // Enough to look for records that can be used again.
        let launches: Vec<_> = (0..150).map(|_| saxpy(1.0, &x, &mut y).launch(&other, 1).unwrap()).collect();
        launches.into_iter().for_each(|launch| launch.wait().unwrap());
        captured.end_capture(CUgraphInstantiate_flags(0)).unwrap();
        assert_eq!(download(&y), [151.0]);
    });
}

#[test]
fn a_graph_on_the_per_thread_stream_moves_between_threads() {
    let (stream, buffers) = (own_stream().context().per_thread_stream(), (upload(&[1.0]), upload(&[0.0])));
    let mut graph =
        Graph::capture(&stream, buffers, |graph, (x, y)| graph.launch(saxpy(1.0, x, y), 1)).unwrap();
    drop(graph.launch().unwrap());
    thread::scope(|scope| drop(scope.spawn(|| graph.run().unwrap())));
    graph.run().unwrap();
    assert_eq!(download(&graph.buffers().1), [3.0]);
}
