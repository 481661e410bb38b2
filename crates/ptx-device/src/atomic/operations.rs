//! Atomic operations by type: a builtin of the link on the device, and a CAS loop on the host.

use core::sync::atomic::Ordering;

use ptx_abi::builtins::{Operation, Scope};

// A constant parameter cannot be an enum.
pub const LOAD: u32 = Operation::Load as u32;
pub const STORE: u32 = Operation::Store as u32;
pub const COMPARE_EXCHANGE: u32 = Operation::CompareExchange as u32;
pub const SWAP: u32 = Operation::Swap as u32;
pub const ADD: u32 = Operation::Add as u32;
pub const AND: u32 = Operation::And as u32;
pub const OR: u32 = Operation::Or as u32;
pub const XOR: u32 = Operation::Xor as u32;
pub const MIN: u32 = Operation::Min as u32;
pub const MAX: u32 = Operation::Max as u32;

#[cfg(target_os = "cuda")]
const fn unsigned(operation: u32) -> u32 {
    match operation {
        MIN => Operation::UnsignedMin as u32,
        MAX => Operation::UnsignedMax as u32,
        other => other,
    }
}

pub trait ScopeNumber {
    const NUMBER: u32;
}

impl ScopeNumber for super::Block {
    const NUMBER: u32 = Scope::Block as u32;
}

impl ScopeNumber for super::Device {
    const NUMBER: u32 = Scope::Device as u32;
}

impl ScopeNumber for super::System {
    const NUMBER: u32 = Scope::System as u32;
}

pub trait Operate: Copy + Default {
    const IS_FLOAT: bool;

    /// Returns the old value.
    ///
    /// # Safety
    ///
    /// `at` is valid and aligned, and any access that races with this one is atomic with it.
    unsafe fn operate<const OPERATION: u32, S: ScopeNumber>(
        at: *mut Self,
        order: Ordering,
        a: Self,
        b: Self,
    ) -> Self;

    /// The new value after a read-modify-write `operation`, `ADD` to `MAX`, on `self`.
    fn after(self, operation: u32, operand: Self) -> Self;

    fn negated(self) -> Self;

    fn has_bits_of(self, other: Self) -> bool;
}

/// Calls `__ptx_atomic_TYPE`, which the link lowers. The operation, ordering and scope must be constants.
#[cfg(target_os = "cuda")]
macro_rules! link_builtin {
    ($ty:ident, $operation:expr, $order:expr, $at:expr, $a:expr, $b:expr) => {{
        unsafe extern "C" {
            #[link_name = concat!("__ptx_atomic_", stringify!($ty))]
            fn atomic(operation: u32, order: u32, scope: u32, at: *mut $ty, a: $ty, b: $ty) -> $ty;
        }
        use ptx_abi::builtins::Ordering::*;
        match $order {
            Ordering::Relaxed => {
                atomic(const { $operation }, const { Relaxed as u32 }, S::NUMBER, $at, $a, $b)
            }
            Ordering::Acquire => {
                atomic(const { $operation }, const { Acquire as u32 }, S::NUMBER, $at, $a, $b)
            }
            Ordering::Release => {
                atomic(const { $operation }, const { Release as u32 }, S::NUMBER, $at, $a, $b)
            }
            Ordering::AcqRel => atomic(const { $operation }, const { AcqRel as u32 }, S::NUMBER, $at, $a, $b),
            _ => atomic(const { $operation }, const { SeqCst as u32 }, S::NUMBER, $at, $a, $b),
        }
    }};
}

/// On the host every operation is a CAS loop on one of `core`'s atomics, with the strongest ordering.
#[cfg(not(target_os = "cuda"))]
macro_rules! on_host {
    ($atomic:ident, $at:expr, $a:expr, $b:expr) => {{
        let value = |bits| core::mem::transmute_copy::<_, Self>(&bits);
        let new = |bits| match (OPERATION, value(bits)) {
            (LOAD, _) => None,
            (STORE | SWAP, _) => Some($a),
            (COMPARE_EXCHANGE, old) => old.has_bits_of($a).then_some($b),
            (_, old) => Some(old.after(OPERATION, $a)),
        };
        let atomic = core::sync::atomic::$atomic::from_ptr($at.cast());
        let bits = |value: Self| core::mem::transmute_copy(&value);
        let (Ok(old) | Err(old)) =
            atomic.try_update(Ordering::SeqCst, Ordering::SeqCst, |old| new(old).map(bits));
        value(old)
    }};
}

macro_rules! integer {
    ($($ty:ident $atomic:ident),*) => {$(
        impl Operate for $ty {
            const IS_FLOAT: bool = false;

            #[inline(always)]
            unsafe fn operate<const OPERATION: u32, S: ScopeNumber>(at: *mut Self, order: Ordering, a: Self, b: Self) -> Self {
                // SAFETY: the caller answers for it.
                unsafe {
                    crate::builtins::on_device!(
                        [order] link_builtin!($ty, if $ty::MIN == 0 { unsigned(OPERATION) } else { OPERATION }, order, at, a, b),
                        else on_host!($atomic, at, a, b),
                    )
                }
            }

            #[inline(always)]
            fn after(self, operation: u32, operand: Self) -> Self {
                match operation {
                    ADD => self.wrapping_add(operand),
                    AND => self & operand,
                    OR => self | operand,
                    XOR => self ^ operand,
                    MIN => self.min(operand),
                    _ => self.max(operand),
                }
            }

            #[inline(always)]
            fn negated(self) -> Self {
                self.wrapping_neg()
            }

            #[inline(always)]
            fn has_bits_of(self, other: Self) -> bool {
                self == other
            }
        }
    )*};
}

integer!(u32 AtomicU32, i32 AtomicU32, u64 AtomicU64, i64 AtomicU64);

macro_rules! float {
    ($($ty:ident $bits:ident $atomic:ident),*) => {$(
        impl Operate for $ty {
            const IS_FLOAT: bool = true;

            #[inline(always)]
            unsafe fn operate<const OPERATION: u32, S: ScopeNumber>(at: *mut Self, order: Ordering, a: Self, b: Self) -> Self {
                // SAFETY: the caller answers for it.
                unsafe {
                    crate::builtins::on_device!(
                        [order] if const { OPERATION == ADD } {
                            link_builtin!($ty, Operation::FloatAdd as u32, order, at, a, b)
                        } else {
                            Self::from_bits($bits::operate::<OPERATION, S>(at.cast(), order, a.to_bits(), b.to_bits()))
                        },
                        else on_host!($atomic, at, a, b),
                    )
                }
            }

            #[inline(always)]
            fn after(self, operation: u32, operand: Self) -> Self {
                match operation {
                    ADD => self + operand,
                    MIN => self.min(operand),
                    _ => self.max(operand),
                }
            }

            #[inline(always)]
            fn negated(self) -> Self {
                -self
            }

            #[inline(always)]
            fn has_bits_of(self, other: Self) -> bool {
                self.to_bits() == other.to_bits()
            }
        }
    )*};
}

float!(f32 u32 AtomicU32, f64 u64 AtomicU64);
