//! Turns a division by a value of the launch into a product. A GPU has no division, and takes some 20
//! instructions for one.
//!
//! ```text
//! i / columns  =>  (mulhi(i, multiplier) + i) >> shift
//! ```
//!
//! The launcher works out both words, by [`ptx_abi::specialized::reciprocal`], or the whole result if the
//! dividend too is the same in all threads.

use inkwell::values::InstructionOpcode as Op;
use rustc_data_structures::fx::FxIndexMap;

use super::{Entry, read_passed};
use crate::llvm::{self, Emitter, Node, Value, block_of};
use crate::passes::analysis::cfg::Cfg;
use crate::passes::analysis::facts::Passed;
use crate::passes::analysis::ranges::Ranges;

pub(crate) fn multiply<'ll>(ll: &Emitter<'_, 'll>, entries: &mut [Entry<'ll>]) -> usize {
    let mut count = 0;
    for entry in entries {
        let cfg = Cfg::of(entry.function).expect("the kernel is defined");
        let mut ranges = Ranges::new(&cfg, &mut entry.facts);
        // Each value of the launch that needs a division, and then each other division.
        let (mut uniform, mut results) = (FxIndexMap::default(), Vec::new());
        for node in cfg.blocks.iter().copied().flat_map(llvm::contents).collect::<Vec<_>>() {
            let is_division = matches!(node.opcode(), Some(Op::UDiv | Op::URem | Op::SDiv | Op::SRem));
            if !is_division && !node.operands().any(|operand| uniform.contains_key(&operand)) {
                continue;
            }
            let point = ranges.at(block_of(node));
            let range = [false, true].into_iter().find_map(|is_signed| {
                ranges.read(node, point, is_signed).filter(|it| it.uniform().is_some())
            });
            let is_test = node.opcode() == Some(Op::ICmp) && node.operand(1).as_constant().is_some();
            if range.is_some() && node.bits() == Some(32) || is_test {
                uniform.insert(node, range);
            } else if is_division && node.bits() == Some(32) {
                results.extend(by_reciprocal(ll, &mut ranges, node).map(|result| (node, result)));
            }
        }
        for (&node, range) in &uniform {
            let is_passed = |user: &Node<'ll>| uniform.get(user).is_some_and(Option::is_some);
            let is_inner = |user: Node<'ll>| {
                is_passed(&user) || uniform.contains_key(&user) && user.users().iter().all(is_passed)
            };
            if let Some(range) = range.as_ref().filter(|_| !node.users().into_iter().all(is_inner))
                && ranges.require(ranges.at(block_of(node)), &range.premises).is_some()
            {
                ll.go_after(node);
                results.extend(
                    read_passed(ll, ranges.facts, Passed::Value(range.low.clone())).map(|word| (node, word)),
                );
            }
        }
        count += results.len();
        results.into_iter().for_each(|(division, result)| division.replace_instruction(Some(result)));
    }
    count
}

fn by_reciprocal<'ll>(
    ll: &Emitter<'_, 'll>,
    ranges: &mut Ranges<'_, 'll>,
    division: Node<'ll>,
) -> Option<Value<'ll>> {
    let (op, point) = (division.opcode()?, ranges.at(block_of(division)));
    let is_signed = matches!(op, Op::SDiv | Op::SRem);
    ll.go_before(division);
    let [dividend, divisor] = [0, 1].map(|index| {
        let range = ranges.read(division.operand(index), point, is_signed)?;
        ranges.within(range, 0, u32::MAX.into())
    });
    let (dividend, divisor) = (dividend?, divisor?);
    let by = divisor.uniform().filter(|by| by.as_constant().is_none())?;
    ranges.require(
        point,
        &[&divisor.premises[..], if is_signed { &dividend.premises } else { &[] }].concat(),
    )?;
    let multiplier = read_passed(ll, ranges.facts, Passed::Multiplier(by.clone()))?;
    let shift = read_passed(ll, ranges.facts, Passed::Shift(by.clone()))?;

    let (n, d) = (division.operand(0).value(), division.operand(1).value());
    let high = Node::from(ll.intrinsic("llvm.nvvm.mulhi.ui", &[], &[n, multiplier])).value();
    // Otherwise the sum may have 33 bits, and the shift be 32.
    let rooms = [&dividend.high, by].map(|most| (-most).offset(i32::MAX.into()));
    let is_short = ranges.know(point, &[&dividend.premises[..], &rooms].concat());
    let [high, wide, shift] =
        [high, n, shift].map(|word| ll.resize_int(word, ll.int(if is_short { 32 } else { 64 }), false));
    let quotient =
        ll.resize_int(ll.binary(Op::LShr, ll.binary(Op::Add, high, wide), shift), ll.int(32), false);
    Some(if matches!(op, Op::UDiv | Op::SDiv) {
        quotient
    } else {
        ll.binary(Op::Sub, n, ll.binary(Op::Mul, quotient, d))
    })
}
