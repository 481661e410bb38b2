//! Random programs must compute the same in a kernel as on the host.
//!
//! ```sh
//! PTX_RANDOM_SEED=0 PTX_RANDOM_COUNT=2000 ./y.sh test --test random kernels -- --no-capture
//! ```
//!
//! The variables give the first seed and the number of programs. A seed fixes a program, its inputs and the
//! compiler's options, so a count of 1 repeats a failure.
//!
//! | Folder | Its programs |
//! | --- | --- |
//! | `language` | Types, operators, calls and control flow. They never panic |
//! | `kernels` | Whole kernels, with the indices, loops and checks that our passes rewrite |
//! | `maps` | Loops over views, launched on each side of the facts of their specialized entries |
//!
//! In each, `fixed/` holds the parts that all programs share.

mod driver;
mod entries;
mod kernels;
mod language;
mod maps;

use std::fmt::Write;

fn list<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}

fn indent(source: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    for line in source.lines() {
        depth -= usize::from(line.starts_with('}'));
        writeln!(text, "{}{line}", "    ".repeat(depth)).unwrap();
        depth += usize::from(line.ends_with('{'));
    }
    text
}
