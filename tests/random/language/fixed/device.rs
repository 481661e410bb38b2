macro_rules! kernel {
    ($program:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn $program(
            inputs: &[[u64; WORDS]; THREADS],
            seen: *mut [Cell<u64>; SITES],
        ) {
            // SAFETY: there is a row of `seen` for each input, and only this thread uses this one.
            $program::run(Probe { input: &inputs[thread()], seen: unsafe { &*seen.add(thread()) } })
        }
    };
}
