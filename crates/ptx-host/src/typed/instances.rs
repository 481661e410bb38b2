//! Finds the instances of generic kernels, which lie in the module of whichever crate chose their arguments.
//!
//! A fingerprint of the source says which kernel is meant, and a closure's type holds one too. The types must go by
//! their names, since stable Rust has no constant that identifies a type. If two compilers should ever name one differently, the
//! instance is reported as missing.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError, RwLock};

use ptx_abi::Typed;

use super::{Embedded, Entry, ErrorValue};

/// The program's own comes first. It has every instance that the program can reach.
static MODULES: Mutex<Vec<&'static Embedded>> = Mutex::new(Vec::new());

/// The address and the length of an instance's `type_name`, and its layouts.
type Key = (usize, usize, &'static [u64]);

/// There are no generic statics to keep an instance's entry in.
static ENTRIES: RwLock<BTreeMap<Key, &'static Entry>> = RwLock::new(BTreeMap::new());

/// Adds a module to those that are searched.
pub fn register(module: &'static Embedded, is_program: bool) {
    let mut modules = MODULES.lock().unwrap_or_else(PoisonError::into_inner);
    let index = if is_program { 0 } else { modules.len() };
    modules.insert(index, module);
}

pub(super) fn note() -> &'static str {
    MODULES.lock().unwrap_or_else(PoisonError::into_inner).first().map_or("", |module| module.note)
}

/// What the host's build knows of a generic kernel with its arguments.
pub struct Instance {
    /// Of a type that has the kernel's path and its generic arguments.
    pub type_name: &'static str,
    /// The fingerprints of each parameter, of the source, and of the result.
    pub layouts: &'static [u64],
    /// The parameters' names.
    pub params: &'static [&'static str],
    /// As for [`Entry::new`].
    pub read_error: unsafe fn(&[u8]) -> Box<dyn ErrorValue>,
}

impl Instance {
    /// # Safety
    ///
    /// The fields describe one kernel.
    pub unsafe fn entry(&self) -> &'static Entry {
        let key = (self.type_name.as_ptr().addr(), self.type_name.len(), self.layouts);
        let known = ENTRIES.read().unwrap_or_else(PoisonError::into_inner).get(&key).copied();
        known.unwrap_or_else(|| {
            let mut entries = ENTRIES.write().unwrap_or_else(PoisonError::into_inner);
            entries.entry(key).or_insert_with(|| Box::leak(Box::new(Entry::of_instance(self, self.find()))))
        })
    }

    fn find(&self) -> Option<(&'static Embedded, String, String)> {
        // glam defines its SIMD types in a module for each processor, and a GPU gets the scalar ones.
        let on_device = |name: String, simd| name.replace(simd, "glam::f32::scalar::");
        let name =
            ["glam::f32::sse2::", "glam::f32::neon::"].into_iter().fold(self.type_name.to_owned(), on_device);
        let is_this = |typed: &Typed| {
            typed.source().as_ref() == self.layouts.iter().nth_back(1)
                && typed.instance.as_ref().is_some_and(|pattern| matches(pattern, &name))
        };
        MODULES.lock().unwrap_or_else(PoisonError::into_inner).iter().find_map(|&module| {
            let mut kernels = module.manifest().ok()?.kernels.into_iter();
            kernels.find_map(|kernel| Some((module, kernel.typed.filter(is_this)?.name, kernel.name)))
        })
    }

    /// As the user would write it, but for closures, of which the host knows no place.
    pub(super) fn name(&self) -> String {
        let (mut name, mut rest) = (String::new(), self.type_name);
        while let Some((before, closure)) = rest.split_once("ptx_device::closure::Captured") {
            name.extend([before, "closure"]);
            rest = after_type(closure);
        }
        (name + rest).rsplit("__kernel_").next().unwrap_or_default().to_owned()
    }
}

/// Whether the names are the same, but for a type where the pattern has a lone `_`.
fn matches(mut pattern: &str, mut name: &str) -> bool {
    let is_in_path = |c: char| c.is_alphanumeric() || matches!(c, '_' | ':' | '\'');
    while let Some(first) = pattern.chars().next() {
        let length = pattern.find(|c| !is_in_path(c)).unwrap_or(pattern.len()).max(first.len_utf8());
        let (token, rest) = pattern.split_at(length);
        let Some(unmatched) = (if token == "_" { Some(after_type(name)) } else { name.strip_prefix(token) })
        else {
            return false;
        };
        (pattern, name) = (rest, unmatched);
    }
    name.is_empty()
}

/// Skips the type that a part of a `type_name` starts with.
fn after_type(name: &str) -> &str {
    let mut depth = 0;
    for (at, c) in name.char_indices() {
        match c {
            '<' | '(' | '[' => depth += 1,
            '>' if name[..at].ends_with('-') => {}
            '>' | ')' | ']' if depth > 0 => depth -= 1,
            '>' | ')' | ']' | ',' | ';' if depth == 0 => return &name[at..],
            ' ' if depth == 0 && name[at..].starts_with(" as ") => return &name[at..],
            _ => {}
        }
    }
    ""
}

#[cfg(test)]
mod tests {
    use std::any::type_name;
    use std::cmp::Ordering;

    #[test]
    fn only_a_lone_underscore_stands_for_a_type() {
        let name = type_name::<(Result<fn(u8) -> [i8; 2], Ordering>, &u8)>();
        for (pattern, expected) in [
            (name, true),
            ("(_, &_)", true),
            ("(core::result::Result<_, core::cmp::Ordering>, _)", true),
            ("(core::result::Result<_, core::sync::atomic::Ordering>, _)", false),
            ("(core::result::Result<_>, _)", false),
            ("(core::_::Result<_, _>, _)", false),
            ("(_, &u8", false),
        ] {
            assert_eq!(super::matches(pattern, name), expected, "{pattern}");
        }
    }
}
