//@ normalize-stderr-test "crates/[^ ]*/([a-z_]+\.rs):[0-9:]+" -> "$1"
//@ compile-flags: -Ctarget-cpu=sm_90a
//@ error-pattern: from 1 to 8 blocks
//@ error-pattern: may take at most 226 KiB
//@ error-pattern: have 32 bytes, 64, or a multiple of 128
#![no_std]
use ptx_device::half::bf16;
use ptx_device::pipeline::{Pipeline, Swizzled, TensorMap};
use ptx_device::prelude::*;

#[kernel]
fn too_deep(_pipeline: Pipeline<Swizzled<bf16, 64, 256>, 8>) {}

#[kernel]
fn odd_tile(_map: TensorMap<Swizzled<bf16, 48, 64>>) {}

#[kernel(cluster = [4, 4])]
fn large_cluster() {}

ptx_device::embed!();
