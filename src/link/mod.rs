//! The whole-program link: from the units of every crate to PTX, a cubin, a fatbin and a manifest.

mod cubin;
mod cubin_cache;
mod foreign;
mod initializers;
mod inputs;
mod inspection;
mod instances;
mod interface;
mod kept_constants;
mod names;
mod obstacles;
mod output;
mod program;
mod ptxas_faults;
mod remarks;
mod resolve;
mod route;
mod stack;
mod text;
mod toolkit;

use ptx_abi::{Cubin, Manifest};
use rustc_codegen_ssa::CrateInfo;
use rustc_session::Session;
use rustc_session::config::{OptLevel, OutFileName, OutputFilenames, OutputType};
use rustc_session::output::out_filename;
use rustc_structures::CrateType;

use self::foreign::Foreign;
use self::inputs::Inputs;
use self::output::Outputs;
use self::program::{Linker, Program};
use self::toolkit::{Assembled, Toolkit};
use crate::config::Config;
use crate::driver::Unit;
use crate::errors;

/// Writes the module and whatever `--emit` asks for. For a library those show its own code alone.
pub(crate) fn write_outputs(
    sess: &Session,
    names: &OutputFilenames,
    crate_info: &CrateInfo,
    units: &[Unit],
    allocator_shim: Option<&str>,
) {
    let program_types: Vec<CrateType> =
        crate_info.crate_types.iter().copied().filter(|&crate_type| crate_type != CrateType::Rlib).collect();
    let wants = |kind| names.outputs.contains_key(&kind);
    let wants_module = wants(OutputType::Exe) && !program_types.is_empty();
    let wants_ir = [OutputType::LlvmAssembly, OutputType::Bitcode, OutputType::Object].into_iter().any(wants);
    if !wants_module && !wants_ir && !wants(OutputType::Assembly) {
        return;
    }

    let config = Config::of(sess);
    let toolkit = Toolkit::new(sess, config.cuda_path.as_deref());
    let mut inputs = match program_types.first() {
        Some(&crate_type) => Inputs::of_program(sess, crate_info, crate_type, units, allocator_shim),
        None => Inputs::of_library(crate_info, units),
    };
    instances::keep_launched(sess, &mut inputs);
    let foreign = if inputs.is_program { Foreign::read(sess, &config, &toolkit) } else { Foreign::default() };
    inputs.exports.extend_from_slice(&foreign.imports);
    let linker = Linker { sess, config: &config, toolkit: &toolkit, inputs: &inputs, foreign: &foreign };
    let mut program = linker.link(wants_ir);
    let targets = program_types.iter().filter(|_| wants_module);
    let targets: Vec<_> =
        targets.map(|&kind| out_filename(sess, kind, names, crate_info.local_crate_name)).collect();
    let assembled =
        targets.iter().any(|target| extension(target) != "ptx").then(|| linker.assemble(&mut program));
    if assembled.is_none()
        && program.ptx.contains("// begin inline asm")
        && let Some(refusal) = toolkit.check(&config, &program.ptx)
    {
        linker.raise_version(&mut program, &refusal);
    }

    let mut outputs = Outputs::new(sess);
    let listings = [
        (OutputType::Assembly, program.ptx.as_bytes()),
        (OutputType::LlvmAssembly, program.ir.as_bytes()),
        (OutputType::Bitcode, &program.bitcode),
        (OutputType::Object, &program.bitcode),
    ];
    for (kind, bytes) in listings.into_iter().filter(|&(kind, _)| wants(kind)) {
        outputs.add(names.path(kind), bytes.to_vec(), kind.shorthand());
    }
    for target in targets {
        if config.inspect {
            outputs.add_beside(target.as_path(), "checks", linker.list_checks().into_bytes());
        }
        add_module(&linker, &program, assembled.as_ref(), target, &mut outputs);
    }
    outputs.commit();
}

fn extension(target: &OutFileName) -> String {
    target.as_path().extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// The extension chooses the format. Any but `ptx` and `fatbin` gets the target's own, a cubin.
fn add_module(
    linker: &Linker<'_>,
    program: &Program,
    assembled: Option<&Assembled>,
    target: OutFileName,
    outputs: &mut Outputs<'_>,
) {
    let (path, extension) = (target.as_path().to_owned(), extension(&target));
    let (kind, arch) = (OutputType::Exe.shorthand(), linker.config.arch);
    let assembled = match (&*extension, assembled) {
        ("ptx", _) | (_, None) => return outputs.add(target, program.ptx.clone().into_bytes(), kind),
        ("json", _) => errors::output_collides(linker.sess.dcx(), &path),
        (_, Some(assembled)) => assembled,
    };
    linker.warn_of_lost_performance(assembled);
    // Registers and stack are not settled until the last link.
    let description = if linker.config.relocatable {
        Cubin::new(arch.name.to_owned(), Vec::new())
    } else {
        cubin::describe(assembled, arch, program)
            .unwrap_or_else(|why| errors::cubin_disagrees(linker.sess.dcx(), &why))
    };
    linker.check_stacks(&description);
    if output::is_file(&target) {
        let mut manifest =
            Manifest::new(program.ptx_version.to_string(), program.kernels.clone(), vec![description]);
        manifest.debug = linker.config.opt_level == OptLevel::No;
        manifest.interface = program.interface.clone();
        outputs.add_beside(&path, "ptx", program.ptx.clone().into_bytes());
        outputs.add_beside(&path, "json", manifest.to_json().into_bytes());
    }
    let module = match &*extension {
        "fatbin" => linker.toolkit.fatbin(linker.config, &program.ptx, &assembled.cubin),
        _ => assembled.cubin.clone(),
    };
    outputs.add(target, module, kind);
}
