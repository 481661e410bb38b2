//! Gives a `#[kernel]` a second entry, which is compiled under facts that its launcher tests.
//!
//! ```text
//! saxpy { for (i, y) in y { check(i < x.len); .. } }
//!   =>  saxpy, as it was
//!       saxpy$specialized { if i < y.len { .. } }    given y.len <= threads, y.len <= x.len
//! ```
//!
//! [`entry`] makes the copy, and each later pass adds the [`Facts`] that its changes need. A launch of which one
//! fails takes the general entry, so both give the same results and the same panics.

pub(crate) mod alignment;
pub(crate) mod coarsen;
pub(crate) mod divisions;
pub(crate) mod entry;
pub(crate) mod hoist_checks;
pub(crate) mod narrow;

use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use ptx_abi::specialized::{Coarsening, Place, Specialized};

use crate::llvm::{self, Emitter, GepFlags, Node, Type, Value};
use crate::passes::analysis::facts::{Facts, Passed};
use crate::passes::analysis::ranges::{POSITION, THREADS};
use crate::passes::analysis::symbolic::Term;
use crate::passes::calls_of;

/// On a general entry, the JSON of its [`Specialized`].
const DESCRIPTION: &str = "ptx-specialized";

pub(crate) struct Entry<'ll> {
    general: FunctionValue<'ll>,
    function: FunctionValue<'ll>,
    dimensions: u32,
    facts: Facts,
    /// Its `items` are given by the term.
    coarsening: Option<(Coarsening, Term)>,
}

/// What the link has made for the kernel of this name.
pub(crate) fn description(module: &Module<'_>, kernel: &str) -> Option<Specialized> {
    let attribute = module.get_function(kernel)?.get_string_attribute(AttributeLoc::Function, DESCRIPTION)?;
    Some(serde_json::from_slice(attribute.get_string_value().to_bytes()).expect("`finish` wrote it"))
}

/// Records the facts, and computes the positions that stood in as calls.
pub(crate) fn finish<'ll>(ll: &Emitter<'_, 'll>, entries: Vec<Entry<'ll>>) -> usize {
    let count = entries.len();
    for Entry { general, function, dimensions, facts, coarsening } in entries {
        let described = facts.program().and_then(|mut program| {
            let coarsening = match coarsening {
                Some((coarsening, items)) => Some(Coarsening { items: program.term(&items)?, ..coarsening }),
                None => None,
            };
            let name = Node::from(function).name().into_owned();
            Some(Specialized {
                name,
                dimensions,
                block: facts.block,
                steps: program.into_steps(),
                coarsening,
            })
        });
        let Some(described) = described else {
            // SAFETY: nothing refers to a kernel, and this was the only handle.
            unsafe { function.delete() };
            continue;
        };
        let text = serde_json::to_string(&described).expect("it holds only strings and numbers");
        general.add_attribute(AttributeLoc::Function, ll.context.create_string_attribute(DESCRIPTION, &text));
        for call in llvm::instructions(function)
            .into_iter()
            .filter(|call| call.calls(POSITION) || call.calls(THREADS))
        {
            compute_position(ll, call, facts.block);
        }
    }
    count
}

fn compute_position<'ll>(ll: &Emitter<'_, 'll>, call: Node<'ll>, block: Option<[u32; 3]>) {
    let axis = call.operand(0).as_constant().expect("`entry` wrote a constant") as usize;
    ll.go_before(call);
    let read = |register: &str| {
        let name = format!("llvm.nvvm.read.ptx.sreg.{register}.{}", ["x", "y", "z"][axis]);
        Node::from(ll.intrinsic(&name, &[], &[])).value()
    };
    let size = block.map_or_else(|| read("ntid"), |block| word(ll, block[axis].into()));
    let result = match call.calls(POSITION) {
        true => exact(ll, Op::Add, exact(ll, Op::Mul, read("ctaid"), size), read("tid")),
        false => exact(ll, Op::Mul, read("nctaid"), size),
    };
    call.replace_instruction(Some(result));
}

/// A sum or a product that is known to stay below 2^31.
fn exact<'ll>(ll: &Emitter<'_, 'll>, op: Op, a: Value<'ll>, b: Value<'ll>) -> Value<'ll> {
    let result = ll.binary(op, a, b);
    Node::from(result).set_no_wrap(true, true);
    result
}

fn word<'ll>(ll: &Emitter<'_, 'll>, number: u64) -> Value<'ll> {
    ll.constant(ll.int(32), number.into())
}

fn calls_in<'ll>(ll: &Emitter<'_, 'll>, function: FunctionValue<'ll>, name: &str) -> Vec<Node<'ll>> {
    calls_of(ll.module, name).into_iter().filter(|call| call.parent_function() == function).collect()
}

/// Reads a word or an address from the parameters of the kernel that is being built.
fn read_argument<'ll>(ll: &Emitter<'_, 'll>, Place(index, offset): Place, ty: Type<'ll>) -> Value<'ll> {
    let param = ll.function().get_nth_param(index.into()).expect("the kernel has this parameter");
    let address = ll.gep(ll.int(8), param, &[ll.constant(ll.int(64), offset.into())], GepFlags::InBounds);
    let value = ll.load(ty, address, if ty.is_pointer_type() { 8 } else { 4 });
    ll.annotate(value, "noundef", &[]);
    value
}

fn read_trailer<'ll>(ll: &Emitter<'_, 'll>, offset: usize) -> Value<'ll> {
    read_argument(ll, Place((ll.function().count_params() - 1) as u16, offset as u16), ll.int(32))
}

/// Has the launcher work out a word, unless the trailer is full.
fn read_passed<'ll>(ll: &Emitter<'_, 'll>, facts: &mut Facts, word: Passed) -> Option<Value<'ll>> {
    Some(read_trailer(ll, facts.pass(word)?))
}
