//! Decides what runs next.
//!
//! `grid` hands clusters to the host's threads, `cluster` and `block` run their blocks and warps round robin, and
//! `warp` picks one of a warp's diverged groups. With a seed, all choose at random. A run explores one schedule only.

mod barrier;
mod block;
mod cluster;
mod grid;
mod livelock;
mod warp;
