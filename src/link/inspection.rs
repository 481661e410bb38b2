//! `--inspect`, for `cargo ptx inspect`: ties the optimized code to the user's own lines.
//!
//! The user's files are those under rustc's working directory, which cargo makes the workspace's root.
//!
//! A panic check is a call of a function that never returns. The ordinary link inlines and merges
//! those, so they are counted in a second link that keeps each one apart. Calls through pointers are
//! not followed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::values::FunctionValue;
use rustc_data_structures::fx::FxHashSet;
use serde::Serialize;

use crate::llvm::{self, Node, SourceFrame, enum_attribute, is_kernel, kind_id};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
struct Place {
    file: String,
    line: u32,
    column: u32,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Check {
    #[serde(flatten)]
    place: Place,
    calls: String,
}

struct OwnFiles(PathBuf);

impl OwnFiles {
    fn new() -> Self {
        Self(std::env::current_dir().unwrap_or_default())
    }

    /// The index of the innermost frame that is the user's.
    fn innermost(&self, frames: &[SourceFrame]) -> Option<usize> {
        frames.iter().position(|frame| Path::new(&frame.file).starts_with(&self.0))
    }
}

/// PTX names one line for an instruction. That is now the user's, not one of `core` that was inlined there.
pub(super) fn keep_own_lines(context: &Context, module: &Module<'_>) {
    let own = OwnFiles::new();
    for instruction in module.get_functions().flat_map(llvm::instructions) {
        let inner = own.innermost(&llvm::source_frames(context, instruction)).unwrap_or(0);
        llvm::drop_inner_frames(instruction, inner);
    }
}

fn never_returns(function: FunctionValue<'_>) -> bool {
    function.get_enum_attribute(AttributeLoc::Function, kind_id("noreturn")).is_some()
}

/// To be called before optimization. Returns the names of the functions that are panics: the optimizer
/// will find more that never return.
pub(super) fn keep_panics_apart(context: &Context, module: &Module<'_>) -> FxHashSet<String> {
    let is_panic = |function: &FunctionValue<'_>| {
        let name = Node::from(*function).name();
        let is_undefined = rust_name(&name).ends_with("unreachable_unchecked");
        never_returns(*function) && function.count_basic_blocks() > 0 && !is_undefined
    };
    let mut names = FxHashSet::default();
    for function in module.get_functions().filter(is_panic) {
        // The ordinary pipeline lets a cold function inline.
        for attribute in ["cold", "alwaysinline"] {
            function.remove_enum_attribute(AttributeLoc::Function, kind_id(attribute));
        }
        for attribute in ["noinline", "nomerge"] {
            function.add_attribute(AttributeLoc::Function, enum_attribute(context, attribute, 0));
        }
        names.insert(Node::from(function).name().into_owned());
    }
    names
}

fn rust_name(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

/// JSON that lists each kernel's checks.
pub(super) fn list_checks(context: &Context, module: &Module<'_>, panics: &FxHashSet<String>) -> String {
    let kernels = module.get_functions().filter(|&function| is_kernel(function));
    let lists: BTreeMap<String, BTreeSet<Check>> = kernels
        .map(|kernel| (Node::from(kernel).name().into_owned(), checks_of(context, kernel, panics)))
        .collect();
    serde_json::to_string(&lists).expect("it holds only strings and numbers")
}

fn checks_of(context: &Context, kernel: FunctionValue<'_>, panics: &FxHashSet<String>) -> BTreeSet<Check> {
    let (own, mut checks, mut seen) = (OwnFiles::new(), BTreeSet::new(), FxHashSet::default());
    // A library's function that was not inlined has its checks at the user's call of it.
    let mut pending: Vec<(FunctionValue<'_>, Option<Place>)> = vec![(kernel, None)];
    while let Some((function, caller)) = pending.pop() {
        for call in llvm::instructions(function) {
            let Some(callee) = call.callee().and_then(Node::as_function) else { continue };
            let frames = llvm::source_frames(context, call);
            let place = |frame: &SourceFrame| Place {
                file: frame.file.clone(),
                line: frame.line,
                column: frame.column,
            };
            let own_place = own.innermost(&frames).map(|index| place(&frames[index])).or(caller.clone());
            let name = Node::from(callee).name();
            if panics.contains(&*name) {
                let place = own_place.or(frames.last().map(place));
                checks.extend(place.map(|place| Check { place, calls: rust_name(&name) }));
            } else if seen.insert((callee, own_place.clone())) {
                pending.push((callee, own_place));
            }
        }
    }
    checks
}
