//! Makes the source of the device's `std`: a copy of the toolchain's, with a platform layer for the GPU.
//!
//! No edit adds or removes a line, so positions hold for the original too. An edit whose text a new Rust no longer
//! has is an error.

use std::path::Path;

use crate::{Result, files};

/// Below `std/src`.
const ADDED: [(&str, &str); 2] = [
    ("sys/cuda.rs", include_str!("../std/cuda.rs")),
    ("sys/cuda/printf.rs", include_str!("../../crates/ptx-device/src/printf.rs")),
];

enum Edit {
    /// Gives the file's first `cfg_select!` an arm for the device.
    Select(&'static str),
    /// Replaces the first occurrence.
    Replace(&'static str, &'static str),
    /// Gives the first function that starts so another body.
    Body(&'static str, &'static str),
    /// Takes these functions of the C library from libdevice, for `f64` and `f32`.
    Libdevice(&'static [&'static str]),
}

use Edit::{Body, Libdevice, Replace, Select};

const REFUSE: &str = "crate::sys::cuda::operating_system()";
const PRINT: &str = "crate::sys::cuda::print(args)";

const EDITS: &[(&str, Edit)] = &[
    (
        "lib.rs",
        Replace(
            "\n#![no_std]",
            "\n#![no_std] #![feature(link_llvm_intrinsics, stdarch_nvptx)] #![allow(warnings)]",
        ),
    ),
    ("sys/mod.rs", Replace("mod pal;", "mod pal; pub mod cuda;")),
    ("sys/alloc/mod.rs", Select("use crate::sys::cuda::alloc as imp;")),
    ("sys/alloc/mod.rs", Replace("panic!(\"add a value for MIN_ALIGN\")", "16")),
    ("sys/io/error/mod.rs", Select("mod generic; pub use generic::*;")),
    ("sys/random/mod.rs", Select("mod unsupported; pub use unsupported::fill_bytes;")),
    ("sys/sync/futex/mod.rs", Select("pub use crate::sys::cuda::futex::*;")),
    ("sys/sync/condvar/mod.rs", Select("mod futex; pub use futex::Condvar;")),
    ("sys/sync/mutex/mod.rs", Select("mod futex; pub use futex::Mutex;")),
    ("sys/sync/once/mod.rs", Select("mod futex; pub use futex::{Once, OnceState};")),
    ("sys/sync/rwlock/mod.rs", Select("mod futex; pub use futex::RwLock;")),
    ("sys/sync/thread_parking/mod.rs", Select("mod futex; pub use futex::Parker;")),
    ("sys/thread_local/mod.rs", Replace("any(target_os = \"hermit\", target_os = \"xous\")", "all()")),
    ("sys/time/unsupported.rs", Body("pub fn now() -> Instant", "Instant(crate::sys::cuda::now())")),
    (
        "sys/cmath.rs",
        Libdevice(&[
            "acos", "acosh", "asin", "asinh", "atan", "atan2", "cosh", "erf", "erfc", "expm1", "hypot",
            "log1p", "sinh", "tan", "tanh", "tgamma",
        ]),
    ),
    // These would need a thread-local.
    ("hash/random.rs", Body("pub fn new() -> RandomState", "RandomState { k0: 0, k1: 1 }")),
    ("io/stdio.rs", Body("pub fn _print(", PRINT)),
    ("io/stdio.rs", Body("pub fn _eprint(", PRINT)),
    // Panics and failed allocations take the way that they take without `std`.
    ("alloc.rs", Replace("#[alloc_error_handler]", "")),
    ("panicking.rs", Replace("#[panic_handler]", "")),
    ("panicking.rs", Replace("#[used(compiler)]", "")),
    ("panicking.rs", Body("pub(crate) fn panicking(", "false")),
    (
        "panicking.rs",
        Body("pub const fn begin_panic<", "core::panic!(\"{}\", crate::sys::cuda::message(&msg))"),
    ),
    ("panicking.rs", Body("pub(crate) fn resume_unwind(", "core::panic!(\"{}\", payload_as_str(&*payload))")),
    ("panicking.rs", Body("pub fn set_hook(", REFUSE)),
    // Files, sockets, pipes and processes all come through the first.
    ("sys/pal/unsupported/common.rs", Body("pub fn unsupported_err(", REFUSE)),
    ("io/stdio.rs", Body("pub fn stdin(", REFUSE)),
    ("io/stdio.rs", Body("pub fn stdout(", REFUSE)),
    ("io/stdio.rs", Body("pub fn stderr(", REFUSE)),
    ("sys/args/unsupported.rs", Body("pub fn args(", REFUSE)),
    ("sys/exit.rs", Body("pub fn exit(", REFUSE)),
    ("sys/paths/unsupported.rs", Body("pub fn temp_dir(", REFUSE)),
    ("sys/process/unsupported.rs", Body("pub fn getpid(", REFUSE)),
    ("sys/random/unsupported.rs", Body("pub fn fill_bytes(", REFUSE)),
    ("sys/thread/unsupported.rs", Body("pub unsafe fn new(", REFUSE)),
    ("sys/thread/unsupported.rs", Body("pub fn sleep(", REFUSE)),
    ("sys/time/unsupported.rs", Body("pub fn now() -> SystemTime", REFUSE)),
];

impl Edit {
    fn apply(&self, text: &str) -> Option<String> {
        let replace =
            |text: &str, old: &str, new: &str| text.contains(old).then(|| text.replacen(old, new, 1));
        match *self {
            Select(arm) => replace(text, "cfg_select! {", &format!("cfg_select! {{ all() => {{ {arm} }}")),
            Replace(old, new) => replace(text, old, new),
            Body(start, body) => {
                let start = text.find(start)?;
                let indentation = &text[text[..start].rfind('\n')?..start];
                let open = start + text[start..].find("{\n")? + 1;
                let close = open + text[open..].find(&format!("{indentation}}}"))?;
                let lines = "\n".repeat(text[open..close].matches('\n').count());
                Some([&text[..open], body, &lines, &text[close..]].concat())
            }
            Libdevice(names) => {
                let mut names = names.iter().flat_map(|name| [name.to_string(), format!("{name}f")]);
                names.try_fold(text.to_owned(), |text, name| {
                    let start = format!("pub safe fn {name}(");
                    replace(&text, &start, &format!("#[link_name = \"__nv_{name}\"] {start}"))
                })
            }
        }
    }
}

/// Fills `edited` from the toolchain's `library` folder. A file keeps its mtime unless it changes.
pub(crate) fn prepare(original: &Path, edited: &Path) -> Result {
    if let Some((name, _)) = EDITS.iter().find(|(name, _)| !original.join("std/src").join(name).exists()) {
        return Err(format!("{} has no std/src/{name} to edit", original.display()));
    }
    for entry in files::list(original)? {
        let copy = edited.join(entry.file_name().unwrap_or_default());
        if entry.ends_with("std") {
            copy_edited(&entry, &copy, original)?
        } else {
            files::link(&entry, &copy)?
        }
    }
    ADDED
        .iter()
        .try_for_each(|(name, text)| files::write(&edited.join("std/src").join(name), text.as_bytes()))
}

fn copy_edited(from: &Path, to: &Path, library: &Path) -> Result {
    if from.is_dir() {
        let copy =
            |entry: &Path| copy_edited(entry, &to.join(entry.file_name().unwrap_or_default()), library);
        return files::list(from)?.iter().try_for_each(|entry| copy(entry));
    }
    let sources = library.join("std/src");
    let mut edits =
        EDITS.iter().filter(|(name, _)| from.strip_prefix(&sources) == Ok(Path::new(name))).peekable();
    if edits.peek().is_none() {
        return files::install(from, to);
    }
    let text = edits.try_fold(files::read_text(from)?, |text, (_, edit)| edit.apply(&text));
    files::write(to, text.ok_or_else(|| format!("an edit no longer fits {}", from.display()))?.as_bytes())
}
