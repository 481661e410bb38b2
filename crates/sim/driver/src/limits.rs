//! The limits of `cuCtxSetLimit`, and the device memory that they reserve.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use ptx_sim_engine::{AddressSpace, Arch, Limits};

use crate::context::{Context, Settings};
use crate::driver::{driver, lock};
use crate::status::{Error, Result, ensure};

// The members of `CUlimit`.
const STACK_SIZE: u32 = 0;
const PRINTF_FIFO_SIZE: u32 = 1;
const MALLOC_HEAP_SIZE: u32 = 2;

/// The bytes that the limits of all contexts take, beyond what the defaults would.
static RESERVED: AtomicU64 = AtomicU64::new(0);

/// What a kernel asks of the context that it is launched in.
#[derive(Clone, Copy, Default)]
pub(crate) struct KernelRequirements {
    pub stack_bytes: u64,
    pub uses_heap: bool,
    pub uses_printf: bool,
}

/// The device's memory that is neither allocated nor taken by a limit.
pub(crate) fn free_bytes() -> Result<u64> {
    Ok(AddressSpace::CAPACITY.saturating_sub(driver()?.memory.used() + RESERVED.load(SeqCst)))
}

/// The field for a `CUlimit`.
fn field(limits: &mut Limits, which: u32) -> Result<&mut u64> {
    match which {
        STACK_SIZE => Ok(&mut limits.stack_bytes),
        PRINTF_FIFO_SIZE => Ok(&mut limits.printf_bytes),
        MALLOC_HEAP_SIZE => Ok(&mut limits.heap_bytes),
        3..=9 => Err(Error::UNSUPPORTED_LIMIT),
        _ => Err(Error::INVALID_VALUE),
    }
}

/// There is a stack for every thread that the device can hold, however few a launch has.
fn cost(limits: Limits) -> Result<u64> {
    let threads = u64::from(driver()?.config.arch().threads_per_multiprocessor() * Arch::MULTIPROCESSORS);
    let bytes = |limits: Limits| limits.stack_bytes * threads + limits.printf_bytes + limits.heap_bytes;
    Ok(bytes(limits).saturating_sub(bytes(Limits::default())))
}

impl Settings {
    fn change_limits(&mut self, limits: Limits) -> Result {
        let (old, new) = (cost(self.limits)?, cost(limits)?);
        ensure(new <= old + free_bytes()?, Error::OUT_OF_MEMORY)?;
        RESERVED.fetch_add(new.wrapping_sub(old), SeqCst);
        self.limits = limits;
        Ok(())
    }

    fn set_limit(&mut self, which: u32, value: u64) -> Result {
        let mut limits = self.limits;
        *field(&mut limits, which)? = value.min(2 * AddressSpace::CAPACITY).next_multiple_of(16);
        let too_late = |limit: &str, function: &str| {
            Err(Error::INVALID_VALUE
                .because(format!("{limit} cannot be set after the launch of a kernel that uses {function}")))
        };
        match which {
            STACK_SIZE if value > Arch::STACK_BYTES.into() => Err(Error::INVALID_VALUE),
            PRINTF_FIFO_SIZE if self.is_printf_used => too_late("CU_LIMIT_PRINTF_FIFO_SIZE", "printf"),
            MALLOC_HEAP_SIZE if self.is_heap_used => too_late("CU_LIMIT_MALLOC_HEAP_SIZE", "malloc or free"),
            _ => self.change_limits(limits),
        }
    }
}

impl Context {
    pub(crate) fn limit(&self, which: u32) -> Result<u64> {
        field(&mut lock(&self.settings).limits, which).copied()
    }

    /// A change of the stack size waits for the device, since the stacks of running kernels cannot move.
    pub(crate) fn set_limit(&self, which: u32, value: u64) -> Result {
        self.refuse_during_capture()?;
        if which == STACK_SIZE && self.limit(which)? != value {
            self.wait_until_idle();
        }
        lock(&self.settings).set_limit(which, value)
    }

    /// Returns the limits for a launch. The stack limit grows to what the kernel needs, and stays there.
    pub(crate) fn prepare_launch(
        &self,
        KernelRequirements { stack_bytes, uses_heap, uses_printf }: KernelRequirements,
    ) -> Result<Limits> {
        if stack_bytes > self.limit(STACK_SIZE)? {
            self.wait_until_idle();
        }
        let mut settings = lock(&self.settings);
        if stack_bytes > settings.limits.stack_bytes {
            settings.set_limit(STACK_SIZE, stack_bytes).map_err(|error| {
                error.because(format!(
                    "there is no room for {stack_bytes} bytes of stack in every resident thread"
                ))
            })?;
        }
        settings.is_heap_used |= uses_heap;
        settings.is_printf_used |= uses_printf;
        Ok(settings.limits)
    }

    pub(crate) fn reset_limits(&self) -> Result {
        let mut settings = lock(&self.settings);
        (settings.is_heap_used, settings.is_printf_used) = (false, false);
        settings.change_limits(Limits::default())
    }
}
