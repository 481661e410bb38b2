//! Joins what the units say about their exports into the manifest's description of the module.

use std::collections::BTreeMap;

use inkwell::module::{Linkage, Module};
use ptx_abi::Interface;
use rustc_data_structures::fx::FxHashMap;

use super::inputs::Inputs;
use crate::abi::layouts;
use crate::llvm;

/// The statics and functions that the finished module shows, and the types of those and of its kernels.
pub(super) fn of(
    inputs: &Inputs,
    module: &Module<'_>,
    renamed: &FxHashMap<String, String>,
    keepers: &FxHashMap<String, Vec<String>>,
) -> Interface {
    let shown = |name: &mut String| {
        name.clone_from(&renamed.get(name).unwrap_or(name).clone());
        llvm::global_named(module, name).is_some_and(|global| global.get_linkage() == Linkage::External)
    };
    let (mut joined, mut types) = (Interface::default(), BTreeMap::new());
    for part in inputs.units.iter().map(|input| input.summary.extras.interface.clone()) {
        joined.statics.extend(part.statics);
        joined.functions.extend(part.functions);
        joined.launch = joined.launch.or(part.launch);
        part.types.into_iter().for_each(|(name, ty)| layouts::insert(&mut types, name, ty));
    }
    for item in &mut joined.statics {
        let kernels = keepers.get(&item.name).into_iter().flatten();
        item.kept_by = kernels.map(|name| renamed.get(name).unwrap_or(name).clone()).collect();
    }
    joined.statics.retain_mut(|item| shown(&mut item.name));
    joined.statics.sort_by(|a, b| a.name.cmp(&b.name));
    joined.functions.retain_mut(|function| shown(&mut function.name));
    joined.functions.sort_by(|a, b| a.name.cmp(&b.name));

    let signatures = (inputs.kernels().map(|kernel| &kernel.params))
        .chain(joined.functions.iter().map(|function| &function.params));
    let mut used: Vec<String> = (signatures.flatten().map(|param| &param.rust_type))
        .chain(joined.functions.iter().flat_map(|function| &function.result))
        .chain(joined.statics.iter().map(|item| &item.rust_type))
        .chain(inputs.kernels().flat_map(|kernel| &kernel.error))
        .chain(joined.launch.iter().flat_map(|launch| [&launch.control, &launch.record]))
        .cloned()
        .collect();
    while let Some(name) = used.pop() {
        if let Some(ty) = types.remove(&name) {
            used.extend(ty.kind.parts().into_iter().map(str::to_owned));
            used.extend(ty.elements.iter().map(|element| element.rust_type.clone()));
            joined.types.insert(name, ty);
        }
    }
    joined
}
