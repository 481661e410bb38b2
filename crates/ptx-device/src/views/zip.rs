//! Several views under one index.

use super::grid_stride::Partition;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use super::grid_stride::counts;
use super::view;
use crate::layout::Fingerprint;
use crate::{__bind, Param};

/// Two to six views that are walked together. The host passes a tuple of their arguments.
///
/// The launch is refused unless they have the same extent, or, if their parts differ in size, as many parts. They
/// must have as many axes, and all be for threads, for warps or for blocks. The index is that of the first.
///
/// ```
/// use ptx_device::views::{Elements, Zip};
///
/// fn advance(dt: f32, forces: &[f32], bodies: Zip<(Elements<f32>, Elements<f32>)>) {
///     for (i, (position, velocity)) in bodies {
///         *velocity += dt * forces[i];
///         *position += dt * *velocity;
///     }
/// }
/// ```
#[repr(transparent)]
pub struct Zip<V>(V);

const fn go_together<A: Partition, B: Partition>() -> bool {
    A::AXES == B::AXES
        && match (A::LANES, B::LANES) {
            (Some(ours), Some(theirs)) => ours == theirs,
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        }
}

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
fn compare<A: Partition, B: Partition>(first: &A, other: &B) -> Result<(), std::string::String> {
    let (what, [ours, theirs]) = match A::PART == B::PART {
        true => ("extent", [first.sizes(), other.sizes()]),
        false => ("number of parts", [counts(first), counts(other)]),
    };
    let (ours, theirs) = (&ours[..A::AXES], &theirs[..A::AXES]);
    if ours == theirs {
        Ok(())
    } else {
        Err(std::format!("its {what} is {theirs:?}, but that of the first view {ours:?}"))
    }
}

macro_rules! zips {
    ($(($($ty:ident $index:tt),*))*) => {$(
        // SAFETY: the launcher has seen that the views have the same parts, and they deal them out alike.
        unsafe impl<A: Partition, $($ty: Partition),*> Partition for Zip<(A, $($ty),*)> {
            const AXES: usize = A::AXES;
            const PART: [usize; 3] = A::PART;
            const LANES: Option<usize> = A::LANES;
            type Index = A::Index;
            type Part = (A::Part, $($ty::Part),*);
            type Reborrowed<'s> = Zip<(A::Reborrowed<'s>, $($ty::Reborrowed<'s>),*)> where Self: 's;

            #[inline(always)]
            fn assume_not_null(&self) {
                self.0.0.assume_not_null();
                $(self.0.$index.assume_not_null();)*
            }

            #[inline(always)]
            fn first() -> [usize; 3] {
                A::first()
            }

            #[inline(always)]
            fn stride() -> [usize; 3] {
                A::stride()
            }

            #[inline(always)]
            fn sizes(&self) -> [usize; 3] {
                self.0.0.sizes()
            }

            #[inline(always)]
            unsafe fn part(&self, at: [usize; 3]) -> (Self::Index, Self::Part) {
                // SAFETY: each view has this part, and the caller asks once.
                unsafe {
                    let (index, part) = self.0.0.part(at);
                    (index, (part, $(self.0.$index.part(at).1),*))
                }
            }
        }

        view!([A: Partition, $($ty: Partition),*] Zip<(A, $($ty),*)> => (A::Index, (A::Part, $($ty::Part),*)));

        // SAFETY: it holds only its views.
        unsafe impl<A: Partition + Param<Received = A>, $($ty: Partition + Param<Received = $ty>),*> Param for Zip<(A, $($ty),*)> {
            const LAYOUT: u64 = {
                assert!($(go_together::<A, $ty>())&&*, "zipped views need as many axes, and all to be for threads, for warps or for blocks");
                Fingerprint::of::<Self>("zip").number(<(A, $($ty),*)>::LAYOUT).0
            };
            type Scoped<'a> = Zip<(A::Scoped<'a>, $($ty::Scoped<'a>),*)>;
            __bind!(<'a> |arguments: (A::Argument<'a>, $($ty::Argument<'a>),*), binder| -> Self {
                // SAFETY: each view has been written, and holds only a raw pointer and numbers.
                let views = unsafe { <(A, $($ty),*)>::bind(arguments, binder)?.assume_init() };
                $(compare(&views.0, &views.$index).map_err(|why| binder.in_part(concat!(".", $index), binder.refuse(why)))?;)*
                Ok(Self(views))
            });
        }
    )*};
}

zips!((B 1) (B 1, C 2) (B 1, C 2, D 3) (B 1, C 2, D 3, E 4) (B 1, C 2, D 3, E 4, F 5));
