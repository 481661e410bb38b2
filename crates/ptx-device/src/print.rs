//! `std`'s macros that print, for a crate without `std`.

/// Prints to the host's standard output, by the time the launch has been waited for.
#[macro_export]
macro_rules! print {
    ($($format:tt)*) => { $crate::__private::print(::core::format_args!($($format)*)) };
}

/// Prints a line to the host's standard output, by the time the launch has been waited for.
#[macro_export]
macro_rules! println {
    () => { $crate::print!("\n") };
    ($($format:tt)*) => { $crate::print!("{}\n", ::core::format_args!($($format)*)) };
}

/// Prints an expression with its value, its place and its thread, and returns the value.
#[macro_export]
macro_rules! dbg {
    () => {
        $crate::println!(
            "[{}:{}:{}, thread {}]",
            ::core::file!(), ::core::line!(), ::core::column!(), $crate::thread::index()
        )
    };
    ($value:expr $(,)?) => {
        match $value {
            value => {
                $crate::println!(
                    "[{}:{}:{}, thread {}] {} = {:#?}",
                    ::core::file!(), ::core::line!(), ::core::column!(), $crate::thread::index(),
                    ::core::stringify!($value), &&value as &dyn ::core::fmt::Debug
                );
                value
            }
        }
    };
    ($($value:expr),+ $(,)?) => { ($($crate::dbg!($value)),+,) };
}
