//! Chooses the instances of generic kernels that a module holds.
//!
//! A launcher takes the address of its entry, so the host's code, which is compiled for the device too, says which
//! instances the program may launch.

use std::collections::hash_map::Entry;

use ptx_abi::Kernel;
use rustc_data_structures::fx::{FxHashMap, FxHashSet};
use rustc_session::Session;

use super::inputs::Inputs;
use super::resolve;
use crate::abi::typed::code_of;
use crate::errors;

fn is_instance(kernel: &Kernel) -> bool {
    kernel.typed.as_ref().is_some_and(|typed| typed.instance.is_some())
}

/// Drops those that the crate's own units do not reach, and refuses two that the host could not tell apart.
pub(super) fn keep_launched(sess: &Session, inputs: &mut Inputs) {
    let mut instances: Vec<(usize, Kernel)> = Vec::new();
    for (unit, input) in inputs.units.iter_mut().enumerate() {
        let kernels = input.summary.extras.kernels.extract_if(.., |kernel| is_instance(kernel));
        instances.extend(kernels.map(|kernel| (unit, kernel)));
    }
    if instances.is_empty() {
        return;
    }
    let reached: FxHashSet<&str> =
        resolve::needed_symbols(sess, inputs, inputs.own).into_iter().flatten().collect();
    instances.retain(|(_, kernel)| reached.contains(kernel.name.as_str()));

    let mut kept: FxHashMap<_, String> = FxHashMap::default();
    for (unit, kernel) in instances {
        let typed = kernel.typed.as_ref().expect("it is an instance");
        match kept.entry((typed.source(), typed.instance.clone())) {
            Entry::Occupied(first) if code_of(first.get()) == code_of(&kernel.name) => {}
            Entry::Occupied(_) => errors::instances_share_a_key(sess.dcx(), &typed.name),
            Entry::Vacant(place) => {
                place.insert(kernel.name.clone());
                inputs.units[unit].summary.extras.kernels.push(kernel);
            }
        }
    }
}
