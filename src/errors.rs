//! Everything that the backend refuses, and what it says.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use rustc_errors::{Diag, DiagCtxtHandle};
use rustc_middle::ty::layout::LayoutError;
use rustc_middle::ty::{GenericArgsRef, Ty};
use rustc_span::Span;

use crate::arch::Arch;

pub(crate) fn wrong_target(dcx: DiagCtxtHandle<'_>, target: &str) -> ! {
    dcx.struct_fatal(format!("rustc_codegen_ptx compiles only for NVPTX, but the target is `{target}`"))
        .with_help("pass `--target dist/lib/nvptx64-cuda.json`, or run `rustc-ptx`, which does")
        .with_note(
            "under cargo, `--target` also keeps this backend away from build scripts and procedural macros",
        )
        .emit_fatal()
}

pub(crate) fn unknown_arch(dcx: DiagCtxtHandle<'_>, name: &str) -> ! {
    dcx.struct_fatal(format!("unknown GPU architecture `{name}`"))
        .with_help(format!(
            "pass one of these to `-Ctarget-cpu`: {}",
            Arch::names().collect::<Vec<_>>().join(", ")
        ))
        .emit_fatal()
}

pub(crate) fn unknown_option(dcx: DiagCtxtHandle<'_>, option: &str) -> ! {
    dcx.struct_fatal(format!("unknown backend option `{option}`"))
        .with_help(
            "`-Cllvm-args` takes `--fmad`, `--panics=full|brief|trap`, `--relocatable` and `--cuda-path=DIR`; CONTRIBUTING.md has those for debugging",
        )
        .emit_fatal()
}

pub(crate) fn unknown_pass(dcx: DiagCtxtHandle<'_>, name: &str) -> ! {
    dcx.struct_fatal(format!("there is no pass `{name}`"))
        .with_help("`--list-passes` names them")
        .emit_fatal()
}

pub(crate) fn unsupported_option(dcx: DiagCtxtHandle<'_>, option: &str, why: &str) -> ! {
    dcx.struct_fatal(format!("`{option}` is not supported: {why}")).emit_fatal()
}

pub(crate) fn no_layout(dcx: DiagCtxtHandle<'_>, span: Span, error: LayoutError<'_>) -> ! {
    dcx.span_fatal(span, error.to_string())
}

pub(crate) fn scalable_vector(dcx: DiagCtxtHandle<'_>, ty: Ty<'_>) -> ! {
    dcx.fatal(format!("`{ty}` is a scalable vector, which a GPU does not have"))
}

pub(crate) fn bad_simd_types(dcx: DiagCtxtHandle<'_>, span: Span, name: &str, types: GenericArgsRef<'_>) {
    dcx.span_err(span, format!("the intrinsic `{name}` does not work on the types {types:?}"));
}

pub(crate) fn unsized_param(dcx: DiagCtxtHandle<'_>, span: Span, ty: &str) -> ! {
    dcx.struct_span_fatal(span, format!("a kernel cannot take `{ty}` by value, since it has no fixed size"))
        .with_help("take a reference to it")
        .emit_fatal()
}

pub(crate) fn params_too_large(
    dcx: DiagCtxtHandle<'_>,
    span: Span,
    kernel: &str,
    param: &str,
    total: u64,
    limit: u64,
) -> ! {
    dcx.struct_span_fatal(
        span,
        format!("the parameters of `{kernel}` are too large: `{param}` brings them to {total} bytes"),
    )
    .with_note(format!("the limit is {limit} bytes for all parameters together"))
    .with_help("put the data in device memory, and pass a reference or a pointer to it")
    .emit_fatal()
}

pub(crate) fn symbol_defined_twice(dcx: DiagCtxtHandle<'_>, span: Span, name: &str) -> ! {
    dcx.span_fatal(span, format!("symbol `{name}` is already defined"))
}

pub(crate) fn symbol_is_a_static(dcx: DiagCtxtHandle<'_>, span: Span, name: &str) -> ! {
    dcx.span_fatal(span, format!("symbol `{name}` is declared as a function here, and as a static elsewhere"))
}

pub(crate) fn symbol_in_two_crates(dcx: DiagCtxtHandle<'_>, name: &str, first: &str, second: &str) -> ! {
    dcx.struct_fatal(format!("symbol `{name}` is defined by both `{first}` and `{second}`"))
        .with_help("rename one of them, or drop its `no_mangle` attribute")
        .emit_fatal()
}

pub(crate) fn kernel_is_called(dcx: DiagCtxtHandle<'_>, name: &str) -> ! {
    dcx.struct_fatal(format!("the kernel `{name}` has the name of a function that the program calls"))
        .with_note("`%` on floats calls `fmod` and `fmodf`, and the allocator calls `malloc` and `free`")
        .with_help("rename the kernel")
        .emit_fatal()
}

pub(crate) fn instances_share_a_key(dcx: DiagCtxtHandle<'_>, name: &str) -> ! {
    dcx.struct_fatal(format!(
        "two different kernels are both `{name}`, and the host could not tell them apart"
    ))
    .with_note("two of its types have one path, as two closures of a function do, or one call of a macro has written its closure twice")
    .with_help("rename one of the types, or move one of them or of the closures into a function of its own")
    .emit_fatal()
}

/// Something that a GPU cannot do. It is an error only where a kernel reaches it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Obstacle {
    Undefined(String),
    OperatingSystem,
    ThreadLocal(String),
    CyclicStatic(String),
    ForeignIntrinsic(String),
    /// An intrinsic for which LLVM has no instruction on this architecture.
    Unselectable {
        name: String,
        arch: &'static str,
    },
    Float128,
    /// What `ptxas` has remarked of an instruction. It is only a warning.
    Slow {
        why: String,
        instruction: &'static str,
    },
    /// What `Builder::unsupported` was told.
    Unsupported(String),
    NeedsArch {
        symbol: String,
        operation: String,
        number: String,
    },
    /// In this and the following, `site` is the function that stands for a shared buffer.
    TooManyBarriers {
        site: String,
    },
    SecondDynamicShared {
        site: String,
    },
    TooMuchShared {
        site: String,
        bytes: u64,
        limit: u64,
    },
    TooMuchStack {
        bytes: u64,
        limit: u64,
    },
}

impl Obstacle {
    fn message(&self) -> String {
        let shown = |symbol: &str| format!("{:#}", rustc_demangle::demangle(symbol));
        match self {
            Self::OperatingSystem => "a kernel cannot use the operating system".to_owned(),
            Self::ThreadLocal(symbol) if symbol.contains("__RUST_STD_INTERNAL_VAL") => {
                let name = shown(symbol);
                format!(
                    "a GPU has no `thread_local!`, and `{}` is one",
                    name.split("::{").next().unwrap_or(&name)
                )
            }
            Self::Undefined(symbol) => format!("undefined symbol `{}`", shown(symbol)),
            Self::ThreadLocal(symbol) => {
                format!("a GPU has no thread-local statics, and `{}` is one", shown(symbol))
            }
            Self::CyclicStatic(symbol) => {
                format!("the value of the static `{}` points back to it", shown(symbol))
            }
            Self::ForeignIntrinsic(name) => format!("`{name}` is not an intrinsic of NVIDIA GPUs"),
            Self::Unselectable { name, arch } => format!("LLVM has no instruction for `{name}` on {arch}"),
            Self::Slow { why, .. } => format!("this kernel loses speed: {why}"),
            Self::Float128 => "a GPU has no `f128`".to_owned(),
            Self::Unsupported(what) => format!("a GPU cannot run {what}"),
            Self::NeedsArch { operation, number, .. } => format!("{operation} needs sm_{number} or later"),
            Self::TooManyBarriers { .. } => {
                "the kernel needs more than the 16 barriers of a block".to_owned()
            }
            Self::SecondDynamicShared { .. } => {
                "the kernel has two buffers in dynamic shared memory".to_owned()
            }
            Self::TooMuchShared { bytes, limit, .. } => {
                format!("the kernel needs {bytes} bytes of static shared memory, and a block has {limit}")
            }
            Self::TooMuchStack { bytes, limit } => {
                format!("the kernel needs at least {bytes} bytes of stack, and a thread can have {limit}")
            }
        }
    }

    fn help(&self) -> Option<&'static str> {
        Some(match self {
            Self::Undefined(symbol) if symbol.starts_with("__nv_") => {
                "this should come from NVIDIA's libdevice; install the CUDA toolkit, or name it with `-Cllvm-args=--cuda-path=DIR`"
            }
            Self::Undefined(_) => {
                "define it in one of the crates, link it with `-Clink-arg=FILE`, or leave it to a later link with `-Cllvm-args=--relocatable`; a GPU has no C library but for `vprintf`, `malloc`, `free` and `__assertfail`"
            }
            Self::OperatingSystem => {
                "files, sockets, processes, threads, the date and standard streams are the host's; `println!` works"
            }
            Self::ThreadLocal(_) => "keep the value in a local variable, and pass it down",
            Self::CyclicStatic(_) => {
                "PTX cannot initialize a cycle; use an index or a function for one of its links"
            }
            Self::Float128 => "use `f64`",
            Self::NeedsArch { .. } => {
                "name that architecture in `arch` under `[package.metadata.ptx]`; rustc's option is `-Ctarget-cpu=sm_NN`"
            }
            Self::TooManyBarriers { .. } => {
                "each `shared!` has a barrier of its own; declare buffers that change phase together as one tuple"
            }
            Self::SecondDynamicShared { .. } => "they would overlap; declare one, and pass its handle on",
            Self::TooMuchShared { .. } => {
                "this is the largest buffer; shrink it. Only a `#[kernel]` with no shared slice can have more than 48 KiB, and up to 227"
            }
            Self::TooMuchStack { .. } => "keep large arrays in a buffer that the host passes",
            Self::ForeignIntrinsic(_)
            | Self::Unselectable { .. }
            | Self::Unsupported(_)
            | Self::Slow { .. } => return None,
        })
    }
}

/// One step of the way from an obstacle back to a kernel.
pub(crate) struct Step {
    pub(crate) function: String,
    /// `None` within the standard library, and where the source is not at hand.
    pub(crate) span: Option<Span>,
    /// Whether the span is in the crate being compiled.
    pub(crate) is_local: bool,
}

/// Points at the innermost step in the user's own code, with a note for every other step.
fn add_route<'a>(mut diag: Diag<'a>, route: &[Step]) -> Diag<'a> {
    let primary =
        route.iter().position(|step| step.is_local).or(route.iter().position(|step| step.span.is_some()));
    for (index, step) in route.iter().enumerate() {
        // `#[kernel]` puts its functions within anonymous constants.
        let function = step.function.replace("::_::", "::");
        let function = function.trim_start_matches("_::");
        let text = format!("{} `{}`", if index == 0 { "used in" } else { "reached from" }, function);
        match step.span {
            Some(span) if Some(index) == primary => diag.span(span).span_label(span, text),
            Some(span) => diag.span_note(span, text),
            None => diag.note(text),
        };
    }
    diag
}

pub(crate) fn kernel_reaches(dcx: DiagCtxtHandle<'_>, obstacle: &Obstacle, route: &[Step]) {
    let mut diag = add_route(dcx.struct_err(obstacle.message()), route);
    if let Some(help) = obstacle.help() {
        diag.help(help);
    }
    diag.emit();
}

pub(crate) fn kernel_is_slow(dcx: DiagCtxtHandle<'_>, obstacle: &Obstacle, route: &[Step]) {
    add_route(dcx.struct_warn(obstacle.message()), route).with_note("that is what `ptxas` says").emit();
}

pub(crate) fn too_much_constant_memory(dcx: DiagCtxtHandle<'_>, bytes: u64, limit: u64) -> ! {
    dcx.struct_fatal(format!("the module needs {bytes} bytes of constant memory, and may have {limit}"))
        .with_help("make a large table an ordinary `static`, or pass it to the kernel as a slice")
        .emit_fatal()
}

pub(crate) fn export_left_out(dcx: DiagCtxtHandle<'_>, symbol: &str, obstacle: &Obstacle) {
    dcx.struct_warn(format!("`{symbol}` is left out of the module: {}", obstacle.message()))
        .with_note("no kernel reaches it")
        .emit();
}

pub(crate) fn foreign_rlib(dcx: DiagCtxtHandle<'_>, path: &Path) -> ! {
    dcx.struct_fatal(format!("`{}` was not built by this version of rustc_codegen_ptx", path.display()))
        .with_help("rebuild it with this backend; for the standard library, run `./y.sh build` or pass `-Zbuild-std`")
        .emit_fatal()
}

pub(crate) fn cannot_link(dcx: DiagCtxtHandle<'_>, path: &Path, why: &str) -> ! {
    dcx.struct_fatal(format!("cannot link `{}`: {why}", path.display()))
        .with_help(
            "make it with `nvcc -rdc=true -ptx` or `nvcc -dc`, and an `-arch` no newer than `-Ctarget-cpu`",
        )
        .with_note("machine code without PTX needs `-Cllvm-args=--relocatable`, and then `nvlink`")
        .emit_fatal()
}

/// Why modules of PTX do not fit together. Each is named by its index.
pub(crate) enum LinkFault {
    Undefined { name: String, user: usize },
    DefinedTwice { name: String, by: [usize; 2] },
    Mismatch { name: String, views: [(usize, String); 2] },
}

pub(crate) fn link_failed(dcx: DiagCtxtHandle<'_>, fault: &LinkFault, modules: &[&Path]) -> ! {
    let module = |index: &usize| modules[*index].display();
    match fault {
        LinkFault::Undefined { name, user } => dcx
            .struct_fatal(format!("undefined symbol `{name}`, used in {}", module(user)))
            .with_help("export it from Rust with `no_mangle`, or link the file that defines it"),
        LinkFault::DefinedTwice { name, by: [first, second] } => dcx.struct_fatal(format!(
            "symbol `{name}` is defined by both {} and {}",
            module(first),
            module(second)
        )),
        LinkFault::Mismatch { name, views } => {
            let mut diag = dcx.struct_fatal(format!("the declarations of `{name}` do not agree"));
            views
                .iter()
                .for_each(|(index, view)| _ = diag.note(format!("in {} it is {view}", module(index))));
            diag
        }
    }
    .emit_fatal()
}

pub(crate) fn missing_rlib(dcx: DiagCtxtHandle<'_>, name: &str) -> ! {
    dcx.fatal(format!("crate `{name}` must be available as an rlib to be linked"))
}

pub(crate) fn missing_tool(dcx: DiagCtxtHandle<'_>, tool: &str, searched: &[PathBuf]) -> ! {
    let places: Vec<String> = searched.iter().map(|place| place.display().to_string()).collect();
    dcx.struct_fatal(format!("cannot find NVIDIA's `{tool}`"))
        .with_note(format!("searched {}", places.join(", ")))
        .with_help("install the CUDA toolkit or run `./y.sh prepare`; name a toolkit with `CUDA_PATH` or `-Cllvm-args=--cuda-path=DIR`")
        .with_help("an output that ends in `.ptx` needs no toolkit")
        .emit_fatal()
}

/// `at` is the statement that the tool complains of, and its place in the source.
pub(crate) fn tool_failed(
    dcx: DiagCtxtHandle<'_>,
    tool: &Path,
    output: &str,
    at: Option<(&str, Option<Span>)>,
) -> ! {
    let name = tool.file_name().unwrap_or_default().display();
    let mut diag = dcx.struct_fatal(format!("`{name}` refused the module"));
    diag.note(output.trim().to_owned());
    if let Some((statement, span)) = at {
        diag.note(format!("the PTX there is `{statement}`"));
        if let Some(span) = span {
            diag.span(span);
        }
    }
    if output.contains("Unsupported .version") || output.contains("is not defined for option 'gpu-name'") {
        diag.help(format!("`{}` is too old for this architecture; install CUDA 13", tool.display()));
    }
    if output.contains("Insufficient registers") {
        diag.help("the threads of `min_blocks` blocks share 65,536 registers; state fewer of them, or keep fewer sums");
    }
    diag.emit_fatal()
}

pub(crate) fn tool_warned(dcx: DiagCtxtHandle<'_>, line: &str) {
    dcx.warn(line.to_owned());
}

pub(crate) fn cubin_disagrees(dcx: DiagCtxtHandle<'_>, why: &str) -> ! {
    dcx.struct_fatal(format!("the cubin is not the one that was meant: {why}"))
        .with_note("launching it could give wrong results, so nothing was written; please report this")
        .emit_fatal()
}

pub(crate) fn output_collides(dcx: DiagCtxtHandle<'_>, path: &Path) -> ! {
    dcx.struct_fatal(format!("`{}` would be both the cubin and its manifest", path.display()))
        .with_help("end the name in `.ptx`, `.cubin` or `.fatbin`")
        .emit_fatal()
}

pub(crate) fn cannot_read(dcx: DiagCtxtHandle<'_>, path: &Path, error: &dyn Display) -> ! {
    dcx.fatal(format!("cannot read `{}`: {error}", path.display()))
}

pub(crate) fn cannot_write(dcx: DiagCtxtHandle<'_>, path: &Path, error: &io::Error) -> ! {
    dcx.fatal(format!("cannot write `{}`: {error}", path.display()))
}

pub(crate) fn cannot_run(dcx: DiagCtxtHandle<'_>, tool: &Path, error: &io::Error) -> ! {
    dcx.fatal(format!("cannot run `{}`: {error}", tool.display()))
}

const LLVM_HELP: &str = "check that each `llvm.` function the crate declares has the right signature and exists on this `-Ctarget-cpu`; otherwise please report this";

pub(crate) fn invalid_ir(dcx: DiagCtxtHandle<'_>, fault: &str) -> ! {
    dcx.struct_fatal(format!("LLVM rejects the code: {}", fault.trim())).with_help(LLVM_HELP).emit_fatal()
}

pub(crate) fn pass_broke_ir(dcx: DiagCtxtHandle<'_>, pass: &str, fault: &str) -> ! {
    dcx.struct_fatal(format!("the IR is invalid after `{pass}`: {}", fault.trim()))
        .with_help(LLVM_HELP)
        .emit_fatal()
}

/// Called from within LLVM, where there is no session and no way back.
pub(crate) fn llvm_gave_up(reason: &str) -> ! {
    eprintln!("error: LLVM cannot compile the code: {reason}\n  |\n  = help: {LLVM_HELP}\n");
    std::process::exit(1)
}
