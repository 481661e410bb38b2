//! The instructions that need more than their own lane's registers, apart from loads, stores and branches.

mod atomic;
mod bulk;
pub(super) mod call;
mod cluster;
mod collective;
mod copy;
mod matrix;
mod mma;
mod participant;
mod phase;
mod printf;
mod special;
mod system_call;
mod warpgroup;
mod wmma;
