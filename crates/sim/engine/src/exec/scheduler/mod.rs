//! x

mod barrier;
mod block;
mod grid;
mod livelock;
mod warp;
