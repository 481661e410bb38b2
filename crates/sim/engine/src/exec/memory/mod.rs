//! A kernel's accesses to memory.
//!
//! `access` loads and stores. It finds the host's bytes by `translate`, which makes the checks that are
//! always on, and passes each access to `instrument` for the optional ones and the counters. One of those is
//! `uninit`. In kernels with bulk copies or `wgmma`, `proxy` sees each access too.

pub(super) mod access;
mod instrument;
mod proxy;
pub(super) mod translate;
mod uninit;
