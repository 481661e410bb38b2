//! The warp-synchronous operations: [`shfl.sync`], `vote.sync`, `match.sync`, `redux.sync`, `elect.sync`,
//! `bar.warp.sync` and the matrix instructions.
//!
//! A lane blocks until every lane in its member mask that has not exited is at an operation of the same kind
//! with the same mask. As on sm_70 and later they need not be at the same instruction, except for the matrix
//! instructions, which are `.aligned`. A mask that is never met shows as a deadlock of the block.
//!
//! [`shfl.sync`]: https://docs.nvidia.com/cuda/parallel-thread-execution/#data-movement-and-conversion-instructions-shfl-sync

use smallvec::SmallVec;

use super::atomic::combine;
use super::participant::Participant;
use crate::exec::executor::Executor;
use crate::exec::state::warp::{Group, State};
use crate::fault::{FaultKind, Result};
use crate::ir::{Collective, Op, Operand, Shuffle, Vote};
use crate::lanes::{Mask, Registers, first_lane, lanes};

/// What a shuffle reads from a lane that takes no part. The PTX ISA leaves it undefined.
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
    pub(crate) fn arrive_at_collective(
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

    fn participants(&mut self) -> SmallVec<[Participant<'a>; 2]> {
        let mut participants = SmallVec::new();
        for index in 0..self.warp.groups.len() {
            let group = self.warp.groups[index];
            let instruction = self.warp.instruction(self.module, &group);
            if let (State::AtCollective, Op::Collective(op)) = (group.state, instruction.op) {
                let list = &self.function(group.frame).lists[instruction.list as usize];
                participants.push(Participant {
                    group,
                    op,
                    instruction,
                    list,
                    registers: self.warp.registers(self.module, group.frame),
                });
            }
        }
        participants
    }

    /// Executes every operation whose members have all arrived.
    pub(crate) fn complete_collectives(&mut self) -> Result<()> {
        let participants = self.participants();
        let mut undecided = participants.iter().fold(0, |mask, participant| mask | participant.group.mask);
        for participant in &participants {
            while participant.group.mask & undecided != 0 {
                let members = participant.members(first_lane(participant.group.mask & undecided));
                let is_aligned = matches!(participant.op, Collective::Matrix(_));
                let alike = participants.iter().filter(|other| {
                    other.op == participant.op
                        && (!is_aligned || std::ptr::eq(other.instruction, participant.instruction))
                });
                let present: SmallVec<[_; 2]> = alike
                    .map(|other| Participant {
                        group: Group { mask: other.with_member_mask(members) & undecided, ..other.group },
                        ..*other
                    })
                    .collect();
                let mask = present.iter().fold(0, |mask, participant| mask | participant.group.mask);
                undecided &= !mask;
                if mask == members & self.warp.live {
                    self.execute_collective(participant.op, &present, mask)?;
                    self.warp.resume(mask);
                }
            }
        }
        Ok(())
    }

    fn execute_collective(
        &mut self,
        op: Collective,
        participants: &[Participant<'_>],
        mask: Mask,
    ) -> Result<()> {
        let each_lane = || {
            participants
                .iter()
                .flat_map(|participant| lanes(participant.group.mask).map(move |lane| (participant, lane)))
        };
        let mut values = [UNDEFINED; 32];
        each_lane().for_each(|(participant, lane)| values[lane] = participant.operand(2, lane));
        let those = |test: &dyn Fn(u64) -> bool| {
            lanes(mask).filter(|&lane| test(values[lane])).fold(0, |all, lane| all | 1 << lane)
        };
        let write = |result: &dyn Fn(&Participant<'_>, usize) -> (u64, bool)| {
            for (participant, lane) in each_lane() {
                let (value, predicate) = result(participant, lane);
                participant.registers.set(participant.instruction.operands[0], lane, value);
                participant
                    .list
                    .outputs
                    .iter()
                    .for_each(|&p| participant.registers.set(p, lane, predicate.into()));
            }
        };
        let leader = first_lane(mask);
        match op {
            Collective::Sync => {
                self.block
                    .shadow
                    .happens_before
                    .iter_mut()
                    .for_each(|happens_before| happens_before.sync_warp(self.warp.index, mask));
            }
            Collective::Shuffle(mode) => {
                let source = |participant: &Participant<'_>, lane: usize| {
                    let c = participant.registers.get(participant.list.inputs[0], lane);
                    shuffle_source(mode, lane, participant.operand(3, lane), c)
                };
                let taints = &mut self.warp.taints;
                if !taints.registers.is_empty() {
                    let mut offered = [None; 32];
                    for (Participant { group, instruction, .. }, lane) in each_lane() {
                        offered[lane] =
                            taints.get(group.frame, instruction.operands[2], lane, u32::MAX.into());
                    }
                    for (it, lane) in each_lane() {
                        taints.set(
                            it.group.frame,
                            it.instruction.operands[0],
                            lane,
                            offered[source(it, lane).0],
                        );
                    }
                }
                write(&|participant, lane| {
                    let (source, is_in_range) = source(participant, lane);
                    (values[source], is_in_range)
                });
            }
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
                // An exit may have completed the operation, so a report must name the waiting group, not the
                // running one.
                let running = std::mem::replace(&mut self.group, Group { mask, ..participants[0].group });
                self.matrix(op, participants, mask)?;
                self.group = running;
            }
        }
        Ok(())
    }
}
