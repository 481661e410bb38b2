//! [`cp.async.bulk`] and `cp.reduce.async.bulk`, with and without tensors. `check::in_flight` makes them late.
//!
//! [`cp.async.bulk`]: https://docs.nvidia.com/cuda/parallel-thread-execution/#data-movement-and-conversion-instructions-cp-async-bulk

use super::atomic::reduce;
use crate::check::in_flight::{Chunk, Load, Store};
use crate::exec::executor::Executor;
use crate::exec::memory::translate::AccessKind;
use crate::fault::{FaultKind, Result};
use crate::ir::{Access, AtomicOp, BulkCopy, Operand, OperandList, Order};
use crate::lanes::{Mask, Registers, lanes};
use crate::memory::layout;
use crate::numeric::{Mode, convert};
use crate::syntax::{Space, Type};
use crate::tensor_map::{TensorMap, swizzled};

/// A NaN in every floating-point type.
const NAN_FILL: u64 = 0x7ff7_7ff7_7ff7_7ff7;

/// The addresses of 16 bytes of a copy, of which the first `inside` are within the tensor.
#[derive(Clone, Copy)]
struct Piece {
    to: u64,
    from: u64,
    inside: u64,
}

/// One thread's copy.
struct Transfer {
    pieces: Vec<Piece>,
    element: Type,
    fill: u64,
}

impl Executor<'_> {
    pub(crate) fn copy_in_bulk(
        &mut self,
        copy: BulkCopy,
        registers: &Registers,
        operands: [Operand; 4],
        list: &OperandList,
        mask: Mask,
    ) -> Result<()> {
        let mut previous = None;
        for lane in lanes(mask) {
            let [_, to, from, size] = operands.map(|operand| registers.get(operand, lane));
            let inputs: Vec<u64> = list.inputs.iter().map(|&operand| registers.get(operand, lane)).collect();
            // CUTLASS has a whole warp make one store, which writes the same bytes however often it is done.
            let this = Some((to, from, size, inputs.clone()));
            if copy.to == Space::Global
                && copy.reduction.is_none()
                && std::mem::replace(&mut previous, this.clone()) == this
            {
                continue;
            }
            let transfer = match &inputs[2..] {
                [] => self.linear_transfer(copy, lane, [to, from], (size as u32).into())?,
                corner => self.tensor_transfer(copy, lane, [to, from], corner)?,
            };
            if copy.to == Space::Global {
                self.store_in_bulk(copy, lane, &transfer)?;
            } else if copy.is_multicast {
                for rank in lanes((inputs[1] as u16).into()) {
                    let there = self.map_shared(lane, 0, rank as u32)?;
                    let moved = |address| there + layout::split_shared(address).1;
                    self.load_in_bulk(copy, lane, &transfer, moved(inputs[0]), moved)?;
                }
            } else {
                self.load_in_bulk(copy, lane, &transfer, inputs[0], |address| address)?;
            }
        }
        // The copy engine moves these bytes, so they do not count as a request of the warp.
        self.request.clear();
        Ok(())
    }

    fn linear_transfer(
        &self,
        copy: BulkCopy,
        lane: usize,
        [to, from]: [u64; 2],
        size: u64,
    ) -> Result<Transfer> {
        if !size.is_multiple_of(16) || size > 1 << layout::SHARED_WINDOW_BITS {
            let message =
                format!("copies {size} bytes, which is not a multiple of 16 that fits in shared memory");
            return Err(self.fault(FaultKind::IllegalInstruction, lane, &message));
        }
        let piece = |at| Piece { to: to.wrapping_add(at), from: from.wrapping_add(at), inside: 16 };
        Ok(Transfer { pieces: (0..size).step_by(16).map(piece).collect(), element: copy.element, fill: 0 })
    }

    fn read_tensor_map(&mut self, lane: usize, address: u64) -> Result<TensorMap> {
        let (access, mut words) = (Access::plain(Space::Generic, 8, 1), [0; 16]);
        for (word, offset) in words.iter_mut().zip((0..).step_by(8)) {
            let location = self.translate(access, lane, address.wrapping_add(offset), AccessKind::Read)?;
            if matches!(location.space, Space::Local | Space::Shared) {
                let message = format!("gives a tensor map in {} memory, where none can be", location.space);
                return Err(self.fault(FaultKind::InvalidAddressSpace, lane, &message));
            }
            *word = location.read(access, 0);
        }
        if !address.is_multiple_of(64) {
            let message = format!("gives a tensor map at {address:#x}, which is not a multiple of 64");
            return Err(self.fault(FaultKind::MisalignedAddress, lane, &message));
        }
        TensorMap::decode(words).ok_or_else(|| {
            self.fault(
                FaultKind::IllegalInstruction,
                lane,
                "gives a tensor map that the driver has not encoded",
            )
        })
    }

    fn tensor_transfer(
        &mut self,
        copy: BulkCopy,
        lane: usize,
        [to, from]: [u64; 2],
        corner: &[u64],
    ) -> Result<Transfer> {
        let is_store = copy.to == Space::Global;
        let (tile, map) = if is_store { (from, to) } else { (to, from) };
        let map = self.read_tensor_map(lane, map)?;
        let corner: Vec<i64> = corner.iter().map(|&position| (position as i32).into()).collect();
        let refuse = |kind, message: String| Err(self.fault(kind, lane, &message));
        if corner.len() != map.dimensions.len() {
            let message = format!("gives {corner:?} to a tensor map of rank {}", map.dimensions.len());
            return refuse(FaultKind::IllegalInstruction, message);
        } else if is_store && corner.iter().any(|&position| position < 0) {
            return refuse(
                FaultKind::IllegalInstruction,
                format!("stores a box at {corner:?}, which is negative"),
            );
        } else if corner[0] * map.element_bytes() as i64 % 16 != 0 {
            let message =
                format!("copies a box at {corner:?}, whose rows do not start at a multiple of 16 bytes");
            return refuse(FaultKind::IllegalInstruction, message);
        } else if !tile.is_multiple_of(128) {
            let message = format!("copies a box at shared address {tile:#x}, which is not a multiple of 128");
            return refuse(FaultKind::MisalignedAddress, message);
        } else if map.row_bytes() < map.span() {
            let message =
                "copies rows that are shorter than their swizzle, whose layout the PTX ISA does not give";
            return refuse(FaultKind::SimulatorLimit, message.into());
        }
        // One piece more than any shared memory holds is enough to fault.
        let offsets = (0..=1 << layout::SHARED_WINDOW_BITS).step_by(16);
        let pieces = map.chunks(&corner).zip(offsets).map(|((global, inside), offset)| {
            let shared = swizzled(tile + offset, map.span());
            let (to, from) = if is_store { (global, shared) } else { (shared, global) };
            Piece { to, from, inside }
        });
        let fill = if map.fills_with_nan { NAN_FILL } else { 0 };
        Ok(Transfer { pieces: pieces.collect(), element: map.element(), fill })
    }

    /// Moves one piece, with all the checks of a load and a store.
    fn move_piece(&mut self, copy: BulkCopy, lane: usize, transfer: &Transfer, piece: Piece) -> Result<()> {
        let Piece { to, from, inside } = piece;
        let size = u64::from(transfer.element.bytes());
        let is_whole = inside == 16 && copy.reduction.is_none();
        let count = if is_whole { 16 / size } else { 1 };
        let [mut write, read] =
            [copy.to, copy.from].map(|space| Access::plain(space, size as u8, count as u8));
        let end = if copy.to == Space::Global { inside } else { 16 };
        for offset in (0..end).step_by(read.size() as usize) {
            let (mut values, mut unwritten) = ([transfer.fill; 16], 0);
            if offset < inside {
                let source = self.translate_instrumented(read, lane, from + offset, AccessKind::Read)?;
                unwritten = self.unwritten_bytes(read, lane, source);
                (0..count as usize).for_each(|index| values[index] = source.read(read, index));
            }
            if let Some(op) = copy.reduction {
                write.order = Order::Relaxed;
                let target =
                    self.translate_instrumented(write, lane, to + offset, AccessKind::ReadModifyWrite)?;
                target.update(write, 0, |old| reduce(op, transfer.element, target.space, old, values[0]));
                self.worker.cycle_detector.note_progress();
                continue;
            }
            if transfer.element == Type::TF32 && copy.to == Space::Shared {
                values = values.map(|value| convert::to_tf32(Mode::of(Type::TF32), value, 0, 0));
            }
            let target = self.translate_instrumented(write, lane, to + offset, AccessKind::Write)?;
            self.note_written(write, target, unwritten);
            (0..count as usize).for_each(|index| target.write(write, index, values[index]));
        }
        Ok(())
    }

    /// Starts a copy to shared memory, at the addresses that `moved` makes of the transfer's.
    fn load_in_bulk(
        &mut self,
        copy: BulkCopy,
        lane: usize,
        transfer: &Transfer,
        barrier: u64,
        moved: impl Fn(u64) -> u64,
    ) -> Result<()> {
        self.translate(Access::plain(Space::Shared, 8, 1), lane, barrier, AccessKind::ReadModifyWrite)?;
        let ((rank, local_barrier), mut chunks) = (layout::split_shared(barrier), Vec::new());
        for piece in &transfer.pieces {
            let to = moved(piece.to);
            if layout::split_shared(to).0 != rank {
                let message = "copies to one block's shared memory, and signals an mbarrier of another";
                return Err(self.fault(FaultKind::IllegalInstruction, lane, message));
            }
            self.move_piece(copy, lane, transfer, Piece { to, ..*piece })?;
            chunks.push(Chunk::at(Space::Shared, layout::split_shared(to).1));
        }
        let event = self.event(lane, true, copy.scope());
        if let (Some(happens_before), history) = self.shared_shadow(rank) {
            happens_before.release(
                history,
                event.thread,
                local_barrier,
                Order::Release,
                crate::ir::Scope::Device,
            );
        }
        let in_flight = &mut self.block_of(rank).in_flight;
        in_flight.begin(&chunks, event);
        in_flight.loads.push(Load { barrier: local_barrier, chunks, event });
        Ok(())
    }

    fn store_in_bulk(&mut self, copy: BulkCopy, lane: usize, transfer: &Transfer) -> Result<()> {
        if let Some(op) = copy.reduction.filter(|&op| !AtomicOp::reduces_in_bulk(op, transfer.element)) {
            let message = format!("asks for the reduction {op:?} of a tensor of `{}`", transfer.element);
            return Err(self.fault(FaultKind::IllegalInstruction, lane, &message));
        }
        for piece in &transfer.pieces {
            self.move_piece(copy, lane, transfer, *piece)?;
        }
        let pieces = || transfer.pieces.iter();
        let sources: Vec<_> = pieces().map(|piece| Chunk::at(Space::Shared, piece.from)).collect();
        let whole = pieces().filter(|piece| piece.inside == 16);
        let targets: Vec<_> = whole.map(|piece| Chunk::at(Space::Global, piece.to)).collect();
        let (event, written) = (self.event(lane, false, None), self.event(lane, true, copy.scope()));
        let in_flight = &mut self.block.in_flight;
        in_flight.begin(&sources, event);
        in_flight.begin(&targets, written);
        in_flight.stores.push(Store { commits: 0, sources, targets, event });
        Ok(())
    }

    fn is_own(&self, mask: Mask) -> impl Fn(&Store) -> bool + use<> {
        let warp = self.warp.index;
        move |store| {
            usize::from(store.event.thread) / 32 == warp && mask >> (store.event.thread % 32) & 1 != 0
        }
    }

    pub(crate) fn commit_bulk_copies(&mut self, mask: Mask) {
        let is_own = self.is_own(mask);
        for store in self.block.in_flight.stores.iter_mut().filter(|store| is_own(store)) {
            store.commits = store.commits.saturating_add(1);
        }
    }

    pub(crate) fn finish_bulk_copies(&mut self, newest: u32, only_reads: bool, mask: Mask) {
        let (is_own, in_flight) = (self.is_own(mask), &mut self.block.in_flight);
        let mut ended = Vec::new();
        in_flight.stores.retain_mut(|store| {
            if is_own(store) && store.commits > newest {
                ended.append(&mut store.sources);
                if !only_reads {
                    ended.append(&mut store.targets);
                }
            }
            !(store.sources.is_empty() && store.targets.is_empty())
        });
        in_flight.end(&ended);
    }
}
