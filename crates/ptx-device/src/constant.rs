//! Constant memory, which the host sets and every thread reads.

use core::cell::UnsafeCell;
use core::ops::Deref;

use crate::DeviceCopy;

/// Declares statics in constant memory, each a [`Constant`].
///
/// A module has 64 KiB of it. It is fastest when all lanes of a warp read the same address. For a table
/// that never changes, or that each lane indexes in its own way, an ordinary `static` or `const` is as good.
///
/// ```no_run
/// use ptx_device::prelude::*;
/// # static PTX_MODULE: ptx_host::Embedded = ptx_host::Embedded::new(b"", "");
///
/// constant! {
///     static WEIGHTS: [f32; 3] = [0.0, 1.0, 0.0];
/// }
///
/// #[kernel]
/// pub fn filter(signal: &[f32], filtered: Elements<f32>) {
///     for (i, value) in filtered {
///         *value = WEIGHTS.iter().zip(&signal[i..]).map(|(weight, x)| weight * x).sum();
///     }
/// }
///
/// fn main() -> Result<(), ptx_host::Error> {
///     let stream = ptx_host::Device::open(0)?.stream();
///     WEIGHTS.set(&PTX_MODULE, stream.context(), &[0.25, 0.5, 0.25])?;
///     filter(&stream.clone_htod(&[1.0; 64])?, &mut stream.alloc_zeros(64)?).run(&stream, 64)
/// }
/// ```
///
/// The names must be ASCII, and differ within a module.
#[doc(alias = "__constant__")]
#[macro_export]
macro_rules! constant {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $ty:ty = $value:expr;)*) => {$(
        $(#[$attribute])*
        #[cfg_attr(target_os = "cuda", unsafe(link_section = ".const"))]
        #[cfg_attr(target_os = "cuda", unsafe(export_name = concat!("constant$", stringify!($name))))]
        $visibility static $name: $crate::Constant<$ty> =
            $crate::Constant::new(concat!("constant$", stringify!($name)), $value);
    )*};
}

/// A static that [`constant!`] has declared. In a kernel it dereferences to its value.
///
/// On the host that panics, since each device has a value of its own.
#[repr(C)]
pub struct Constant<T: DeviceCopy> {
    /// The fingerprint of `T`, which the host compares with its own before it writes the value.
    layout: u64,
    /// The cell keeps the compiler from constant-folding the initial value.
    value: UnsafeCell<T>,
    #[cfg(not(target_os = "cuda"))]
    symbol: &'static str,
}

// SAFETY: only the host writes the value, and only on a device that runs no kernel.
unsafe impl<T: DeviceCopy> Sync for Constant<T> {}

impl<T: DeviceCopy> Constant<T> {
    #[doc(hidden)]
    pub const fn new(symbol: &'static str, value: T) -> Self {
        assert!(symbol.is_ascii(), "the name of a static in constant memory must be ASCII");
        Self {
            layout: T::FINGERPRINT,
            value: UnsafeCell::new(value),
            #[cfg(not(target_os = "cuda"))]
            symbol,
        }
    }

    /// Gives the static a new value, for the later launches of `module`'s kernels in `context`.
    ///
    /// Each module has a copy. A generic kernel that lists no instances is in the program's module.
    ///
    /// It waits for the earlier launches of `#[kernel]`s, so none sees the value change. It fails after the
    /// launch of one that reaches both this static and another in which it could keep a reference, such as a
    /// `OnceLock<&T>`.
    #[doc(alias = "cudaMemcpyToSymbol")]
    #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
    pub fn set(
        &self,
        module: &ptx_host::Embedded,
        context: &std::sync::Arc<ptx_host::cudarc::driver::CudaContext>,
        value: &T,
    ) -> Result<(), ptx_host::Error> {
        let offset = core::mem::offset_of!(Self, value);
        let symbol = crate::builtins::on_device!([] "", else self.symbol);
        // SAFETY: a `constant$` symbol is a `Constant`, and the same fingerprint makes it one of `T`.
        unsafe { ptx_host::__private::set_constant(module, context, symbol, self.layout, offset, value) }
    }
}

impl<T: DeviceCopy> Deref for Constant<T> {
    type Target = T;

    #[inline(always)]
    #[track_caller]
    fn deref(&self) -> &T {
        // SAFETY: the value does not change while a kernel runs.
        crate::builtins::on_device!([] unsafe { &*self.value.get() })
    }
}
