//! What tests ask of an operating system: a seed, a file to describe a failure in, and some error.

impl core::io::Error {
    #[rustc_allow_incoherent_impl]
    pub fn last_os_error() -> Self {
        core::io::ErrorKind::Unsupported.into()
    }
}

pub mod env {
    #[derive(Debug)]
    pub struct NotPresent;

    pub fn var(_: &str) -> Result<heap::string::String, NotPresent> {
        Err(NotPresent)
    }
}

pub mod fs {
    #[derive(Debug)]
    pub struct NoFiles;

    pub fn write<P, C>(_: P, _: C) -> Result<(), NoFiles> {
        Err(NoFiles)
    }
}

pub mod path {
    pub use crate::lacking::Type as Path;
}

pub mod time {
    use core::convert::Infallible;
    pub use core::time::*;

    pub const UNIX_EPOCH: SystemTime = SystemTime(Duration::ZERO);

    pub struct SystemTime(Duration);

    impl SystemTime {
        /// The clock stands still, so that every run sorts the same numbers.
        pub fn now() -> Self {
            Self(Duration::from_secs(1_700_000_000))
        }

        pub fn duration_since(&self, earlier: Self) -> Result<Duration, Infallible> {
            Ok(self.0 - earlier.0)
        }
    }
}
