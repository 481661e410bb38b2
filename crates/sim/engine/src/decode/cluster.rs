//! `mapa`, `getctarank` and `barrier.cluster`.

use super::Decoder;
use crate::error::Result;
use crate::ir::{Op, Order, Special};
use crate::memory::layout;
use crate::syntax::Type::*;

impl Decoder<'_, '_> {
    pub(super) fn map_address(&mut self) -> Result<()> {
        let types: &[_] = if self.flag("shared::cluster") { &[U32, U64] } else { &[U64] };
        let (ty, maps) = (self.ty(types)?, self.statement.opcode == "mapa");
        let d = self.destination(if maps { ty } else { U32 })?;
        let address = self.address_in(crate::syntax::Space::Shared, ty)?;
        let address = self.compute(super::convert::extend(ty), &[address]);
        if maps {
            let rank = self.source(U32)?;
            self.emit(Op::MapAddress, &[d, address, rank]);
        } else {
            let own = self.compute(Op::Special(Special::Rank), &[]);
            let rank = lanewise!(|a: u32, own: u32| layout::split_shared(a.into())
                .0
                .map_or(own, |rank| rank as u32));
            self.emit(rank, &[d, address, own]);
        }
        Ok(())
    }

    pub(super) fn cluster_barrier(&mut self) -> Result<()> {
        self.flag("aligned");
        let op = if self.required(&[("arrive", true), ("wait", false)])? {
            let order = self.choice(&[("release", Order::Release), ("relaxed", Order::Relaxed)]);
            Op::ArriveInCluster(order.unwrap_or(Order::Release))
        } else {
            self.flag("acquire");
            Op::WaitInCluster
        };
        self.emit(op, &[]);
        Ok(())
    }
}
