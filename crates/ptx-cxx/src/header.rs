//! The header: a module's types, statics, kernels and device functions.
//!
//! Everything is in an inline namespace, and has a symbol of our choosing. So a kernel may have the
//! name of a function of the C library, and the symbol is the same for nvcc and for clang, which
//! name their stubs differently. It holds a hash of the declarations: a stale header does not link.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

use ptx_abi::{Function, Kernel, Manifest, Param, Static};

use crate::Error;
use crate::text::{Scope, comment, declare};
use crate::types::Types;

/// Stands for the hash until the text is complete. No name or comment can hold it.
const HASH: &str = "\0";

pub(crate) struct Header<'a> {
    pub(crate) text: String,
    pub(crate) library: String,
    pub(crate) namespace: String,
    /// The start of every symbol.
    pub(crate) prefix: String,
    pub(crate) kernels: Vec<Declared<'a>>,
    /// With their names in C++.
    pub(crate) statics: Vec<(&'a Static, String)>,
    /// For a module with `#[kernel]`s, the definitions that only the stubs need.
    pub(crate) launch_types: Option<String>,
}

pub(crate) struct Declared<'a> {
    pub(crate) kernel: &'a Kernel,
    pub(crate) name: String,
    /// The type of each parameter.
    pub(crate) types: Vec<String>,
}

impl<'a> Header<'a> {
    pub(crate) fn new(library: &str, manifest: &'a Manifest) -> Result<Self, Error> {
        let (namespace, interface) = (format!("rust_{library}_kernels"), &manifest.interface);
        let functions = if interface.relocatable { &interface.functions[..] } else { &[] };
        let signatures =
            manifest.kernels.iter().map(|k| &k.params).chain(functions.iter().map(|f| &f.params));
        let mut types =
            Types::new(&interface.types, &namespace, signatures.flatten().map(|param| &*param.name));

        // A launch names these of CUDA's types, so a namesake in the inline namespace would make it ambiguous.
        _ = ["dim3", "uint3"].map(|name| types.scope.add(name));
        // These get their names first, since the device link knows two kinds of them by name.
        let function_names: Vec<_> =
            functions.iter().map(|function| types.scope.add(&function.name)).collect();
        let static_names: Vec<_> = interface.statics.iter().map(|item| types.scope.add(&item.name)).collect();
        let kernel_names: Vec<_> =
            manifest.kernels.iter().map(|kernel| types.scope.add(&kernel.name)).collect();

        let hidden = interface.launch.as_ref().map(|launch| &*launch.hidden);
        hidden.into_iter().for_each(|hidden| types.rename(hidden, "HiddenArgument"));
        let prefix = format!("{namespace}_{HASH}");
        let (mut items, mut statics, mut kernels) = (String::new(), Vec::new(), Vec::new());
        for (item, name) in interface.statics.iter().zip(static_names) {
            match declare_static(&mut types, item, &name, interface.relocatable) {
                Some(declaration) => {
                    _ = writeln!(
                        items,
                        "{}{declaration} asm(\"{prefix}_{name}\");\n",
                        comment(&item.doc, "")
                    );
                    statics.push((item, name));
                }
                None => {
                    _ = writeln!(items, "// The static {name} is left out, since its type has no C layout.\n")
                }
            }
        }
        for (kernel, name) in manifest.kernels.iter().zip(kernel_names) {
            let (list, parameter_types) = parameters(&mut types, &kernel.name, &kernel.params, hidden)?;
            let error = kernel.error.as_ref().and_then(|error| types.value(error, "").ok());
            items +=
                &comment((kernel.doc.clone() + &launch_rules(kernel, error)).trim_start_matches('\n'), "");
            _ = writeln!(
                items,
                "RUST_PTX_KERNEL void {name}({list})\n    RUST_PTX_STUB(\"{prefix}_{name}\");\n"
            );
            kernels.push(Declared { kernel, name, types: parameter_types });
        }
        for (function, name) in functions.iter().zip(function_names) {
            items += &declare_function(&mut types, function, &name)?;
        }

        let public_types = types.take_text();
        let mut launch_types = None;
        if let Some(launch) = &interface.launch {
            let [hidden, control, record] =
                [&launch.hidden, &launch.control, &launch.record].map(|name| types.value(name, "a launch"));
            let (hidden, control, record) = (hidden?, control?, record?);
            items += &include_str!("typed.h").replace("LIBRARY", library).replace("HIDDEN", &hidden);
            let alias = |(alias, own): (&str, String)| {
                format!("using {alias} = ::{namespace}::{};\n", own.rsplit("::").next().unwrap_or_default())
            };
            let aliases = [("Hidden", hidden), ("Control", control), ("Record", record)].map(alias).concat();
            launch_types = Some(format!(
                "inline namespace {namespace} {{\n{}}}\nnamespace rust_ptx {{\n{aliases}}}\n",
                types.take_text()
            ));
        }
        let text = format!(
            "// The Rust kernels of {library}. Generated by `cargo ptx build --lib-c`; do not edit.\n{}\n\
             inline namespace {namespace} {{\n\n{public_types}{items}}}  // namespace {namespace}\n",
            include_str!("prologue.h")
        );
        let hash = hash_without_comments(&text);
        let [text, prefix] = [text, prefix].map(|text| text.replace(HASH, &hash));
        Ok(Self { text, library: library.to_owned(), namespace, prefix, kernels, statics, launch_types })
    }
}

fn hash_without_comments(text: &str) -> String {
    let mut hasher = DefaultHasher::new();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).for_each(|line| line.hash(&mut hasher));
    format!("{:08x}", hasher.finish() as u32)
}

/// The parameter list as it is declared, and each parameter's type.
fn parameters<'a>(
    types: &mut Types<'a>,
    owner: &str,
    params: &'a [Param],
    hidden: Option<&'a str>,
) -> Result<(String, Vec<String>), Error> {
    let (mut scope, mut list, mut spelled) = (Scope::default(), Vec::new(), Vec::new());
    for param in params {
        let rust_type = hidden.filter(|_| param.hidden).unwrap_or(&param.rust_type);
        let ty = types.value(rust_type, &format!("the parameter `{}` of `{owner}`", param.name))?;
        list.push(match &*param.name {
            _ if param.hidden => format!("{ty} {} = {{}}", scope.add("hidden")),
            "_" => ty.clone(),
            name => declare(&ty, &scope.add(name)),
        });
        spelled.push(ty);
    }
    Ok((list.join(", "), spelled))
}

fn launch_rules(kernel: &Kernel, error: Option<String>) -> String {
    let Some(typed) = &kernel.typed else { return String::new() };
    let mut rules = Vec::new();
    rules.extend(typed.block.map(|[x, y, z]| format!("Its block must be {x} x {y} x {z} threads.")));
    rules.extend(
        (typed.dimensions < 3)
            .then(|| format!("Its grid and block must be {}-dimensional.", typed.dimensions)),
    );
    rules.extend(
        typed
            .cluster
            .map(|[x, y, z]| format!("Its grid must be in whole clusters of {x} x {y} x {z} blocks.")),
    );
    rules.extend(
        error
            .filter(|error| error != "void")
            .map(|error| format!("It may fail with an error of the type {error}.")),
    );
    if rules.is_empty() { String::new() } else { format!("\n\n{}", rules.join(" ")) }
}

/// Declares the host's shadow variable, which names the device's in calls such as `cudaMemcpyToSymbol`.
fn declare_static<'a>(
    types: &mut Types<'a>,
    item: &'a Static,
    name: &str,
    relocatable: bool,
) -> Option<String> {
    types.value(&item.rust_type, "").ok().filter(|ty| ty != "void")?;
    let declaration = types
        .variable(&item.rust_type, &if item.mutable { name.to_owned() } else { format!("const {name}") });
    let linkage = if relocatable && name == item.name { "extern \"C\" RUST_PTX_DEVICE" } else { "extern" };
    Some(format!("{linkage} {declaration}"))
}

fn declare_function<'a>(types: &mut Types<'a>, function: &'a Function, name: &str) -> Result<String, Error> {
    // nvcc lets no declaration choose another symbol on the device.
    if name != function.name {
        return Ok(format!(
            "// The function {name} is left out: C++ cannot spell its name, so give it an `export_name`.\n\n"
        ));
    }
    let (list, _) = parameters(types, &function.name, &function.params, None)?;
    let place = format!("the result of `{}`", function.name);
    let result =
        function.result.as_ref().map_or(Ok("void".to_owned()), |result| types.value(result, &place))?;
    Ok(format!(
        "{}extern \"C\" RUST_PTX_DEVICE {}({list});\n\n",
        comment(&function.doc, ""),
        declare(&result, name)
    ))
}
