//! Finds the instances of generic kernels, which lie in the module of whichever crate chose their arguments.
//!
//! A fingerprint of the source says which kernel is meant, and a closure's type holds one too. The types must go by
//! their names, since stable Rust has no constant that identifies a type. If two compilers should ever name one differently, the
//! instance is reported as missing.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError, RwLock};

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
        let key = Some((*self.layouts.iter().nth_back(1)?, ptx_abi::portable_name(self.type_name)));
        MODULES.lock().unwrap_or_else(PoisonError::into_inner).iter().find_map(|&module| {
            module.manifest().ok()?.kernels.into_iter().find_map(|kernel| {
                Some((module, kernel.typed.filter(|typed| typed.key() == key)?.name, kernel.name))
            })
        })
    }
}
