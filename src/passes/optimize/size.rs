//! Asks LLVM for small code under `-Copt-level=s` and `z`. It has no pipeline for these, only attributes.
//!
//! ```text
//! fn f()  =>  fn f() optsize minsize
//! ```

use inkwell::attributes::AttributeLoc;
use rustc_session::config::OptLevel;

use crate::llvm::{Emitter, enum_attribute};

pub(crate) fn prefer(ll: &Emitter<'_, '_>, level: OptLevel) -> usize {
    let names = if level == OptLevel::SizeMin { &["optsize", "minsize"][..] } else { &["optsize"] };
    let definitions: Vec<_> =
        ll.module.get_functions().filter(|function| function.count_basic_blocks() > 0).collect();
    for function in &definitions {
        for name in names {
            function.add_attribute(AttributeLoc::Function, enum_attribute(ll.context, name, 0));
        }
    }
    definitions.len()
}
