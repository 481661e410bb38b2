//! The messages for common mistakes.

/// Panics unless a position of two or three coordinates is within an extent. A release build reports three numbers.
macro_rules! check_position {
    ($what:literal, $at:expr, $extent:expr) => {{
        let (at, extent): (&[usize], &[usize]) = (&$at, &$extent);
        macro_rules! check {
            ($axis:literal, $size:literal) => {
                if let (Some(&own), Some(&size)) = (at.get($axis), extent.get($axis))
                    && own >= size
                {
                    // Copies, so that only this path has their addresses taken.
                    let (own, size) = ({ own }, { size });
                    match *at {
                        [x, y] => panic!(
                            concat!(
                                "the position is outside the ",
                                $what,
                                ": it is [{}, {}], and the ",
                                $size,
                                " is {}"
                            ),
                            x, y, size
                        ),
                        _ => panic!(
                            concat!(
                                "the position is outside the ",
                                $what,
                                ": it has {} where the ",
                                $size,
                                " is {}"
                            ),
                            own, size
                        ),
                    }
                }
            };
        }
        check!(0, "width");
        check!(1, "height");
        check!(2, "depth");
    }};
}
pub(crate) use check_position;

/// No type has this. It is there for its message.
#[diagnostic::on_unimplemented(
    message = "a view cannot be indexed, since each thread may reach only its own parts",
    label = "not indexable",
    note = "loop over it, as in `for (i, part) in view`, or take the thread's first part with `view.own()`",
    note = "to write where the data says, take `&[PlainCell<T>]` or `&[Atomic<T>]`; to read anywhere, `&[T]`"
)]
pub trait IndexesView {
    /// Unknown, so that it causes no second error.
    type Output;
}

/// No type has this. It is there for its message.
#[diagnostic::on_unimplemented(
    message = "a shared buffer cannot be indexed while it is being written",
    label = "this is a `Writing` handle",
    note = "write this thread's elements through `buffer.own()`, then read all through `let buffer = buffer.sync()`",
    note = "to write anywhere, make the elements `PlainCell<T>`, and `set` them after that `sync`"
)]
pub trait IndexesShared {
    /// Unknown, so that it causes no second error.
    type Output;
}

/// Gives indexing a type the message of one of those traits.
macro_rules! refuse_indexing {
    ([$($generics:tt)*] $ty:ty: $message:ident) => {
        #[doc(hidden)]
        impl<$($generics)*, Never: $crate::misuse::$message> core::ops::Index<Never> for $ty {
            type Output = Never::Output;

            fn index(&self, _: Never) -> &Self::Output {
                unreachable!("no type can be the index")
            }
        }

        #[doc(hidden)]
        impl<$($generics)*, Never: $crate::misuse::$message> core::ops::IndexMut<Never> for $ty {
            fn index_mut(&mut self, _: Never) -> &mut Self::Output {
                unreachable!("no type can be the index")
            }
        }
    };
}
pub(crate) use refuse_indexing;
