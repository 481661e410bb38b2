//! The source of the library: the fatbin, two stubs for each kernel, and their registration.

use std::fmt::Write;

use ptx_abi::launch::marker;
use ptx_abi::specialized::{MAX_PASSED, MAX_SIZE, Specialized};
use ptx_abi::{Kernel, MAX_STACK_BYTES, Manifest, Typed};

use crate::facts;
use crate::header::{Declared, Header};
use crate::text::{declare, quoted};

/// The namespace, within the header's, of the stubs for the per-thread default stream.
const PER_THREAD: &str = "rust_ptx_per_thread";

pub(crate) fn source(header: &Header<'_>, manifest: &Manifest) -> String {
    let Header { namespace, library, .. } = header;
    // The header comes last, since its names could make those of the system's headers ambiguous.
    let mut text =
        format!("{}#include \"kernels.h\"\n{}", include_str!("runtime.cpp"), kernel_table(header, manifest));
    if let Some(types) = &header.launch_types {
        let constants = format!(
            "namespace rust_ptx {{\n\
             enum {{ UNSIGNED = {}, SIGNED = {}, DETAIL = {}, MAX_STACK_BYTES = {MAX_STACK_BYTES} }};\n\
             enum {{ MAX_SIZE = {MAX_SIZE}, MAX_PASSED = {MAX_PASSED} }};\n}}\n",
            marker::UNSIGNED,
            marker::SIGNED,
            marker::DETAIL
        );
        let code =
            concat!(include_str!("typed.cpp"), include_str!("failures.cpp")).replace("LIBRARY", library);
        _ = write!(text, "{types}{constants}{code}");
    }
    let entries =
        header.kernels.iter().enumerate().filter_map(|(index, it)| Some((index, specialized(it.kernel)?)));
    let tests: String = entries.map(|(index, entry)| facts::test(&format!("test{index}"), entry)).collect();
    if !tests.is_empty() {
        _ = write!(text, "{}namespace rust_ptx {{\n{tests}}}\n", include_str!("specialized.cpp"));
    }
    for (index, declared) in header.kernels.iter().enumerate() {
        text += &stub(namespace, index, declared, false);
        text += &stub(&format!("{namespace}::{PER_THREAD}"), index, declared, true);
    }
    text + &registration(header, manifest)
}

fn specialized(kernel: &Kernel) -> Option<&Specialized> {
    kernel.typed.as_ref()?.specialized.as_ref()
}

/// The array `KERNELS`, which ends with an empty entry.
fn kernel_table(header: &Header<'_>, manifest: &Manifest) -> String {
    let entry = |(index, Declared { kernel, name, .. }): (usize, &Declared<'_>)| {
        let stub = format!(
            "{{(const void *){0}::{name}, (const void *){0}::{PER_THREAD}::{name}}}",
            header.namespace
        );
        let device_name = quoted(&kernel.name);
        let Some(Typed { block, dimensions, .. }) = kernel.typed else {
            return format!("    {{{stub}, {device_name}}},\n");
        };
        let ([x, y, z], stack) =
            (block.unwrap_or_default(), manifest.stack_to_reserve(&kernel.name).unwrap_or(0));
        let second = specialized(kernel)
            .map_or(String::new(), |entry| format!(", {}, test{index}", quoted(&entry.name)));
        format!(
            "    {{{stub}, {device_name}, {dimensions}, {{{x}, {y}, {z}}}, {}, {stack}{second}}},\n",
            kernel.cooperative
        )
    };
    let declaration = |Declared { name, types, .. }: &Declared<'_>| {
        format!("void {name}({}) asm(\"ptsz_{}_{name}\");\n", parameters(types).1, header.prefix)
    };
    let declarations: String = header.kernels.iter().map(declaration).collect();
    let entries: String = header.kernels.iter().enumerate().map(entry).collect();
    let tested =
        header.kernels.iter().enumerate().filter(|(_, declared)| specialized(declared.kernel).is_some());
    let tests: String = tested.map(|(index, _)| format!("static void test{index}(Facts &);\n")).collect();
    format!(
        "inline namespace {} {{\nnamespace {PER_THREAD} {{\n{declarations}}}\n}}\n\
         namespace rust_ptx {{\n{tests}static const Kernel KERNELS[] = {{\n{entries}    {{}},\n}};\n}}\n",
        header.namespace
    )
}

/// A name for each parameter, and the list that declares them.
fn parameters(types: &[String]) -> (Vec<String>, String) {
    let names: Vec<String> = (0..types.len()).map(|index| format!("rust_ptx_{index}")).collect();
    let list: Vec<String> = types.iter().zip(&names).map(|(ty, name)| declare(ty, name)).collect();
    (names, list.join(", "))
}

fn stub(
    namespace: &str,
    index: usize,
    Declared { kernel, name, types }: &Declared<'_>,
    is_per_thread: bool,
) -> String {
    let (names, list) = parameters(types);
    let addresses: String = names.iter().map(|name| format!("&{name}, ")).collect();
    let entry = format!("rust_ptx::KERNELS[{index}]");
    let prepare = match names.last().filter(|_| kernel.typed.is_some()) {
        Some(hidden) => {
            format!("    if (!rust_ptx::prepare({entry}, {is_per_thread}, shape, {hidden})) return;\n")
        }
        None => String::new(),
    };
    let (trailer, chosen) = match specialized(kernel) {
        Some(_) => (
            "    rust_ptx::Trailer trailer = {};\n",
            format!("rust_ptx::choose({entry}, {is_per_thread}, shape, args, {}, trailer)", names.len() - 1),
        ),
        None => ("", format!("{entry}.stubs[{is_per_thread}]")),
    };
    let room = match kernel.typed.as_ref().map_or(0, |typed| typed.shared_bytes) {
        0 => String::new(),
        bytes => format!("    if (!rust_ptx::make_room(entry, {bytes}, shape)) return;\n"),
    };
    let launch = if kernel.cooperative { "cudaLaunchCooperativeKernel" } else { "cudaLaunchKernel" };
    let suffix = if is_per_thread { "_ptsz" } else { "" };
    format!(
        "void {namespace}::{name}({list}) {{
    void *args[] = {{{addresses}nullptr}};
    rust_ptx::Shape shape;
    if (!shape.pop()) return;
{prepare}{trailer}    const void *entry = {chosen};
{room}    rust_ptx::{launch}{suffix}(entry, shape.grid, shape.block, args, shape.shared, shape.stream);
}}
"
    )
}

/// `cuobjdump` and `nvlink` find device code by the names of these sections.
fn registration(header: &Header<'_>, manifest: &Manifest) -> String {
    let (id, interface) = (format!("_{}", header.prefix), &manifest.interface);
    let (mut shadows, mut variables) = (String::new(), String::new());
    for (index, (item, name)) in header.statics.iter().enumerate() {
        let (size, device_name) = (interface.types[&item.rust_type].size, quoted(&item.name));
        _ = writeln!(shadows, "char shadow{id}_{index}[{size}] asm(\"{}_{name}\");", header.prefix);
        _ = writeln!(
            variables,
            "    __cudaRegisterVar(handle, shadow{id}_{index}, {device_name}, {device_name}, 0, {size}, 0, 0);"
        );
    }
    let (section, start) = if interface.relocatable {
        // The device link writes the function that this calls, for each id that it finds.
        let start = format!(
            r#"static const char ID[] __attribute__((section("__nv_module_id"), used)) = "{id}";
extern "C" void __cudaRegisterLinkedBinary{id}(void (*)(void **), const void *, const void *, void (*)(void *));
__attribute__((constructor)) static void start() {{
    __cudaRegisterLinkedBinary{id}(register_symbols, &__fatbinwrap{id}, ID, [](void *) {{}});
}}"#
        );
        ("__nv_relfatbin", start)
    } else {
        let start = format!(
            "__attribute__((constructor)) static void start() {{
    static void **handle;
    handle = __cudaRegisterFatBinary(&__fatbinwrap{id});
    register_symbols(handle);
    __cudaRegisterFatBinaryEnd(handle);
    atexit([] {{ __cudaUnregisterFatBinary(handle); }});
}}"
        );
        (".nv_fatbin", start)
    };
    format!(
        r#"asm(".pushsection {section}, \"a\"\n.balign 8\nrust_ptx_fatbin:\n.incbin \"module.fatbin\"\n.popsection");
namespace rust_ptx {{
extern "C" __attribute__((visibility("hidden"))) const char rust_ptx_fatbin[];
extern "C" __attribute__((section(".nvFatBinSegment"), aligned(8)))
const Wrapper __fatbinwrap{id} = {{0x466243b1, 1, rust_ptx_fatbin, nullptr}};
{shadows}
static void register_symbols(void **handle) {{
    for (const Kernel *kernel = KERNELS; kernel->name; kernel++) {{
        for (const void *stub : kernel->stubs)
            __cudaRegisterFunction(handle, stub, kernel->name, kernel->name, -1, 0, 0, 0, 0, 0);
        if (const char *name = kernel->specialized)
            __cudaRegisterFunction(handle, &kernel->specialized, name, name, -1, 0, 0, 0, 0, 0);
    }}
{variables}}}
{start}
}}
"#
    )
}
