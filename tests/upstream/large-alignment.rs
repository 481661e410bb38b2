// rustc's classifier for NVPTX panics.
// Upstream: https://github.com/Rust-GPU/rust-cuda/issues/387
// Answer: src/abi/mod.rs
// RUN: not rustc

// CHECK: Align is given as power of 2 no larger than 16 bytes
#![feature(no_core, lang_items, abi_ptx)]
#![no_core]

#[lang = "pointee_sized"]
trait PointeeSized {}
#[lang = "meta_sized"]
trait MetaSized: PointeeSized {}
#[lang = "sized"]
trait Sized: MetaSized {}
#[lang = "copy"]
trait Copy {}

#[repr(C, align(32))]
pub struct Wide(u8);

#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn kernel(_: Wide) {}
