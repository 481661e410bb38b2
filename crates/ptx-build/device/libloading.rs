//! Takes the place of `libloading` on the device, where that crate is empty and so cudarc would not compile.
#![allow(unsafe_op_in_unsafe_fn)]

use std::ffi::{OsStr, OsString};

pub type Error = std::io::Error;
pub type Symbol<'a, T> = &'a T;

#[derive(Debug)]
pub struct Library(());

impl Library {
    /// Opening a file is an error at the line of a kernel that gets here.
    pub unsafe fn new<P>(_: P) -> Result<Self, Error> {
        std::fs::File::open("").map(|_| Self(()))
    }

    pub unsafe fn get<T>(&self, _: impl Sized) -> Result<Symbol<'_, T>, Error> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}

pub fn library_filename(name: impl AsRef<OsStr>) -> OsString {
    name.as_ref().to_owned()
}
