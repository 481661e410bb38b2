//! A GPU's limits on registers, barriers and the heap.

use ptx_sim_engine::{Arch, Resources, image};

use crate::support::{Device, kernel, nvcc, tool, try_tool};

#[test]
fn a_cubin_tells_the_registers_and_barriers_that_ptxas_reports() {
    let ptx =
        kernel("", "ld.v4.u32 {r1, r2, r3, r4}, [mine]; bar.sync r1; st.v4.u32 [data], {r4, r3, r2, r1};");
    for ptx in [ptx.replace("bar.sync r1", "bar.sync 2"), ptx] {
        let mut device = Device::load(&ptx);
        for arch in ["-arch=sm_90", "-arch=sm_120"] {
            let (output, cubin) = try_tool("ptxas", &[arch, "-v"], "m.ptx", ptx.as_bytes());
            device.module.adopt_resources(&cubin);
            let Resources { registers, barriers } = device.module.resources(&device.module.kernels()[0]);
            let (log, ours) =
                (output.stderr, format!("Used {registers} registers, used {barriers} barriers"));
            assert!(String::from_utf8_lossy(&log).contains(&ours), "{ours}");
        }
    }
}

#[test]
fn a_device_takes_only_a_cubin_that_it_can_run() {
    for mode in ["--compress-mode=none", "--compress-mode=size"] {
        let fatbin = nvcc("architecture.cu", &["-fatbin", "-arch=sm_86", mode, "-Xfatbin=-compress-all"]);
        let find = |arch, or_nearest| image::cubin(&fatbin, Arch::parse(arch).unwrap(), or_nearest).unwrap();
        assert!(find("sm_89", false).unwrap().starts_with(b"\x7fELF"));
        assert!(find("sm_80", false).is_none() && find("sm_90", false).is_none());
        assert_eq!(find("sm_90", true), find("sm_86", false));
    }
}

#[test]
fn occupancy_is_that_of_the_header() {
    type Blocks = extern "C" fn(u32, u32, u32, u32, u32, u32, u32, u32, u32) -> u32;
    let file = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let flags = ["-shared", "-Xcompiler=-fPIC", "-cudart=none"];
    std::fs::write(&file, tool("nvcc", &flags, "occupancy.cpp", include_bytes!("kernels/occupancy.cpp")))
        .unwrap();
    // SAFETY: the library has no initializers, and defines `blocks` with this type.
    let library = unsafe { libloading::Library::new(file.path()) }.unwrap();
    // SAFETY: as above.
    let blocks: Blocks = *unsafe { library.get("blocks") }.unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for arch in
        [75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121].map(|n| Arch::parse(&format!("sm_{n}")).unwrap())
    {
        for _ in 0..1000 {
            let mut up_to = |bits: u32| 1 + (random.u32(..1 << bits) >> random.u32(..bits));
            let (threads, shared, registers, barriers) = (up_to(10), up_to(15), up_to(8), up_to(4));
            let expected = blocks(
                arch.number(),
                arch.threads_per_multiprocessor(),
                arch.shared_bytes_per_multiprocessor(),
                arch.reserved_shared_bytes(),
                arch.shared_bytes_per_block(),
                threads,
                shared,
                registers,
                barriers,
            );
            let resources = Resources { registers, barriers };
            assert_eq!(
                arch.occupancy(threads, shared.into(), resources),
                expected,
                "{arch} {threads} {shared} {resources:?}"
            );
        }
    }
}

#[test]
fn the_heap_is_estimated_for_the_threads_that_are_resident_together() {
    let declarations =
        ".extern .func (.param .u64 p) malloc(.param .u64 size); .extern .func free(.param .u64 p);";
    let (take, give) = ("call (d0), malloc, (64);", "call free, (d0);");
    let in_turn = |thread| format!("setp.eq.u32 p0, t, {thread}; @p0 {take} @p0 {give} bar.sync 0;");
    // A multiprocessor holds 8 blocks of 256 threads, and the grid has 20.
    let cases = [
        (format!("{take} {give} {take} {give}"), [8 * 256 * 64, 20 * 256 * 64]),
        (take.into(), [20 * 256 * 64; 2]),
        (in_turn(0) + &in_turn(100), [8 * 64, 20 * 64]),
    ];
    for (body, expected) in cases {
        let mut outcome = Device::new(&kernel(declarations, &body)).launch("k", [20, 1, 1], [256, 1, 1], &[]);
        assert!(outcome.report.is_none());
        assert_eq!(
            [1, 132].map(|multiprocessors| outcome.heap.peak_bytes(multiprocessors)),
            expected,
            "{body}"
        );
    }
}
