//! The dispatch loop, which runs one group of converged lanes.
//!
//! Frequent arithmetic and branches are handled inline, and everything else in `Executor::execute`, which
//! keeps the loop small.

use std::sync::atomic::{Ordering, fence};

use super::executor::{Executor, Pause};
use super::instructions::call::Transfer;
use super::state::warp::{Group, State};
use crate::check::counters::Counters;
use crate::check::skipped_barrier::ExitedThread;
use crate::fault::{FaultKind, Result};
use crate::ir::{Function, Instruction, Op, Operand, ScalarFn};
use crate::lanes::{Mask, Registers, first_lane, lanes};
use crate::numeric::Mode;

/// Where a group continues after an instruction.
enum Flow {
    Next,
    /// `self.group` is now in another frame.
    ChangedFrame,
    /// The active lanes are back with the warp's scheduler, or have exited.
    Descheduled,
}

fn scalar(registers: &Registers, [d, a, b, c]: [Operand; 4], mask: Mask, f: impl Fn(u64, u64, u64) -> u64) {
    let [a, b, c] = [a, b, c].map(|operand| registers.row(operand));
    lanes(mask).for_each(|lane| registers.set(d, lane, f(a.get(lane), b.get(lane), c.get(lane))));
}

fn on_halves(f: ScalarFn, mode: Mode, a: u64, b: u64, c: u64) -> u64 {
    let bits = mode.ty.bits();
    f(mode, a >> bits, b >> bits, c >> bits) << bits | mode.ty.truncate(f(mode, a, b, c))
}

impl Executor<'_> {
    /// Runs `group` until it diverges, blocks, reaches `reconvergence_rank`, or jumps after more than
    /// `budget` instructions. Its remaining lanes then go back to the warp's groups.
    pub(super) fn run_group<const TRACKS_TAINT: bool, const IS_WATCHED: bool>(
        &mut self,
        group: Group,
        mut reconvergence_rank: u32,
        budget: u64,
    ) -> Result<Pause> {
        self.group = group;
        let (mask, mut pc, mut steps) = (group.mask, group.pc, 0);
        let mut function = self.function(group.frame);
        let (mut code, mut registers) = (&function.code[..], self.warp.registers(self.module, group.frame));
        // The lanes that continue at `pc`.
        let remaining = loop {
            let instruction = &code[pc as usize];
            if instruction.rank >= reconvergence_rank {
                break mask;
            }
            steps += u64::from(instruction.weight);
            let mut active = mask;
            if instruction.guard != Operand::ZERO {
                active = registers.test(instruction.guard, mask)
                    ^ if instruction.guard_negated { mask } else { 0 };
            }
            if TRACKS_TAINT {
                self.group.pc = pc;
                self.propagate_taint(instruction, function, &registers, active)?;
            }
            if IS_WATCHED {
                self.group.pc = pc;
                self.count_issue(instruction, active);
                self.check_sums_are_ready(instruction, function, &registers, active)?;
            }
            pc += 1;
            match instruction.op {
                Op::Lanewise(run) => run(&registers, &instruction.operands, active),
                Op::Branch(target) => {
                    self.worker.counters.branches += 1;
                    if active == mask {
                        pc = target;
                        if steps > budget {
                            break mask;
                        }
                    } else if active != 0 {
                        self.worker.counters.divergent_branches += 1;
                        self.warp.add(Group { mask: active, pc: target, ..self.group });
                        break mask & !active;
                    }
                }
                _ if active == 0 => {}
                _ => {
                    self.group.pc = pc - 1;
                    match self.execute(instruction, function, &registers, active)? {
                        Flow::Next if self.pause.is_none() => {}
                        Flow::Next => break mask,
                        Flow::Descheduled => break mask & !active,
                        Flow::ChangedFrame => {
                            (pc, reconvergence_rank) = (self.group.pc, u32::MAX);
                            function = self.function(self.group.frame);
                            (code, registers) =
                                (&function.code, self.warp.registers(self.module, self.group.frame));
                            if steps > budget {
                                break mask;
                            }
                        }
                    }
                }
            }
        };
        self.warp.steps += steps;
        self.worker.counters.warp_instructions += steps;
        self.worker.counters.thread_instructions += steps * u64::from(mask.count_ones());
        let pause = self.pause.take().unwrap_or(Pause::Reschedule);
        if remaining != 0 {
            self.group = Group { mask: remaining, pc, ..self.group };
            self.warp.add(Group {
                state: if pause == Pause::Polled { State::Yielded } else { State::Ready },
                ..self.group
            });
        }
        Ok(pause)
    }

    /// Counts for one instruction what `run_group` counts for the launch.
    fn count_issue(&mut self, instruction: &Instruction, active: Mask) {
        let (mask, weight) = (self.group.mask, u64::from(instruction.weight));
        let is_branch = matches!(instruction.op, Op::Branch(_));
        self.count_at_site(&Counters {
            warp_instructions: weight,
            thread_instructions: weight * u64::from(mask.count_ones()),
            branches: is_branch.into(),
            divergent_branches: (is_branch && active != 0 && active != mask).into(),
            ..Counters::default()
        });
    }

    #[inline(never)]
    fn execute(
        &mut self,
        instruction: &Instruction,
        function: &Function,
        registers: &Registers,
        mask: Mask,
    ) -> Result<Flow> {
        let (operands, list) = (instruction.operands, || &function.lists[instruction.list as usize]);
        match instruction.op {
            Op::Lanewise(_) | Op::Branch(_) | Op::Nop => {}
            Op::Scalar(f, mode) => scalar(registers, operands, mask, |a, b, c| f(mode, a, b, c)),
            Op::Packed(f, mode) => scalar(registers, operands, mask, |a, b, c| on_halves(f, mode, a, b, c)),
            Op::Special(special) => self.read_special(special, registers, operands[0], mask),
            Op::Load(access) => self.load(access, registers, instruction, function, mask)?,
            Op::Store(access) => self.store(access, registers, instruction, function, mask)?,
            Op::Atomic(access, op, ty) => {
                self.atomic((access, op, ty), registers, &operands, list(), mask)?
            }
            Op::Fence(order, scope) => {
                fence(Ordering::SeqCst);
                self.instrument_fence(order, scope, mask);
            }
            Op::CopyAsync(size) => self.start_copies(size, registers, operands, mask)?,
            Op::ProxyFence => self.block.in_flight.fence(self.warp.index),
            Op::CopyBulk(copy) => self.copy_in_bulk(copy, registers, operands, list(), mask)?,
            Op::CommitBulkCopies => self.commit_bulk_copies(mask),
            Op::WaitBulkCopies { newest, only_reads } => self.finish_bulk_copies(newest, only_reads, mask),
            Op::TestPhase(access) => self.test_phase(access, registers, &operands, mask)?,
            Op::MapAddress => self.map_address(registers, operands, mask)?,
            Op::ArriveInCluster(order) => self.arrive_in_cluster(order, mask)?,
            Op::WaitInCluster => {
                let is_done = self.leave_cluster_barrier(mask);
                return Ok(self.retry_unless(is_done, mask));
            }
            Op::Warpgroup(op) => {
                let is_done = self.warpgroup(op, registers, operands, list(), mask)?;
                return Ok(self.retry_unless(is_done, mask));
            }
            Op::CommitCopies => self.commit_copies(mask),
            Op::WaitCopies(newest) => self.finish_copies(newest, mask)?,
            Op::Alloca => self.alloca(registers, operands, mask)?,
            Op::StackSave => self.save_stack(registers, operands[0], mask),
            Op::StackRestore => self.restore_stack(registers, operands[1], mask)?,
            Op::Sleep => self.poll(),
            Op::Trap => return Err(self.fault(FaultKind::Trap, first_lane(mask), "executes `trap`")),
            Op::BranchIndexed(table) => {
                self.branch_indexed(&function.jump_tables[table as usize], registers, operands[1], mask)?;
                return Ok(Flow::Descheduled);
            }
            Op::Call(signature_hash) => {
                return Ok(self.call(signature_hash, registers, operands[1], list(), mask)?.into());
            }
            Op::Return => return Ok(self.return_from(function, registers, mask)?.into()),
            Op::Exit => {
                self.exit(mask)?;
                return Ok(Flow::Descheduled);
            }
            Op::Barrier(_) => {
                self.warp.add(Group { mask, state: State::AtBarrier, ..self.group });
                return Ok(Flow::Descheduled);
            }
            Op::Collective(_) => {
                self.arrive_at_collective(registers, operands[1], mask)?;
                return Ok(Flow::Descheduled);
            }
        }
        Ok(Flow::Next)
    }

    /// An instruction that waits for other warps or blocks yields, and runs again.
    fn retry_unless(&mut self, is_done: bool, mask: Mask) -> Flow {
        if is_done {
            return Flow::Next;
        }
        self.warp.add(Group { mask, state: State::Yielded, ..self.group });
        self.pause = Some(Pause::Polled);
        Flow::Descheduled
    }

    fn exit(&mut self, mask: Mask) -> Result<()> {
        self.warp.live &= !mask;
        if let Some((store, lanes)) = self.warp.last_store.filter(|(_, lanes)| lanes & mask != 0) {
            self.block.exited =
                Some(ExitedThread { thread: self.warp.thread(first_lane(lanes & mask)), store });
        }
        self.complete_collectives()
    }

    fn branch_indexed(
        &mut self,
        targets: &[u32],
        registers: &Registers,
        index: Operand,
        mask: Mask,
    ) -> Result<()> {
        let target = |lane| targets.get(registers.get(index, lane) as u32 as usize).copied();
        for lane in lanes(mask) {
            let Some(pc) = target(lane) else {
                let message = format!(
                    "jumps through entry {} of a table of {}",
                    registers.get(index, lane) as u32,
                    targets.len()
                );
                return Err(self.fault(FaultKind::InvalidTarget, lane, &message));
            };
            self.warp.add(Group { mask: 1 << lane, pc, ..self.group });
        }
        let is_divergent =
            mask != self.group.mask || lanes(mask).any(|lane| target(lane) != target(first_lane(mask)));
        let counted =
            Counters { branches: 1, divergent_branches: is_divergent.into(), ..Counters::default() };
        self.worker.counters.add(&counted);
        self.count_at_site(&counted);
        Ok(())
    }
}

impl From<Transfer> for Flow {
    fn from(transfer: Transfer) -> Self {
        match transfer {
            Transfer::Uniform => Self::ChangedFrame,
            Transfer::Divergent => Self::Descheduled,
        }
    }
}
