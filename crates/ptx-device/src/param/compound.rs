//! Tuples, arrays and `Option`s of parameters.

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use core::mem::MaybeUninit;
use core::mem::{ManuallyDrop, offset_of, transmute_copy};

use crate::layout::Fingerprint;
use crate::{__bind, Param};

/// Puts what the host has bound for a part at this offset.
///
/// # Safety
///
/// A `P::Received` lies there.
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
#[inline]
unsafe fn place<P: Param, W>(whole: &mut MaybeUninit<W>, offset: usize, part: P::Wire) {
    const { assert!(size_of::<P::Wire>() == size_of::<P::Received>()) };
    // SAFETY: the caller answers for the offset, and the sizes agree.
    unsafe { whole.as_mut_ptr().byte_add(offset).cast::<P::Wire>().write_unaligned(part) }
}

// SAFETY: it holds only its elements.
#[diagnostic::do_not_recommend]
unsafe impl<P: Param, const N: usize> Param for [P; N] {
    const LAYOUT: u64 = Fingerprint::of::<Self::Received>("array").number(P::LAYOUT).number(N as u64).0;
    const IS_RECEIVED_AS_IS: bool = P::IS_RECEIVED_AS_IS;
    type Scoped<'a> = [P::Scoped<'a>; N];
    type Received = [P::Received; N];

    #[inline(always)]
    fn open(received: Self::Received) -> Self {
        if const { P::IS_RECEIVED_AS_IS } {
            // SAFETY: the layouts are the same. `map` would copy a long table out of parameter space.
            unsafe { transmute_copy(&ManuallyDrop::new(received)) }
        } else {
            received.map(P::open)
        }
    }

    __bind!(@host <'a> |arguments: [P::Argument<'a>; N], binder| -> MaybeUninit<Self::Received> {
        let mut wire = MaybeUninit::uninit();
        for (index, argument) in arguments.into_iter().enumerate() {
            let part = P::bind(argument, binder).map_err(|error| binder.in_part(format_args!("[{index}]"), error))?;
            // SAFETY: the array has this element.
            unsafe { place::<P, _>(&mut wire, index * size_of::<P::Received>(), part) };
        }
        Ok(wire)
    });
}

macro_rules! tuples {
    ($(($($ty:ident $index:tt),*))*) => {$(
        // SAFETY: it holds only its fields, and the fingerprint has their order.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($ty: Param),*> Param for ($($ty,)*) {
            const LAYOUT: u64 = Fingerprint::of::<Self::Received>("tuple")
                $(.number(offset_of!(Self::Received, $index) as u64).number($ty::LAYOUT))*.0;
            const IS_RECEIVED_AS_IS: bool = $($ty::IS_RECEIVED_AS_IS)&&*;
            type Scoped<'a> = ($($ty::Scoped<'a>,)*);
            type Received = ($($ty::Received,)*);

            #[inline(always)]
            fn open(received: Self::Received) -> Self {
                ($($ty::open(received.$index),)*)
            }

            __bind!(@host <'a> |arguments: ($($ty::Argument<'a>,)*), binder| -> MaybeUninit<Self::Received> {
                let mut wire = MaybeUninit::uninit();
                $(
                    let part = $ty::bind(arguments.$index, binder);
                    let part = part.map_err(|error| binder.in_part(concat!(".", $index), error))?;
                    // SAFETY: that is the field's offset.
                    unsafe { place::<$ty, _>(&mut wire, offset_of!(Self::Received, $index), part) };
                )*
                Ok(wire)
            });
        }
    )*};
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// An `Option` as it crosses, since two compilers may choose different niches. The backend takes what it knows of an
/// `R` to hold of `value`, also where there is none.
#[cfg_attr(target_os = "cuda", rustc_diagnostic_item = "ptx_optional")]
#[repr(C)]
pub struct Optional<R> {
    is_some: bool,
    value: Payload<R>,
}

#[repr(C)]
union Payload<R> {
    none: (),
    some: ManuallyDrop<R>,
}

// SAFETY: the value is read only if the host has bound one.
#[diagnostic::do_not_recommend]
unsafe impl<P: Param> Param for Option<P> {
    const LAYOUT: u64 = Fingerprint::of::<Self::Received>("option").number(P::LAYOUT).0;
    const IS_RECEIVED_AS_IS: bool = false;
    type Scoped<'a> = Option<P::Scoped<'a>>;
    type Received = Optional<P::Received>;

    #[inline(always)]
    fn open(Optional { is_some, value }: Self::Received) -> Self {
        // SAFETY: the flag says that there is a value.
        if is_some { Some(P::open(ManuallyDrop::into_inner(unsafe { value.some }))) } else { None }
    }

    __bind!(@host <'a> |argument: Option<P::Argument<'a>>, binder| -> MaybeUninit<Self::Received> {
        let (mut wire, offset) = (MaybeUninit::<Self::Received>::zeroed(), offset_of!(Self::Received, value));
        // SAFETY: all of these are within the value.
        unsafe {
            (&raw mut (*wire.as_mut_ptr()).is_some).write(argument.is_some());
            match argument {
                Some(argument) => place::<P, _>(&mut wire, offset, P::bind(argument, binder)?),
                None => (0..size_of::<P::Received>() / 8)
                    .for_each(|word| wire.as_mut_ptr().byte_add(offset).cast::<u64>().add(word).write_unaligned(ptx_abi::launch::ABSENT)),
            }
        }
        Ok(wire)
    });
}
