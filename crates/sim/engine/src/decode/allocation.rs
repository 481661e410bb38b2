//! Maps a function's virtual registers onto few real ones, so that frames are small and stay in the cache.
//!
//! This is linear scan. A register lives from its first mention to its last, widened to every loop that
//! this touches, since a value can reach code outside that span only by a backward branch. A register
//! that is written and then used with no label in between needs no widening.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::ir::{Function, Operand};

#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u32,
    /// Its first mention replaces whatever it held.
    starts_fresh: bool,
}

/// The ranges of code that backward branches cover, merged and in order.
fn loops(function: &Function) -> Vec<(u32, u32)> {
    let mut merged: Vec<(u32, u32)> = Vec::new();
    for pc in 0..function.code.len() as u32 {
        let Some(mut start) = function.targets(pc as usize).iter().copied().min().filter(|&to| to <= pc)
        else {
            continue;
        };
        while let Some((earlier, _)) = merged.pop_if(|(_, end)| *end >= start) {
            start = start.min(earlier);
        }
        merged.push((start, pc));
    }
    merged
}

fn spans(function: &Function, is_call_parameter: &[bool]) -> Vec<Option<Span>> {
    let mut spans: Vec<Option<Span>> = vec![None; is_call_parameter.len()];
    for (pc, instruction) in (0..).zip(&function.code) {
        let list = &function.lists[instruction.list as usize];
        let mut mention = |operand: &Operand, overwrites: bool| {
            if !operand.is_constant() {
                let starts_fresh = overwrites || is_call_parameter[operand.index()];
                spans[operand.index()].get_or_insert(Span { start: pc, end: pc, starts_fresh }).end = pc;
            }
        };
        let (destination, sources) = instruction.operands.split_at(1);
        sources.iter().chain(&list.inputs).chain([&instruction.guard]).for_each(|read| mention(read, false));
        let always_runs = instruction.guard == Operand::ZERO;
        destination.iter().chain(&list.outputs).for_each(|written| mention(written, always_runs));
    }
    let mut labels: Vec<u32> =
        (0..function.code.len()).flat_map(|pc| function.targets(pc)).copied().collect();
    labels.sort_unstable();
    let loops = loops(function);
    let loop_at =
        |pc: u32| loops.get(loops.partition_point(|range| range.1 < pc)).filter(|range| range.0 <= pc);
    for span in spans.iter_mut().flatten() {
        let next_label = labels.get(labels.partition_point(|&label| label <= span.start));
        if !span.starts_fresh || next_label.is_some_and(|&label| label <= span.end) {
            span.start = loop_at(span.start).map_or(span.start, |range| range.0);
            span.end = loop_at(span.end).map_or(span.end, |range| range.1);
        }
    }
    spans
}

/// The first `pinned` registers, which hold the arguments and the result, keep their numbers.
pub(super) fn allocate(function: &mut Function, is_call_parameter: &[bool], pinned: u32) {
    let spans = spans(function, is_call_parameter).into_iter().enumerate().skip(pinned as usize);
    let mut spans: Vec<_> = spans.filter_map(|(index, span)| Some((span?.start, span?.end, index))).collect();
    spans.sort_unstable_by_key(|span| span.0);
    let mut numbers: Vec<u32> = (0..is_call_parameter.len() as u32).collect();
    let (mut in_use, mut free, mut count) = (BinaryHeap::new(), Vec::new(), pinned);
    for (start, end, index) in spans {
        while let Some(&Reverse((last, number))) = in_use.peek()
            && last < start
        {
            free.push(number);
            in_use.pop();
        }
        numbers[index] = free.pop().unwrap_or_else(|| {
            count += 1;
            count - 1
        });
        in_use.push(Reverse((end, numbers[index])));
    }
    let in_code = function.code.iter_mut().flat_map(|i| i.operands.iter_mut().chain([&mut i.guard]));
    let in_lists = function.lists.iter_mut().flat_map(|list| list.inputs.iter_mut().chain(&mut list.outputs));
    for operand in in_code.chain(in_lists).filter(|operand| !operand.is_constant()) {
        *operand = Operand::register(numbers[operand.index()]);
    }
    function.register_count = count;
}
