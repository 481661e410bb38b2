//! The Python of a package: a function for each kernel, and its stub.

use std::collections::BTreeSet;
use std::fmt::Write;

use ptx_abi::Kernel;

use crate::{Buffer, Class, Cut, Kind, Member, Signature};

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except finally \
    for from global if import in is lambda nonlocal not or pass raise return try while with yield";

/// The package's own names, and those that its stub uses.
const GLOBALS: &str = "Array KernelError KernelPanic wait set_seed Any Literal Mapping Protocol Sequence \
    bool complex float int object str tuple";

/// The options of a launch, in the order of the launcher's, with their types.
const OPTIONS: [(&str, &str); 6] = [
    ("stream", "object"),
    ("device", "int | None"),
    ("threads", "int | Sequence[int] | None"),
    ("grid", "int | Sequence[int] | None"),
    ("block", "int | Sequence[int] | None"),
    ("shared_bytes", "int | None"),
];

/// Gives out Python identifiers, each once.
pub(crate) struct Names(BTreeSet<String>);

impl Names {
    pub(crate) fn without(taken: &str) -> Self {
        Self(KEYWORDS.split(' ').chain(taken.split(' ')).chain(["_module"]).map(str::to_owned).collect())
    }

    pub(crate) fn take(&mut self, wanted: &str) -> String {
        let mut name = wanted.replace(|c: char| !c.is_alphanumeric(), "_");
        if name.starts_with(|c: char| c.is_numeric()) || name.starts_with("__") {
            name.insert(0, 'k');
        }
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

/// `__init__.py` and `__init__.pyi`, for kernels with their numbers in the manifest.
pub(crate) fn write(kernels: &[(usize, &Kernel, Signature)]) -> [String; 2] {
    let [mut code, mut stub] = [include_str!("head.py"), include_str!("head.pyi")].map(str::to_owned);
    let mut functions = Names::without(GLOBALS);
    for (number, kernel, Signature { params, .. }) in kernels {
        let function = functions.take(kernel.typed.as_ref().map_or(&kernel.name, |typed| &typed.name));
        let mut locals = Names::without("");
        let names = Vec::from_iter(params.iter().map(|param| locals.take(&param.name)));
        let options = OPTIONS.map(|(name, _)| locals.take(name));
        // A string in JSON is one in Python.
        let doc = serde_json::Value::from(documentation(kernel, &names, params));
        let header = |is_typed: bool| {
            let with =
                |name: &str, ty: &str| if is_typed { format!("{name}: {ty}") } else { name.to_owned() };
            let params = names.iter().zip(params).map(|(name, param)| with(name, &annotation(&param.kind)));
            let options = options.iter().zip(OPTIONS).map(|(name, (_, ty))| with(name, ty) + " = None");
            let all = Vec::from_iter(params.chain(["*".to_owned()]).chain(options));
            format!("\n\ndef {function}({}) -> None:\n    {doc}\n", all.join(", "))
        };
        let arguments: String = names.iter().map(|name| format!("{name}, ")).collect();
        _ = writeln!(
            code,
            "{}    _module.launch({number}, ({arguments}), {})",
            header(false),
            options.join(", ")
        );
        stub += &header(true);
    }
    [code, stub]
}

fn documentation(kernel: &Kernel, names: &[String], params: &[Member]) -> String {
    let mut text = kernel.doc.clone() + "\n";
    names.iter().zip(params).for_each(|(name, param)| describe_arrays(name, &param.kind, &mut text));
    text.trim().to_owned()
}

fn describe_arrays(path: &str, kind: &Kind, text: &mut String) {
    match kind {
        Kind::Buffer(buffer, access, element) => {
            let axes = if let Buffer::View(view) = buffer { view.axes() } else { None };
            let axes = axes.map_or(String::new(), |axes| format!(", {axes} axes"));
            _ = write!(text, "\n{path}: {element}{axes}{}", if access.writes() { ", written" } else { "" });
        }
        Kind::Sequence(parts) | Kind::Zip(parts) => {
            parts
                .iter()
                .enumerate()
                .for_each(|(index, part)| describe_arrays(&format!("{path}[{index}]"), &part.kind, text));
        }
        Kind::Struct(fields) => {
            fields.iter().for_each(|it| describe_arrays(&format!("{path}.{}", it.name), &it.kind, text))
        }
        Kind::Optional(value) => describe_arrays(path, &value.kind, text),
        Kind::Number(_) | Kind::Char | Kind::Enum { .. } => {}
    }
}

fn annotation(kind: &Kind) -> String {
    match kind {
        Kind::Number(number) => match number.class {
            Class::Signed | Class::Unsigned => "int",
            Class::Float | Class::Bfloat => "float",
            Class::Complex => "complex",
            Class::Bool => "bool",
        }
        .to_owned(),
        Kind::Char => "str".to_owned(),
        Kind::Sequence(parts) | Kind::Zip(parts) => {
            let parts = Vec::from_iter(parts.iter().map(|part| annotation(&part.kind)));
            match &parts[..] {
                [first, rest @ ..] if rest.iter().all(|other| other == first) => format!("Sequence[{first}]"),
                _ => format!("tuple[{}]", parts.join(", ")),
            }
        }
        Kind::Struct(_) => "Mapping[str, Any]".to_owned(),
        Kind::Enum { variants, .. } => {
            let form = |variant: &crate::Variant| {
                let name = format!("Literal[\"{}\"]", variant.name);
                if variant.fields.is_empty() { name } else { format!("tuple[{name}, Mapping[str, Any]]") }
            };
            Vec::from_iter(variants.iter().map(form)).join(" | ")
        }
        Kind::Optional(value) => annotation(&value.kind) + " | None",
        Kind::Buffer(Buffer::View(view), ..) if view.cut == Cut::Chunks => "tuple[Array, int]".to_owned(),
        Kind::Buffer(..) => "Array".to_owned(),
    }
}
