//! Joins a crate's launchers to its module.

/// Compiles the crate for the device, and embeds the result. It goes once in the root of each library, program,
/// example or test that has a kernel, or that chooses the types or closures of a generic one.
///
/// It declares `pub static PTX_MODULE: ptx_host::Embedded`, which the launchers use. `cargo check`, `clippy`, `doc`
/// and editors get an empty module, and need no compiler for the GPU.
#[macro_export]
macro_rules! embed {
    () => {
        $crate::__with_host! {{ $crate::__private::embed!($crate); } else {}}
    };
}

/// Lists the crate's module among those in which instances are looked for, before `main` starts.
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($module:ident, $is_program:expr) => {
        const _: () = {
            #[used]
            #[unsafe(link_section = ".init_array")]
            static REGISTER: extern "C" fn() = {
                extern "C" fn register() {
                    $crate::__private::register(&$module, $is_program)
                }
                register
            };
        };
    };
}

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
pub(crate) mod host {
    use ptx_host::Embedded;

    /// An instance of a kernel that is in the module.
    #[diagnostic::on_unimplemented(
        message = "the kernel is not compiled for these generic arguments",
        label = "not a listed instance",
        note = "add them to `#[kernel(instances(..))]`"
    )]
    pub trait Listed {
        /// What the host knows of it.
        fn entry() -> &'static ptx_host::__private::Entry;
    }

    /// What a launcher finds in a crate without `embed!`.
    pub static PTX_MODULE: () = ();

    /// The fingerprints of the sources of the module's kernels, if there is a module.
    pub const __PTX_SOURCES: Option<&[u64]> = None;

    /// False if a launch of the kernel is sure to fail.
    pub const fn may_have(sources: Option<&[u64]>, source: u64) -> bool {
        let Some(mut sources) = sources else { return true };
        while let [first, rest @ ..] = sources {
            if *first == source {
                return true;
            }
            sources = rest;
        }
        false
    }

    /// Only `Embedded` has this. It is there for its message.
    #[diagnostic::on_unimplemented(
        message = "this crate does not embed its kernels",
        label = "its launcher has no module to load",
        note = "add `ptx_device::embed!();` to the root of the crate"
    )]
    pub trait IsEmbedded: sealed::Sealed {}

    impl IsEmbedded for Embedded {}

    mod sealed {
        pub trait Sealed {}
        impl Sealed for super::Embedded {}
        impl Sealed for () {}
    }

    /// The crate's module.
    pub const fn embedded<T: IsEmbedded>(module: &'static T) -> &'static Embedded {
        // SAFETY: `T` is `Embedded`, since no other crate can implement the trait.
        unsafe { &*core::ptr::from_ref(module).cast() }
    }
}
