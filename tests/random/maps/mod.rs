//! Random loops over views must do the same as on the host, by whichever entry they run.
//!
//! A fact that asks too little shows at its border: there the host panics, and the specialized entry does not.

mod generator;
mod inputs;

use fastrand::Rng;
use libloading::Library;
use ptx_host::cudarc::driver::DevicePtr;
use ptx_tests::{
    Side, attempt, attempt_with_stderr, build_device_library, device_library_flags, download, stream, upload,
};

use self::generator::Program;
use self::inputs::Launch;
use crate::driver::{self, Batch, Counts, Outcome};
use crate::entries::{self, Ended, Entries, Mailbox, Route};

const USUAL_COUNT: u64 = 100;
const FULL_COUNT: u64 = 5000;
const FAMILIES: usize = 6;

/// The passes that these programs must reach.
pub const PASSES: [&str; 9] = [
    "hoist-checks",
    "align-buffers",
    "narrow-indices",
    "divide-by-reciprocals",
    "coarsen-threads",
    "separate-views",
    "sink-stores",
    "fold-iterator-selects",
    "form-wide-products",
];

#[test]
fn both_entries_match_the_host() {
    let (seeds, counts) = (driver::seeds(USUAL_COUNT, FULL_COUNT), Counts::default());
    let options = |seed| match seed % 10 {
        1 => "-Copt-level=3 -Coverflow-checks=on",
        3 => "-Copt-level=2 -Cdebuginfo=line-tables-only",
        _ => "-Copt-level=3",
    };
    driver::run(&seeds, options, |batch| check(batch, &counts));
    if seeds.len() as u64 >= USUAL_COUNT {
        let counts = counts.0.into_inner().unwrap();
        eprintln!("{counts:#?}");
        let routes = ["General", "General, panicked", "Specialized", "Specialized, panicked", "Coarsened"];
        for name in PASSES
            .map(|name| format!("changes: {name}"))
            .into_iter()
            .chain(routes.map(|it| format!("count: {it}")))
        {
            assert!(
                counts.get(&name) > Some(&0),
                "the programs have not reached everything; there is no `{name}`"
            );
        }
    }
}

fn check(batch: &Batch, counts: &Counts) -> Outcome {
    // The facts are in the manifest, which PTX lacks.
    let batch = &Batch { output: "device.fatbin", ..Batch::new(&batch.seeds, batch.options, "") };
    let (folder, support) = (&batch.folder, include_str!("fixed/support.rs"));
    let programs = batch.each(|seed| generator::program(seed).text);
    let table = format!("programs!({});\n", batch.each(|seed| format!("p{seed} ")));
    folder.write("functions.rs", programs.replace("#[kernel]", ""));
    folder.write("kernels.rs", programs);
    folder.write(
        "device.rs",
        ["#![no_std]\nuse ptx_device::prelude::*;\n", support, "include!(\"kernels.rs\");\n"].concat(),
    );
    folder.write(
        "host.rs",
        [include_str!("fixed/host.rs"), support, "include!(\"functions.rs\");\n", &table].concat(),
    );
    let overflow_checks = batch.options.split(' ').filter(|option| option.starts_with("-Coverflow-checks"));
    attempt(
        batch
            .host_compiler()
            .args(["--crate-type=cdylib", "-Coverflow-checks=off", "-o", "host.so"])
            .args(overflow_checks),
    )?;
    build_device_library();
    let mut rustc = batch.device_compiler();
    counts.add(
        &attempt_with_stderr(
            rustc.args(device_library_flags(Side::Device)).arg("-Cllvm-args=--count-changes"),
        )?
        .1,
    );

    // SAFETY: the library has no initializer but that of `std`. It has thread-locals, so it stays loaded.
    let host = Box::leak(Box::new(unsafe { Library::new(folder.path("host.so")) }.unwrap()));
    let (module, mailbox) = (entries::load(&folder.path(batch.output)).unwrap(), Mailbox::allocate());
    let mut faults = Vec::new();
    for (index, &seed) in batch.seeds.iter().enumerate() {
        let (program, entries) = (generator::program(seed), Entries::of(&module, &format!("p{seed}")));
        let (trial, mut rng) =
            (Trial { host, index, program, entries, mailbox: &mailbox }, Rng::with_seed(!seed));
        let launches = Vec::from_iter(
            (0..FAMILIES).flat_map(|_| Launch::family(&mut rng, &trial.program, &trial.entries)),
        );
        let outcome = launches.iter().try_for_each(|launch| {
            let route = trial
                .compare(&mut rng, launch)
                .map_err(|fault| format!("{fault}\n  in {launch:?}\n{}", trial.program.text))?;
            counts.add(&format!("count: {route} 1"));
            Ok(())
        });
        faults.extend(outcome.err().map(|fault: String| (seed, fault)));
    }
    Ok(faults)
}

struct Trial<'a> {
    host: &'a Library,
    index: usize,
    program: Program,
    entries: Entries,
    mailbox: &'a Mailbox,
}

impl Trial<'_> {
    /// Returns which way the launch went.
    fn compare(&self, rng: &mut Rng, launch: &Launch) -> Result<String, String> {
        // Each buffer ends with its allocation, so the simulator sees any overrun.
        let before = launch
            .buffers(&self.program)
            .map(|(start, bytes)| Vec::from_iter((0..start + bytes).map(|_| rng.u8(..))));
        let memory = before.each_ref().map(|bytes| upload(bytes));
        let arguments =
            launch.arguments(&self.program, memory.each_ref().map(|memory| memory.device_ptr(stream()).0));
        let Ended { result, panic, route } = self.mailbox.run(&self.entries, launch.config(), &arguments);
        // The context is spoilt for all other programs too.
        result.unwrap_or_else(|error| {
            panic!("{error}, by the route {route:?} in {launch:?}\n{}", self.program.text)
        });

        let (after, panics) = self.on_host(launch, &before);
        let [grid, block] = launch.shape;
        match (&panic, panics.iter().flatten().next()) {
            (None, Some(expected)) => return Err(format!("the route {route:?} lacks the panic {expected}")),
            (None, None) => {}
            (Some(panic), _) => {
                let number = |at: [u32; 3], size: [usize; 2]| at[1] as usize * size[0] + at[0] as usize;
                let expected =
                    &panics[number(panic.block, grid) * block[0] * block[1] + number(panic.thread, block)];
                if *expected != Some(format!("{}:{}: {}", panic.line, panic.column, panic.message))
                    || route == Route::Coarsened
                {
                    return Err(format!("the route {route:?} has {panic}, and the host {expected:?}"));
                }
            }
        }
        for (name, (memory, expected)) in ["a", "b", "out", "other"].into_iter().zip(memory.iter().zip(after))
        {
            if let Some(at) =
                download(memory).iter().zip(&expected).position(|(seen, expected)| seen != expected)
            {
                return Err(format!(
                    "by the route {route:?}, byte {at} of the allocation of `{name}` is wrong"
                ));
            }
        }
        Ok(format!("{route:?}{}", if panic.is_some() { ", panicked" } else { "" }))
    }

    /// The allocations afterwards, and each thread's `line:column: message`.
    fn on_host(&self, launch: &Launch, before: &[Vec<u8>; 4]) -> (Vec<Vec<u8>>, Vec<Option<String>>) {
        type Run = unsafe extern "C" fn(usize, &[[usize; 2]; 2], *const u64, *mut [u8; 200]);
        let words = |bytes: &Vec<u8>| {
            Vec::from_iter(
                bytes.chunks(8).map(|word| word.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))),
            )
        };
        let (mut memory, mut panics) = (before.each_ref().map(words), vec![[0; 200]; launch.threads()]);
        let arguments =
            launch.arguments(&self.program, memory.each_mut().map(|words| words.as_mut_ptr() as u64));
        let arguments = Vec::from_iter(arguments.iter().flat_map(words));
        // SAFETY: the type is that of `run`, and the words are the program's arguments.
        unsafe {
            self.host.get::<Run>("run").unwrap()(
                self.index,
                &launch.shape,
                arguments.as_ptr(),
                panics.as_mut_ptr(),
            )
        };
        let text = |bytes: &[u8; 200]| {
            (bytes[0] != 0).then(|| String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned())
        };
        (memory.iter().map(|words| entries::bytes_of(words)).collect(), panics.iter().map(text).collect())
    }
}
