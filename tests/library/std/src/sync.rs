//! The atomics and `Arc`, with locks for one thread.

use core::cell::{LazyCell, OnceCell, RefCell, RefMut};
use core::convert::Infallible;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};
pub use core::sync::*;

pub use heap::sync::*;

#[derive(Debug, Default)]
pub struct Mutex<T>(RefCell<T>);

// SAFETY: there is one thread.
unsafe impl<T: Send> Sync for Mutex<T> {}

impl<T> core::panic::RefUnwindSafe for Mutex<T> {}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    pub fn lock(&self) -> Result<MutexGuard<'_, T>, Infallible> {
        Ok(MutexGuard(self.0.borrow_mut(), PhantomData))
    }
}

/// `Sync` but not `Send`, which tests rely on.
pub struct MutexGuard<'a, T>(RefMut<'a, T>, PhantomData<*mut T>);

// SAFETY: a shared guard gives only `&T`.
unsafe impl<T: Sync> Sync for MutexGuard<'_, T> {}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

#[derive(Default)]
pub struct OnceLock<T>(OnceCell<T>);

// SAFETY: there is one thread.
unsafe impl<T: Send + Sync> Sync for OnceLock<T> {}

impl<T> OnceLock<T> {
    pub const fn new() -> Self {
        Self(OnceCell::new())
    }

    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(make)
    }
}

pub struct LazyLock<T>(LazyCell<T>);

// SAFETY: there is one thread.
unsafe impl<T: Send + Sync> Sync for LazyLock<T> {}

impl<T> LazyLock<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self(LazyCell::new(make))
    }
}

impl<T> Deref for LazyLock<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub mod mpsc {
    pub use crate::lacking::function as channel;
}
