//! The process-wide state: the settings, the address space, and the table of handles.

use std::any::Any;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use ptx_sim_engine::AddressSpace;

use crate::config::Config;
use crate::context::{Context, PrimaryContext};
use crate::status::{Error, Result};

/// The owner of what belongs to no context.
pub(crate) const NO_OWNER: u64 = 0;

type Object = Arc<dyn Any + Send + Sync>;

pub(crate) struct Driver {
    pub config: Config,
    pub memory: Arc<AddressSpace>,
    primaries: Vec<PrimaryContext>,
    /// The object behind each handle, with the context that owns it.
    objects: Mutex<HashMap<u64, (Object, u64)>>,
}

static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn initialize() -> Result {
    DRIVER.get_or_init(|| {
        let config = Config::from_environment().map_err(|message| Error::INVALID_VALUE.because(message))?;
        let memory = Arc::new(AddressSpace::new(config.options.uninitialized));
        let primaries: Vec<_> = (0..config.devices as i32).map(PrimaryContext::new).collect();
        let objects =
            primaries.iter().map(|primary| (primary.context.id, (primary.context.clone() as _, NO_OWNER)));
        Ok(Driver { config, memory, objects: Mutex::new(objects.collect()), primaries })
    });
    driver().map(drop)
}

pub(crate) fn driver() -> Result<&'static Driver> {
    DRIVER.get().ok_or(Error::NOT_INITIALIZED)?.as_ref().map_err(|&error| error)
}

/// A handle value that is never reused, and is above special ones such as `CU_STREAM_LEGACY`.
pub(crate) fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0x1000);
    NEXT.fetch_add(16, Relaxed)
}

impl Driver {
    pub(crate) fn device(&self, ordinal: i32) -> Result<&PrimaryContext> {
        usize::try_from(ordinal).ok().and_then(|index| self.primaries.get(index)).ok_or(Error::INVALID_DEVICE)
    }

    pub(crate) fn register<T: Any + Send + Sync>(&self, id: u64, object: Arc<T>, owner: u64) -> Handle<T> {
        lock(&self.objects).insert(id, (object, owner));
        Handle::from_id(id)
    }

    pub(crate) fn add<T: Any + Send + Sync>(&self, object: T, owner: u64) -> Handle<T> {
        self.register(new_id(), Arc::new(object), owner)
    }

    pub(crate) fn remove_all_of(&self, owner: u64) {
        let removed: Vec<_> = lock(&self.objects).extract_if(|_, entry| entry.1 == owner).collect();
        // They are dropped with the lock released, since some remove handles of their own.
        drop(removed);
    }

    pub(crate) fn contexts(&self) -> Vec<Arc<Context>> {
        lock(&self.objects).values().filter_map(|entry| entry.0.clone().downcast().ok()).collect()
    }
}

/// An opaque handle such as `CUstream`. It is a key into a table, so a stale or wild one is an error and
/// never a crash.
#[repr(transparent)]
pub(crate) struct Handle<T>(pub u64, PhantomData<fn() -> T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T: Any + Send + Sync> Handle<T> {
    pub(crate) const NULL: Self = Self::from_id(0);

    pub(crate) const fn from_id(id: u64) -> Self {
        Self(id, PhantomData)
    }

    pub(crate) fn get(self) -> Result<Arc<T>> {
        let object = lock(&driver()?.objects).get(&self.0).map(|entry| entry.0.clone());
        object.and_then(|object| object.downcast().ok()).ok_or(Error::INVALID_HANDLE)
    }

    pub(crate) fn remove(self) -> Result<Arc<T>> {
        let object = self.get()?;
        lock(&driver()?.objects).remove(&self.0).map(|_| object).ok_or(Error::INVALID_HANDLE)
    }
}
