//! The operations that the lanes of a warp carry out together.
//!
//! A lane waits until every lane in its member mask that has not exited is at an operation of the same kind
//! with the same mask. They need not be at the same instruction, except for the aligned matrix operations.

use smallvec::SmallVec;

use super::atomic::combine;
use super::participant::Party;
use crate::exec::executor::Executor;
use crate::exec::state::warp::{Group, State};
use crate::fault::{FaultKind, Result};
use crate::ir::{Collective, Op, Operand, Shuffle, Vote};
use crate::lanes::{Mask, Registers, first_lane, lanes};

/// What a shuffle reads from a lane that takes no part. The manual leaves it undefined.
const UNDEFINED: u64 = 0xdead_beef;

/// The lane that a shuffle reads, and whether it is in range.
fn shuffle_source(mode: Shuffle, lane: usize, b: u64, c: u64) -> (usize, bool) {
    let (lane, b, clamp, segment) = (lane as i64, b as i64 & 31, c as i64 & 31, (c >> 8) as i64 & 31);
    let (min_lane, max_lane) = (lane & segment, lane & segment | clamp & !segment);
    let source = match mode {
        Shuffle::Up => lane - b,
        Shuffle::Down => lane + b,
        Shuffle::Butterfly => lane ^ b,
        Shuffle::Index => min_lane | b & !segment,
    };
    let is_in_range = if mode == Shuffle::Up { source >= max_lane } else { source <= max_lane };
    (if is_in_range { source } else { lane } as usize, is_in_range)
}

impl<'a> Executor<'a> {
    pub(crate) fn join_collective(
        &mut self,
        registers: &Registers,
        members: Operand,
        mask: Mask,
    ) -> Result<()> {
        if let Some(lane) = lanes(mask).find(|&lane| registers.get(members, lane) >> lane & 1 == 0) {
            let message = format!(
                "is lane {lane}, which its own member mask {:#010x} leaves out",
                registers.get(members, lane) as u32
            );
            return Err(self.fault(FaultKind::WarpMask, lane, &message));
        }
        self.warp.add(Group { mask, state: State::AtCollective, ..self.group });
        self.complete_collectives()
    }

    fn parties(&mut self) -> SmallVec<[Party<'a>; 2]> {
        let mut parties = SmallVec::new();
        for index in 0..self.warp.groups.len() {
            let group = self.warp.groups[index];
            let instruction = self.warp.instruction(self.module, &group);
            if let (State::AtCollective, Op::Collective(op)) = (group.state, instruction.op) {
                let list = &self.function(group.frame).lists[instruction.list as usize];
                parties.push(Party {
                    group,
                    op,
                    instruction,
                    list,
                    registers: self.warp.registers(self.module, group.frame),
                });
            }
        }
        parties
    }

    /// Carries out every operation whose members have all come.
    pub(crate) fn complete_collectives(&mut self) -> Result<()> {
        let parties = self.parties();
        let mut undecided = parties.iter().fold(0, |mask, party| mask | party.group.mask);
        for party in &parties {
            while party.group.mask & undecided != 0 {
                let members = party.members(first_lane(party.group.mask & undecided));
                let is_aligned = matches!(party.op, Collective::Matrix(_));
                let alike = parties.iter().filter(|other| {
                    other.op == party.op
                        && (!is_aligned || std::ptr::eq(other.instruction, party.instruction))
                });
                let present: SmallVec<[_; 2]> = alike
                    .map(|other| Party {
                        group: Group { mask: other.naming(members) & undecided, ..other.group },
                        ..*other
                    })
                    .collect();
                let mask = present.iter().fold(0, |mask, party| mask | party.group.mask);
                undecided &= !mask;
                if mask == members & self.warp.live {
                    self.carry_out(party.op, &present, mask)?;
                    self.warp.resume(mask);
                }
            }
        }
        Ok(())
    }

    fn carry_out(&mut self, op: Collective, parties: &[Party<'_>], mask: Mask) -> Result<()> {
        let each_lane =
            || parties.iter().flat_map(|party| lanes(party.group.mask).map(move |lane| (party, lane)));
        let mut values = [UNDEFINED; 32];
        each_lane().for_each(|(party, lane)| values[lane] = party.operand(2, lane));
        let those = |test: &dyn Fn(u64) -> bool| {
            lanes(mask).filter(|&lane| test(values[lane])).fold(0, |all, lane| all | 1 << lane)
        };
        let write = |result: &dyn Fn(&Party<'_>, usize) -> (u64, bool)| {
            for (party, lane) in each_lane() {
                let (value, predicate) = result(party, lane);
                party.registers.set(party.instruction.operands[0], lane, value);
                party.list.outputs.iter().for_each(|&p| party.registers.set(p, lane, predicate.into()));
            }
        };
        let leader = first_lane(mask);
        match op {
            Collective::Sync => {
                self.block
                    .observers
                    .knowledge
                    .iter_mut()
                    .for_each(|knowledge| knowledge.sync_warp(self.warp.index, mask));
            }
            Collective::Shuffle(mode) => write(&|party, lane| {
                let c = party.registers.get(party.list.inputs[0], lane);
                let (source, is_in_range) = shuffle_source(mode, lane, party.operand(3, lane), c);
                (values[source], is_in_range)
            }),
            Collective::Vote(mode) => {
                let ballot: Mask = those(&|value| value & 1 != 0);
                let result = match mode {
                    Vote::All => (ballot == mask).into(),
                    Vote::Any => (ballot != 0).into(),
                    Vote::Uniform => (ballot == mask || ballot == 0).into(),
                    Vote::Ballot => ballot.into(),
                };
                write(&|_, _| (result, false));
            }
            Collective::MatchAny(ty) => {
                write(&|_, lane| (those(&|value| ty.truncate(value ^ values[lane]) == 0).into(), false))
            }
            Collective::MatchAll(ty) => {
                let all_match = those(&|value| ty.truncate(value ^ values[leader]) == 0) == mask;
                write(&|_, _| (if all_match { mask.into() } else { 0 }, all_match));
            }
            Collective::Reduce(op, ty) => {
                let result = lanes(mask)
                    .skip(1)
                    .fold(values[leader], |sum, lane| combine(op, ty, sum, values[lane], 0));
                write(&|_, _| (result, false));
            }
            Collective::Elect => write(&|_, lane| (leader as u64, lane == leader)),
            Collective::Matrix(op) => {
                // An exit may have completed it, so a report must not name the running group.
                let running = std::mem::replace(&mut self.group, Group { mask, ..parties[0].group });
                self.matrix(op, parties, mask)?;
                self.group = running;
            }
        }
        Ok(())
    }
}
