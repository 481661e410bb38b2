//! Random programs of the language's constructs, which show the host and the device the same values.

mod generator;
mod inputs;

use ptx_host::Module;
use ptx_tests::{PRELUDE, attempt, device, reserve_stack, stream, threads, upload};

use self::generator::SITES;
use self::inputs::{THREADS, WORDS};
use crate::driver::{self, Batch, Outcome};

/// Calls through pointers keep the driver from working out the stack that a kernel needs.
const STACK_BYTES: usize = 32 << 10;

/// Overflow wraps.
const FLAGS: [&str; 3] =
    ["-Zcrate-attr=feature(f16, core_float_math)", "-Coverflow-checks=off", "-Cdebug-assertions=off"];

#[test]
fn programs_match_the_host() {
    let options = |seed: u64| if seed.is_multiple_of(5) { "-Copt-level=0" } else { "-Copt-level=3" };
    driver::run(&driver::seeds(60, 2000), options, |batch| differences(batch, &build(batch)?));
}

#[test]
fn one_kind_of_wrong_instruction_is_noticed() {
    let batch = Batch::new(&[1, 2, 3, 4, 5, 6], "-Copt-level=3", "device.ptx");
    let expected = build(&batch).unwrap();
    assert_eq!(differences(&batch, &expected).unwrap(), []);

    let ptx = batch.folder.text("device.ptx");
    for (right, wrong) in [("shr.s", "shr.u"), ("setp.lt.s", "setp.lt.u"), ("add.rn.f", "add.rz.f")] {
        batch.folder.write("device.ptx", ptx.replace(right, wrong));
        assert_ne!(differences(&batch, &expected).unwrap(), [], "{wrong} passes for {right}");
    }
}

/// Compiles both sides and runs the host's. Returns what every thread of every program must see.
fn build(batch: &Batch) -> Result<Vec<u64>, String> {
    let shared = format!(
        "const THREADS: usize = {THREADS};\nconst WORDS: usize = {WORDS};\nconst SITES: usize = {SITES};\n\
         {}include!(\"programs.rs\");\n",
        include_str!("fixed/support.rs")
    );
    let kernels = batch.each(|seed| format!("kernel!(p{seed});\n"));
    let table =
        format!("const PROGRAMS: &[fn(Probe)] = &[{}];\n", batch.each(|seed| format!("p{seed}::run, ")));
    let words = batch.seeds.iter().flat_map(|&seed| inputs::rows(seed));

    let folder = &batch.folder;
    folder.write("programs.rs", batch.each(generator::program));
    folder.write("device.rs", [PRELUDE, &shared, include_str!("fixed/device.rs"), &kernels].concat());
    folder.write("host.rs", [&shared, include_str!("fixed/host.rs"), &table].concat());
    folder.write("inputs.bin", words.flat_map(u64::to_le_bytes).collect::<Vec<_>>());
    attempt(batch.host_compiler().args(FLAGS))?;
    attempt(&mut folder.command(folder.path("host")))?;
    attempt(batch.device_compiler().args(FLAGS))?;
    Ok(folder.read("seen.bin").as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect())
}

/// Runs the programs on the device, and describes each that sees something else than `expected`.
fn differences(batch: &Batch, expected: &[u64]) -> Outcome {
    assert_eq!(expected.len(), batch.seeds.len() * THREADS * SITES);
    reserve_stack(STACK_BYTES);
    let manifest = driver::manifest(&batch.seeds, &[8, 8]);
    let module =
        device().load(&batch.folder.read(batch.output), manifest).map_err(|error| error.to_string())?;
    let mut found = Vec::new();
    for (&seed, expected) in batch.seeds.iter().zip(expected.chunks(THREADS * SITES)) {
        assert!(expected.iter().any(|&word| word != 0), "program {seed} shows nothing");
        // A fault spoils the context, so no other program can run after it.
        let seen = launch(&module, seed).unwrap_or_else(|error| {
            panic!("seed {seed} failed: {error}\nits files are in {}", batch.keep().display())
        });
        found.extend(describe(seed, &seen, expected).map(|text| (seed, text)));
    }
    Ok(found)
}

fn launch(module: &Module, seed: u64) -> Result<Vec<u64>, ptx_host::Error> {
    let (rows, mut seen) = (upload(&inputs::rows(seed)), upload(&[0u64; THREADS * SITES]));
    let kernel = module.kernel(&format!("p{seed}"))?;
    let call = kernel.call(stream()).pointer(&rows).pointer_mut(&mut seen);
    // SAFETY: both buffers have a row for each thread.
    unsafe { call.launch(threads(THREADS as u32)) }?;
    let seen = stream().clone_dtoh(&seen)?;
    stream().synchronize()?;
    Ok(seen)
}

fn describe(seed: u64, seen: &[u64], expected: &[u64]) -> Option<String> {
    let wrong: Vec<usize> = (0..seen.len()).filter(|&index| seen[index] != expected[index]).collect();
    let thread = wrong.first()? / SITES;
    let sites: Vec<usize> =
        wrong.iter().filter(|&index| index / SITES == thread).map(|index| index % SITES).collect();
    let input = &inputs::rows(seed)[thread * WORDS..][..WORDS];
    Some(format!(
        "{} digests differ. In thread {thread} they are those of `t.see` {sites:?}, for the input {input:x?}",
        wrong.len()
    ))
}
