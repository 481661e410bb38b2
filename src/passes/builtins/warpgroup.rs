//! Writes the assembly for `wgmma`, which has up to 134 operands and too many forms for `asm!` to list.
//!
//! ```text
//! __ptx_wgmma(BF16, 256, 0, sums, ..)  =>  load 128 sums; wgmma.mma_async.m64n256k16..; store 128 sums
//! __ptx_pin(128, sums)                 =>  the same around no instruction
//! ```

use std::ops::Range;

use inkwell::attributes::AttributeLoc;
use ptx_abi::builtins::{Factor, PIN, WGMMA, wgmma_flags};

use super::{constant_argument, lower_calls};
use crate::llvm::{Emitter, GepFlags, Node, Value, enum_attribute};

/// The most sums that a thread has of one product.
const MOST_SUMS: u64 = 128;

/// A debug build keeps the sums in memory, so there each product waits for itself.
pub(crate) fn lower(ll: &Emitter<'_, '_>, is_debug: bool) -> usize {
    let pins = lower_calls(ll.module, PIN, |call| {
        let count = constant_argument(call, 0).filter(|count| (2..=MOST_SUMS).contains(count))?;
        ll.go_before(call);
        if !is_debug {
            update(ll, "", (call.operands().nth(1)?.as_value()?, count), &[]);
        }
        call.replace_instruction(None);
        Some(())
    });
    pins + lower_calls(ll.module, WGMMA, |call| multiply(ll, call, is_debug))
}

fn multiply<'ll>(ll: &Emitter<'_, 'll>, call: Node<'ll>, waits: bool) -> Option<()> {
    let (factor, flags) =
        (Factor::from_number(constant_argument(call, 0)?)?, constant_argument(call, 2)? as u32);
    let count =
        constant_argument(call, 1).map(|columns| columns / 2).filter(|n| (4..=MOST_SUMS).contains(n))?;
    let [sums, held, a, b] = [3, 4, 5, 6].map(|index| call.operands().nth(index)?.as_value());
    let is = |flag: u32| u8::from(flags & flag != 0);
    let is_held = is(wgmma_flags::A_IS_HELD) == 1;
    let (k, sum, name) = match factor {
        Factor::F16 => (16, "f32", "f16"),
        Factor::BF16 => (16, "f32", "bf16"),
        Factor::TF32 => (8, "f32", "tf32"),
        Factor::E4M3 => (32, "f32", "e4m3"),
        Factor::E5M2 => (32, "f32", "e5m2"),
        Factor::I8 => (32, "s32", "s8"),
        Factor::U8 => (32, "s32", "u8"),
    };
    ll.go_before(call);
    let mut inputs =
        if is_held { words(ll, held?, 4).map(|at| ll.load(ll.int(32), at, 4)).collect() } else { vec![a?] };
    inputs.push(b?);

    let list = |range: Range<u64>| Vec::from_iter(range.map(|index| format!("${index}"))).join(", ");
    let last = 2 * count + inputs.len() as u64 - 1;
    let a = if is_held { format!("{{{}}}", list(2 * count..last)) } else { list(2 * count..last) };
    let options = match (sum, k) {
        ("s32", _) => String::new(),
        (_, 16) if is_held => format!(", 1, 1, {}", is(wgmma_flags::B_IS_TRANSPOSED)),
        (_, 16) => {
            format!(", 1, 1, {}, {}", is(wgmma_flags::A_IS_TRANSPOSED), is(wgmma_flags::B_IS_TRANSPOSED))
        }
        _ => ", 1, 1".to_owned(),
    };
    let form = format!("m64n{}k{k}.{sum}.{name}.{name}", 2 * count);
    let mut text =
        format!("wgmma.mma_async.sync.aligned.{form} {{{}}}, {a}, ${last}, 1{options};", list(0..count));
    if waits {
        text = format!(
            "wgmma.fence.sync.aligned; {text} wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
        );
    }
    update(ll, &text, (sums?, count), &inputs);
    call.replace_instruction(None);
    Some(())
}

fn words<'ll>(ll: &Emitter<'_, 'll>, start: Value<'ll>, count: u64) -> impl Iterator<Item = Value<'ll>> {
    (0..count).map(move |index| {
        ll.gep(ll.int(8), start, &[ll.constant(ll.int(64), (4 * index).into())], GepFlags::InBounds)
    })
}

/// Emits assembly that changes `count` words in place. They are its first operands, and `inputs` its last.
fn update<'ll>(ll: &Emitter<'_, 'll>, text: &str, (start, count): (Value<'ll>, u64), inputs: &[Value<'ll>]) {
    let places: Vec<Value<'ll>> = words(ll, start, count).collect();
    let old = places.iter().map(|&place| ll.load(ll.int(32), place, 4));
    let operands: Vec<Value<'ll>> = old.chain(inputs.iter().copied()).collect();
    let tied: String = (0..count).map(|index| format!("{index},")).collect();
    let others: String =
        inputs.iter().map(|input| if input.get_type() == ll.int(64) { "l," } else { "r," }).collect();
    let constraints = format!("{}{tied}{others}~{{memory}}", "=r,".repeat(places.len()));
    let result = ll.context.struct_type(&vec![ll.int(32); places.len()], false);
    let asm = ll.asm(text, &constraints, &operands, Some(result.into()), true);
    asm.add_attribute(AttributeLoc::Function, enum_attribute(ll.context, "convergent", 0));
    for (index, place) in (0..).zip(places) {
        ll.store(ll.field(Node::from(asm).value(), index), place, 4);
    }
}
