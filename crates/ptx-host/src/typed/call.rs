//! A kernel with its arguments, ready to launch.

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::{CudaStream, LaunchConfig};
use ptx_abi::specialized::{Derived, Trailer};

use super::buffers::Owned;
use super::entry::Loaded;
use super::queue::Queue;
use super::{Binder, Entry, Launch};
use crate::{Device, Error, Kernel, Shape, limits};

/// Takes a pointer to each argument, null for an empty one, and room for one more.
pub type Submit<'a> = &'a mut dyn FnMut(&mut [*mut c_void]) -> Result<(), Error>;

/// The arguments in a [`KernelCall`]. Only `#[kernel]` makes these.
pub trait Arguments {
    #[doc(hidden)]
    fn bind(self, binder: &Binder<'_>, submit: Submit<'_>) -> Result<(), Error>;
}

impl<F: FnOnce(&Binder<'_>, Submit<'_>) -> Result<(), Error>> Arguments for F {
    #[inline]
    fn bind(self, binder: &Binder<'_>, submit: Submit<'_>) -> Result<(), Error> {
        self(binder, submit)
    }
}

/// Makes the kernel's result from its first error, if there was one.
pub(super) type MakeResult<R> = fn(Option<Box<dyn Any>>) -> R;

/// What a `#[kernel]` function returns on the host. `R` is what it returns on the device.
///
/// The buffers are borrowed until the launch is queued. From then on cudarc orders every other use
/// of them after the launch, on any stream, and freeing them too.
#[must_use = "nothing runs until `run` or `launch` is called"]
pub struct KernelCall<A, R> {
    entry: &'static Entry,
    arguments: A,
    make_result: MakeResult<R>,
}

/// # Safety
///
/// `arguments` submits a valid value for each parameter of `entry`, with which the kernel is sound.
#[inline]
pub unsafe fn call<A, R>(entry: &'static Entry, make_result: MakeResult<R>, arguments: A) -> KernelCall<A, R>
where
    A: FnOnce(&Binder<'_>, Submit<'_>) -> Result<(), Error>,
{
    KernelCall { entry, arguments, make_result }
}

impl<A, R> limits::sealed::Sealed for KernelCall<A, R> {
    fn kernel_on(&self, device: &Device) -> Result<&Kernel, Error> {
        Ok(&self.entry.loaded_in(device.context())?.kernel)
    }
}

impl<A: Arguments, R> KernelCall<A, R> {
    /// Launches the kernel and waits for it.
    pub fn run(self, stream: &Arc<CudaStream>, shape: impl Into<Shape>) -> Result<R, Error> {
        self.launch(stream, shape)?.wait()
    }

    /// Queues the kernel on `stream`, and returns at once.
    ///
    /// The package's first launch in a context [loads its module](crate::Embedded::load), unless that has
    /// been done.
    #[inline]
    pub fn launch(self, stream: &Arc<CudaStream>, shape: impl Into<Shape>) -> Result<Launch<R>, Error> {
        let loaded = self.entry.loaded_in(stream.context())?;
        let runtime = loaded.runtime;
        let explain = |error| runtime.explain(error);
        stream.context().bind_to_thread().map_err(explain)?;
        if Queue::is_capturing(stream).map_err(explain)? {
            return Err(Error::Capturing { kernel: self.entry.name.to_owned() });
        }
        let mut launch = Launch::new(runtime, Queue::new(stream)?, self.make_result);
        self.bind(loaded, stream, shape.into(), None, |config, cooperative, pointers| {
            let mut trailer = Trailer { hidden: launch.begin(loaded.number)?, derived: Derived::default() };
            let (last, given) = pointers.split_last_mut().expect("there is room for the hidden argument");
            // SAFETY: `call` answers for the arguments.
            let target = unsafe { loaded.target(config, cooperative, given, &mut trailer.derived) };
            *last = (&raw mut trailer).cast();
            launch.submit(0, loaded.needs, || {
                // SAFETY: `call` answers for the arguments, and the hidden one is last.
                unsafe { loaded.enqueue(stream.cu_stream(), &target, cooperative, pointers) }
            })
        })?;
        Ok(launch)
    }

    pub(super) fn entry(&self) -> &'static Entry {
        self.entry
    }

    /// Unless the launch has no threads, calls `submit` with its shape, with whether it is cooperative, and with a
    /// pointer to each argument that is not empty and room for the hidden one.
    #[inline]
    pub(super) fn bind(
        self,
        loaded: &Loaded,
        stream: &CudaStream,
        shape: Shape,
        owned: Option<&Owned>,
        mut submit: impl FnMut(&LaunchConfig, bool, &mut [*mut c_void]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // SAFETY: the type of the arguments borrows the buffers, and so outlives this call.
        let mut binder = unsafe { Binder::new(self.entry, stream, owned) };
        binder.cover = shape.is_of_views().then(|| (&loaded.limits, Cell::new(None)));
        self.arguments.bind(&binder, &mut |pointers| {
            let mut count = 0;
            for index in 0..pointers.len() {
                pointers[count] = pointers[index];
                count += usize::from(!pointers[index].is_null());
            }
            if count + 1 != loaded.kernel.slots.len() {
                return Err(Error::StaleManifest { kernel: self.entry.name.to_owned() });
            }
            let shape = binder
                .cover
                .as_ref()
                .and_then(|(_, cover)| cover.get())
                .map_or(shape, |it| shape.covering(it, &loaded.limits));
            let shape = shape.with_shared_within(binder.shared_bytes.get(), &loaded.limits);
            let Some(config) = loaded.resolve(&shape)? else { return Ok(()) };
            submit(&config, shape.cooperative || binder.cooperative.get(), &mut pointers[..=count])
        })
    }
}
