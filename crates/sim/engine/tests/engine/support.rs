//! NVIDIA's tools, and a small host for the engine.

use std::path::Path;
use std::process::{Command, Output};
use std::sync::Arc;

use ptx_sim_engine::{
    AddressSpace, Allocation, FaultKind, Launch, Limits, MemoryKind, Module, Options, Outcome, Report,
};

pub const HEADER: &str = ".version 9.0\n.target sm_90\n.address_size 64\n";

/// Runs a tool on `input`, and returns the file that it writes.
pub fn try_tool(tool: &str, arguments: &[&str], name: &str, input: &[u8]) -> (Output, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), input).unwrap();
    let mut command = Command::new(tool);
    command.current_dir(&folder).args(arguments).arg(name);
    if tool != "cuobjdump" {
        command.args(["-o", "output"]);
    }
    let output = command.output().unwrap_or_else(|error| panic!("{tool} must be on PATH: {error}"));
    (output, std::fs::read(folder.path().join("output")).unwrap_or_default())
}

pub fn tool(tool: &str, arguments: &[&str], name: &str, input: &[u8]) -> Vec<u8> {
    let (output, written) = try_tool(tool, arguments, name, input);
    assert!(output.status.success(), "{tool}: {}", String::from_utf8_lossy(&output.stderr));
    written
}

pub fn assemble(ptx: &str, arch: &str) -> Vec<u8> {
    tool("ptxas", &["-O0", &format!("-arch={arch}")], "module.ptx", ptx.as_bytes())
}

/// Compiles a file of `kernels/`.
pub fn nvcc(name: &str, flags: &[&str]) -> Vec<u8> {
    let source = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/engine/kernels").join(name));
    tool("nvcc", flags, name, &source.unwrap())
}

/// The PTX of a file of `kernels/`, which ptxas has accepted.
pub fn compile(name: &str, flags: &[&str]) -> String {
    let ptx = String::from_utf8(nvcc(name, &[&["-arch=sm_90", "-ptx"], flags].concat())).unwrap();
    assemble(&ptx, "sm_90");
    ptx
}

/// A module with a kernel `k` around `body`. `%tid.x` is in `t` and the thread's index in the grid in `i`.
/// `data` holds the kernel's first argument, and `mine` the address of its `i`th 64 bytes. `r0` holds the
/// second.
pub fn kernel(declarations: &str, body: &str) -> String {
    format!(
        "{HEADER}{declarations}
        .visible .entry k(.param .u64 buffer, .param .u32 number) {{
            .reg .pred p<4>; .reg .b16 h<8>; .reg .b32 t, i, r<24>; .reg .b64 data, mine, d<24>;
            ld.param.u64 data, [buffer]; mov.u32 t, %tid.x; mov.u32 i, %ctaid.x; mov.u32 r0, %ntid.x;
            mad.lo.u32 i, i, r0, t; mad.wide.u32 mine, i, 64, data; ld.param.u32 r0, [number];
            {body}
            ret;
        }}"
    )
}

pub struct Device {
    pub memory: Arc<AddressSpace>,
    pub module: Module,
    pub options: Options,
    pub limits: Limits,
    pub dynamic_shared_bytes: u32,
    pub cooperative: bool,
}

impl Device {
    /// Loads PTX that ptxas has already accepted.
    pub fn load(ptx: &str) -> Self {
        let memory = Arc::new(AddressSpace::new(true));
        let module = Module::load(&[ptx], None, &memory, 1).unwrap_or_else(|error| panic!("{error}"));
        // A mistake in a test must not hang it.
        let options = Options { step_limit: Some(50_000_000), ..Options::default() };
        Self {
            memory,
            module,
            options,
            limits: Limits::default(),
            dynamic_shared_bytes: 0,
            cooperative: false,
        }
    }

    pub fn new(ptx: &str) -> Self {
        assemble(ptx, "sm_90");
        Self::load(ptx)
    }

    pub fn with_all_checks(mut self) -> Self {
        self.options = Options { race: true, non_coherent: true, uninitialized: true, ..self.options };
        self
    }

    pub fn upload<T: Copy>(&self, values: &[T]) -> Arc<Allocation> {
        let buffer = self.memory.allocate(MemoryKind::Device, size_of_val(values) as u64, 1).unwrap();
        // SAFETY: the tests pass integers and floats, which have no padding.
        let bytes = unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        assert!(buffer.write(buffer.start(), bytes));
        buffer
    }

    pub fn launch(&self, name: &str, grid: [u32; 3], block: [u32; 3], values: &[u64]) -> Outcome {
        let kernel = &self.module.kernels()[self.module.find_kernel(name).expect(name)];
        let mut arguments = vec![0; kernel.parameter_bytes()];
        for (parameter, value) in kernel.parameters.iter().zip(values) {
            let size = parameter.size.min(8);
            arguments[parameter.offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
        let Self { module, options, limits, dynamic_shared_bytes, cooperative, .. } = self;
        let launch = Launch {
            module,
            kernel,
            grid,
            block,
            cluster: kernel.cluster.size,
            dynamic_shared_bytes: *dynamic_shared_bytes,
            arguments: &arguments,
            cooperative: *cooperative,
            owner: 1,
            limits: *limits,
            options,
            is_awaited: &|| true,
        };
        launch.run()
    }

    /// Runs a kernel that takes a buffer and a number, and returns the buffer back.
    pub fn try_run<T: Copy>(
        &self,
        name: &str,
        shape: [u32; 2],
        data: &[T],
        number: u32,
    ) -> Result<Vec<T>, Report> {
        let buffer = self.upload(data);
        let outcome = self.launch(name, [shape[0], 1, 1], [shape[1], 1, 1], &[buffer.start(), number.into()]);
        self.memory.free(buffer.start(), &[MemoryKind::Device]);
        outcome.report.map_or_else(|| Ok(download(&buffer)), Err)
    }

    #[track_caller]
    pub fn run<T: Copy>(&self, name: &str, shape: [u32; 2], data: &[T], number: u32) -> Vec<T> {
        self.try_run(name, shape, data, number).unwrap_or_else(|report| panic!("{report}"))
    }

    /// Runs the kernel of [`kernel`] in one block, and returns each thread's 64 bytes.
    #[track_caller]
    pub fn rows(&self, threads: u32) -> Vec<[u32; 16]> {
        self.run("k", [1, threads], &vec![[0; 16]; threads as usize], 0)
    }

    /// Checks that a kernel on 128 words passes when its number is 0, and fails as described when it is 1.
    #[track_caller]
    pub fn catches(&self, name: &str, kind: FaultKind, words: &[&str]) {
        self.run(name, [2, 64], &[0u32; 128], 0);
        let Err(report) = self.try_run(name, [2, 64], &[0u32; 128], 1) else {
            panic!("`{name}` was not caught")
        };
        assert_report(&report, kind, words);
        assert_eq!(report.kernel, name);
    }
}

#[track_caller]
pub fn assert_report(report: &Report, kind: FaultKind, words: &[&str]) {
    assert_eq!(report.kind, kind, "{report}");
    for word in words {
        assert!(report.details.contains(word), "`{word}` is not in: {report}");
    }
}

pub fn download<T: Copy>(buffer: &Allocation) -> Vec<T> {
    let start = buffer.bytes(buffer.start(), buffer.size()).unwrap().cast::<T>();
    // SAFETY: the elements are within the allocation, and any bits are a value of the types that the
    // tests use.
    (0..buffer.size() as usize / size_of::<T>())
        .map(|index| unsafe { start.add(index).read_unaligned() })
        .collect()
}
