//! Linear-scan register allocation (Poletto and Sarkar, 1999), without spills. It keeps frames small enough
//! for the host's cache.
//!
//! There is no liveness analysis. A live interval runs from a register's first occurrence to its last,
//! widened to every loop that it overlaps, since only a backward branch can carry a value outside that range.
//! An interval that starts with a definition and contains no branch target needs no widening.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::ir::{Function, Operand};

#[derive(Clone, Copy)]
struct LiveInterval {
    start: u32,
    end: u32,
    /// Its first occurrence is an unpredicated write, so no earlier value is live.
    starts_at_definition: bool,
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

fn intervals(function: &Function, is_call_parameter: &[bool]) -> Vec<Option<LiveInterval>> {
    let mut intervals: Vec<Option<LiveInterval>> = vec![None; is_call_parameter.len()];
    for (pc, instruction) in (0..).zip(&function.code) {
        let list = &function.lists[instruction.list as usize];
        let mut mention = |operand: &Operand, overwrites: bool| {
            if !operand.is_constant() {
                let starts_at_definition = overwrites || is_call_parameter[operand.index()];
                intervals[operand.index()]
                    .get_or_insert(LiveInterval { start: pc, end: pc, starts_at_definition })
                    .end = pc;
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
    for interval in intervals.iter_mut().flatten() {
        let next_label = labels.get(labels.partition_point(|&label| label <= interval.start));
        if !interval.starts_at_definition || next_label.is_some_and(|&label| label <= interval.end) {
            interval.start = loop_at(interval.start).map_or(interval.start, |range| range.0);
            interval.end = loop_at(interval.end).map_or(interval.end, |range| range.1);
        }
    }
    intervals
}

/// The first `precolored` registers, which hold the arguments and the result, keep their numbers.
pub(super) fn allocate(function: &mut Function, is_call_parameter: &[bool], precolored: u32) {
    let intervals = intervals(function, is_call_parameter).into_iter().enumerate().skip(precolored as usize);
    let mut intervals: Vec<_> =
        intervals.filter_map(|(index, interval)| Some((interval?.start, interval?.end, index))).collect();
    intervals.sort_unstable_by_key(|interval| interval.0);
    let mut numbers: Vec<u32> = (0..is_call_parameter.len() as u32).collect();
    let (mut in_use, mut free, mut count) = (BinaryHeap::new(), Vec::new(), precolored);
    for (start, end, index) in intervals {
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
