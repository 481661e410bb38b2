//! `cargo ptx build --lib-c`.

use ptx_system::{Result, process};

use crate::cargo::Module;

pub(crate) fn write(module: &Module) -> Result {
    let fatbin = std::fs::read(&module.fatbin)
        .map_err(|error| format!("cannot read {}: {error}", module.fatbin.display()))?;
    // C++ has no name for the types and closures that Rust code has chosen.
    let mut manifest = module.manifest.clone();
    manifest.kernels.retain(|kernel| kernel.typed.as_ref().is_none_or(|typed| typed.instance.is_none()));
    manifest.kernels.retain(|kernel| {
        let types = &module.manifest.interface.types;
        let param = kernel.params.iter().find(|param| ptx_python::needs_rust(types, &param.rust_type));
        let warn = |param: &&ptx_abi::Param| {
            eprintln!(
                "warning: C++ cannot call the kernel `{}`: only Rust can pass `{}`",
                kernel.name, param.name
            );
        };
        param.inspect(warn).is_none()
    });
    let [header, library] = ptx_cxx::write_library(&module.name, &manifest, &fatbin, &module.profile_folder)
        .map_err(|error| error.to_string())?;
    process::step("ready", format_args!("{} and {}", header.display(), library.display()));
    Ok(())
}
