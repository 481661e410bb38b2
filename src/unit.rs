//! A compiled codegen unit, as an rlib stores it: bitcode, then a summary of its symbols.
//!
//! The summary lets the link find what the kernels reach without opening any bitcode. The file
//! starts with LLVM's wrapper header, so `llvm-dis` reads it and ignores the summary.

use inkwell::module::{Linkage, Module};
use ptx_abi::{Interface, Kernel};
use rustc_data_structures::fx::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::llvm::{self, Node};

const WRAPPER_MAGIC: u32 = 0x0B17_C0DE;
/// Magic, version, offset of the bitcode, its size, and a processor type.
const WRAPPER_SIZE: usize = 20;
/// Precedes the summary. Units are build products, so one of another version is rebuilt, not migrated.
const SUMMARY_MAGIC: &[u8] = b"ptx-unit 1\n";

/// What a unit holds that LLVM has no place for.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Extras {
    pub(crate) kernels: Vec<Kernel>,
    #[serde(default)]
    pub(crate) interface: Interface,
    pub(crate) global_asm: Vec<AsmPiece>,
    /// The statics in which safe code could store a reference.
    #[serde(default)]
    pub(crate) reference_cells: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum AsmPiece {
    Text(String),
    Symbol(String),
}

/// In the order in which the link prefers them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Binding {
    Strong,
    Weak,
    Local,
    Undefined,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Symbol {
    /// Empty for a local symbol.
    pub(crate) name: String,
    pub(crate) binding: Binding,
    /// The symbols of the same unit that the definition refers to.
    pub(crate) uses: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) symbols: Vec<Symbol>,
    pub(crate) extras: Extras,
}

pub(crate) fn encode(module: &Module<'_>, extras: Extras) -> Vec<u8> {
    let globals = llvm::global_values(module);
    let indices: FxHashMap<Node<'_>, usize> =
        globals.iter().map(|&global| Node::from(global)).zip(0..).collect();
    let symbol = |&global: &inkwell::values::GlobalValue<'_>| {
        let binding = match global.get_linkage() {
            _ if global.is_declaration() => Binding::Undefined,
            Linkage::External => Binding::Strong,
            Linkage::Internal | Linkage::Private => Binding::Local,
            _ => Binding::Weak,
        };
        let node = Node::from(global);
        let mut uses: Vec<usize> = node.references().iter().map(|used| indices[used]).collect();
        uses.sort_unstable();
        uses.dedup();
        let name = if binding == Binding::Local { String::new() } else { node.name().into_owned() };
        Symbol { name, binding, uses }
    };
    let summary = Summary { symbols: globals.iter().map(symbol).collect(), extras };

    let bitcode = llvm::to_bitcode(module);
    let size = u32::try_from(bitcode.len()).expect("LLVM cannot read 4 GiB of bitcode either");
    let mut bytes: Vec<u8> = [WRAPPER_MAGIC, 0, WRAPPER_SIZE as u32, size, 0].map(u32::to_le_bytes).concat();
    bytes.extend(bitcode);
    bytes.extend(SUMMARY_MAGIC);
    serde_json::to_writer(&mut bytes, &summary).expect("a summary holds only strings, numbers and lists");
    // LLVM's reader wants whole words.
    bytes.resize(bytes.len().next_multiple_of(4), b'\n');
    bytes
}

/// The bitcode and the summary, or `None` for a file that this backend did not write.
pub(crate) fn decode(bytes: &[u8]) -> Option<(&[u8], Summary)> {
    let (header, body) = bytes.split_first_chunk::<WRAPPER_SIZE>()?;
    let word = |index: usize| u32::from_le_bytes(header.as_chunks::<4>().0[index]);
    let (bitcode, rest) = body.split_at_checked(word(3) as usize).filter(|_| word(0) == WRAPPER_MAGIC)?;
    let summary: Summary = serde_json::from_slice(rest.strip_prefix(SUMMARY_MAGIC)?).ok()?;
    let in_range =
        summary.symbols.iter().flat_map(|symbol| &symbol.uses).all(|&used| used < summary.symbols.len());
    in_range.then_some((bitcode, summary))
}
