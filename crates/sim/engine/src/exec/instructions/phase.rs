//! `mbarrier.test_wait` and `try_wait`, at which bulk copies end.

use crate::exec::executor::{Executor, Pause};
use crate::exec::memory::translate::{AccessKind, addresses};
use crate::fault::{FaultKind, Result};
use crate::ir::{Access, Operand, Order};
use crate::lanes::{Mask, Registers, first_lane, lanes};
use crate::numeric::mbarrier;
use crate::syntax::Space;

impl Executor<'_> {
    pub(crate) fn test_phase(
        &mut self,
        access: Access,
        registers: &Registers,
        operands: &[Operand; 4],
        mask: Mask,
    ) -> Result<()> {
        let address = addresses(access, registers, operands);
        self.warp.awaited_phase = None;
        for lane in lanes(mask) {
            let location = self.translate(access, lane, address(lane), AccessKind::Read)?;
            let (mut state, parity) = (location.read(access, 0), registers.get(operands[3], lane) & 1);
            // Copies end as late as they can: when they alone hold up a phase that a thread needs.
            if location.space == Space::Shared
                && mbarrier::phase(state) == parity
                && mbarrier::pending(state) == 0
            {
                state = self.end_copies(lane, location.address, state)?;
                location.write(access, 0, state);
            }
            let is_complete = mbarrier::phase(state) != parity;
            if self.is_instrumented && (is_complete || lane == first_lane(mask)) {
                let order = if is_complete { access.order } else { Order::Relaxed };
                self.instrument(Access { order, ..access }, lane, location, AccessKind::Read, u32::MAX)?;
            }
            if is_complete {
                self.block.in_flight.epoch += 1;
            } else {
                (self.warp.awaited_phase, self.pause) = (Some((self.site(), state)), Some(Pause::Polled));
            }
            registers.set(operands[0], lane, is_complete.into());
        }
        self.poll();
        self.end_request(access, AccessKind::Read);
        Ok(())
    }

    /// Ends the copies that signal the mbarrier at `address`, and returns its new state.
    fn end_copies(&mut self, lane: usize, address: u64, state: u64) -> Result<u64> {
        let in_flight = &mut self.block.in_flight;
        let loads: Vec<_> = in_flight.loads.extract_if(.., |load| load.barrier == address).collect();
        let Some(last) = loads.last() else { return Ok(state) };
        loads.iter().for_each(|load| in_flight.end(&load.chunks));
        let (bytes, expected) =
            (loads.iter().map(|load| 16 * load.chunks.len() as i64).sum::<i64>(), mbarrier::bytes(state));
        if bytes > expected {
            let message =
                format!("waits for a phase that expects {expected} bytes more, and its copies bring {bytes}");
            let mut report = self.fault(FaultKind::Unawaited, lane, &message);
            report.details += &self.grid.describe_event(last.event, "started the last of them");
            return Err(report);
        }
        Ok(mbarrier::advance(state, 0, false, -bytes as u64))
    }
}
