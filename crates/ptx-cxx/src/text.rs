//! Rust's names and comments as C++ text.

use std::collections::HashSet;
use std::sync::LazyLock;

static C_MACROS: LazyLock<HashSet<String>> = LazyLock::new(crate::archive::c_macros);

/// Keywords, CUDA's built-in variables, the header's own names, and macros that are reserved on every machine.
const RESERVED: &str = "
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return
    co_yield compl concept const const_cast consteval constexpr constinit continue decltype default delete do
    double dynamic_cast else enum explicit export extern false float for friend goto if inline int long
    mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual
    void volatile while xor xor_eq
    blockDim blockIdx gridDim threadIdx warpSize
    main rust_ptx std
    alloca assert errno linux math_errhandling offsetof stderr stdin stdout unix va_arg va_copy va_end va_start
    BIG_ENDIAN BUFSIZ BYTE_ORDER CHAR_BIT EOF HUGE_VAL INFINITY LITTLE_ENDIAN NAN NDEBUG NULL PATH_MAX RAND_MAX
    INT_MAX INT_MIN LONG_MAX LONG_MIN NAME_MAX SIZE_MAX UINT_MAX M_E M_PI M_SQRT2
";

/// ASCII letters, digits and `_`. Any other letter becomes its code, as in `gr_uf6_sse`.
pub(crate) fn legal_characters(name: &str) -> String {
    let spell = |c: char| match c {
        _ if c.is_ascii_alphanumeric() => c.to_string(),
        _ if c.is_ascii() => "_".to_owned(),
        _ => format!("_u{:x}_", u32::from(c)),
    };
    name.chars().map(spell).collect()
}

/// The names that are taken in one C++ scope.
#[derive(Default)]
pub(crate) struct Scope(HashSet<String>);

impl Scope {
    /// The name itself where C++ allows that. Otherwise `class` is `class_`, and a tuple's field `0` is `_0`.
    pub(crate) fn add(&mut self, name: &str) -> String {
        let mut name = legal_characters(name);
        if name.starts_with("__") {
            name.insert(0, 'r');
        } else if !name.starts_with(|c: char| !c.is_ascii_digit()) {
            name.insert(0, '_');
        }
        let is_builtin_type = |name: &str| {
            name.ends_with("_t")
                && ["int", "uint", "char", "wchar", "size", "ptrdiff"]
                    .iter()
                    .any(|start| name.starts_with(start))
        };
        while RESERVED.split_whitespace().any(|word| word == name)
            || C_MACROS.contains(&name)
            || is_builtin_type(&name)
            || !self.0.insert(name.clone())
        {
            name.push('_');
        }
        name
    }
}

/// `a::Pair<'_, f32, b::C>` is `Pair_f32_C`.
pub(crate) fn short_name(rust_type: &str) -> String {
    let words = rust_type.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | ':' | '\''));
    let last_segments = words.filter_map(|path| path.rsplit(':').next());
    last_segments.filter(|word| !word.is_empty() && !word.starts_with('\'')).collect::<Vec<_>>().join("_")
}

/// Lines of comment, from which no text can escape.
pub(crate) fn comment(text: &str, indent: &str) -> String {
    let line = |line: &str| {
        let line = line.replace(char::is_control, " ");
        let line = line.trim_end();
        // A backslash, or its trigraph, would join the next line to this one.
        let guard = if line.ends_with('\\') || line.ends_with("??/") { " //" } else { "" };
        format!("{indent}///{}{line}{guard}\n", if line.is_empty() { "" } else { " " })
    };
    text.lines().map(line).collect()
}

/// A string literal.
pub(crate) fn quoted(text: &str) -> String {
    let spell = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"_$".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(spell).collect::<String>())
}

/// `T name`, or `T *name`.
pub(crate) fn declare(ty: &str, name: &str) -> String {
    format!("{ty}{}{name}", if ty.ends_with('*') { "" } else { " " })
}
