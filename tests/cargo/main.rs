//! `ptx-build` and `cargo ptx`, as a user with stable Rust runs them.

#![feature(custom_test_frameworks)]
#![test_runner(ptx_tests::harness::run)]

mod build_script;
mod commands;
mod device_tests;
mod gallery;
mod gpu;
mod inspect;
mod installation;
#[path = "../host/mock.rs"]
mod mock;
mod profile;
mod programs;
mod project;
