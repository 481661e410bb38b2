//! The instructions that need more than their own lane's registers, apart from loads, stores and branches.

mod atomic;
pub(super) mod call;
mod collective;
mod copy;
mod matrix;
mod mma;
mod participant;
mod printf;
mod special;
mod system_call;
mod wmma;
