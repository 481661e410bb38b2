//! Decides what runs next.
//!
//! `grid` hands blocks to the host's threads, `block` runs a block's warps round robin, and `warp` picks one
//! of a warp's diverged groups. With a seed, all three choose at random. A run explores one schedule only.

mod barrier;
mod block;
mod grid;
mod livelock;
mod warp;
