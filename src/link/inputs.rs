//! Gathers the units that a link may draw on.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use object::read::archive::ArchiveFile;
use rustc_codegen_ssa::back::rmeta_link;
use rustc_codegen_ssa::{CrateInfo, SymbolExport};
use rustc_middle::middle::exported_symbols::SymbolExportKind;
use rustc_session::Session;
use rustc_structures::CrateType;

use crate::driver::Unit;
use crate::errors;
use crate::llvm::{self, Machine};
use crate::unit::{self, AsmPiece, Binding, Extras, Summary};

pub(super) struct Input {
    pub(super) crate_name: String,
    pub(super) summary: Summary,
    file: Rc<Vec<u8>>,
    bitcode: Range<usize>,
}

impl Input {
    fn new(crate_name: &str, file: &Rc<Vec<u8>>, unit: &[u8]) -> Option<Self> {
        let (bitcode, summary) = unit::decode(unit)?;
        let start = bitcode.as_ptr().addr() - file.as_ptr().addr();
        Some(Self {
            crate_name: crate_name.to_owned(),
            summary,
            file: Rc::clone(file),
            bitcode: start..start + bitcode.len(),
        })
    }

    fn own(crate_name: &str, bytes: Vec<u8>) -> Self {
        let file = Rc::new(bytes);
        Self::new(crate_name, &file, &file).expect("this process or its incremental cache wrote the unit")
    }

    pub(super) fn bitcode(&self) -> &[u8] {
        &self.file[self.bitcode.clone()]
    }

    fn definitions(&self) -> impl Iterator<Item = &String> {
        let symbols = self.summary.symbols.iter();
        symbols.filter(|symbol| symbol.binding <= Binding::Weak).map(|symbol| &symbol.name)
    }
}

pub(super) struct Inputs {
    pub(super) units: Vec<Input>,
    /// So many of the units, the first, are this crate's.
    pub(super) own: usize,
    /// Symbols that stay visible in the module, beside the kernels.
    pub(super) exports: Vec<String>,
    /// Whether this is all the code there is. A library's listing may leave symbols undefined.
    pub(super) is_program: bool,
}

impl Inputs {
    pub(super) fn of_library(crate_info: &CrateInfo, own: &[Unit]) -> Self {
        let crate_name = crate_info.local_crate_name.as_str();
        let units: Vec<Input> = own.iter().map(|unit| Input::own(crate_name, unit.bytes.clone())).collect();
        let exports = units.iter().flat_map(Input::definitions).cloned().collect();
        Self { units, own: own.len(), exports, is_program: false }
    }

    pub(super) fn of_program(
        sess: &Session,
        crate_info: &CrateInfo,
        crate_type: CrateType,
        own: &[Unit],
        allocator_shim: Option<&str>,
    ) -> Self {
        let Self { mut units, exports: defined_here, .. } = Self::of_library(crate_info, own);
        // The host may look up any exported static. A dependency's exported functions are meant
        // for its own C interface, and stay only if something calls them.
        let is_kept = |export: &&SymbolExport| {
            export.kind != SymbolExportKind::Text || defined_here.contains(&export.name)
        };
        let exports = crate_info.exported_symbols[&crate_type]
            .iter()
            .filter(is_kept)
            .map(|export| export.name.clone())
            .collect();

        units.extend(allocator_shim.map(|ir| Input::own("the allocator shim", unit_from_ir(ir))));
        for krate in &crate_info.used_crates {
            let name = crate_info.crate_name[krate].as_str();
            let Some(path) = &crate_info.used_crate_source[krate].rlib else {
                errors::missing_rlib(sess.dcx(), name)
            };
            units.extend(read_rlib(sess, name, path));
        }
        Self { units, own: own.len(), exports, is_program: true }
    }

    pub(super) fn kernels(&self) -> impl Iterator<Item = &ptx_abi::Kernel> {
        self.units.iter().flat_map(|input| &input.summary.extras.kernels)
    }

    pub(super) fn global_asm(&self) -> impl Iterator<Item = &AsmPiece> {
        self.units.iter().flat_map(|input| &input.summary.extras.global_asm)
    }

    /// The symbols that `global_asm!` names, which LLVM cannot see a use of.
    pub(super) fn asm_symbols(&self) -> impl Iterator<Item = &String> {
        self.global_asm().filter_map(|piece| match piece {
            AsmPiece::Symbol(name) => Some(name),
            AsmPiece::Text(_) => None,
        })
    }

    /// Everything that must be in the module.
    pub(super) fn roots(&self) -> impl Iterator<Item = &String> {
        self.kernels().map(|kernel| &kernel.name).chain(self.asm_symbols()).chain(&self.exports)
    }
}

fn unit_from_ir(ir: &str) -> Vec<u8> {
    let context = llvm::new_context();
    let module = llvm::parse_ir(&context, ir).expect("the backend wrote it");
    Machine::portable().adopt(&module);
    unit::encode(&module, Extras::default())
}

fn read_rlib(sess: &Session, crate_name: &str, path: &Path) -> Vec<Input> {
    let file = Rc::new(fs::read(path).unwrap_or_else(|error| errors::cannot_read(sess.dcx(), path, &error)));
    let damaged = |error: object::Error| -> ! { errors::cannot_read(sess.dcx(), path, &error) };
    let archive = ArchiveFile::parse(&file[..]).unwrap_or_else(|error| damaged(error));
    let members = archive.members().map(|member| member.unwrap_or_else(|error| damaged(error)));
    let listed =
        rmeta_link::read_from_data(&file, path).unwrap_or_else(|| errors::foreign_rlib(sess.dcx(), path));
    members
        .filter(|member| listed.rust_object_files.iter().any(|name| name.as_bytes() == member.name()))
        .map(|member| member.data(&file[..]).unwrap_or_else(|error| damaged(error)))
        .map(|unit| {
            Input::new(crate_name, &file, unit).unwrap_or_else(|| errors::foreign_rlib(sess.dcx(), path))
        })
        .collect()
}
