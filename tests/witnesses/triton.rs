//! Launches the products of triton_products.py as Triton's own launcher would.

use std::ffi::{CString, c_void};
use std::mem::transmute;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ptx_host::cudarc::driver::{CudaSlice, DevicePtr, result, sys};
use ptx_tests::{
    Scratch, assert_mentions, device, download, in_own_process_with, needs_full_run, needs_simulator, root,
    stream, succeed, upload,
};
use serde_json::Value;

const FOLDER: &str = "PTX_TESTS_TRITON_OUTPUT";
const CHANGE: &str = "PTX_TESTS_TRITON_CHANGE";
/// Ragged, with more steps than stages, and with rows of a multiple of 16 bytes.
const SIZES: [usize; 3] = [144, 176, 528];

/// The bytes of a small integer, by the formats' definitions.
fn encode(ty: &str, value: i32) -> Vec<u8> {
    let sign = if value < 0 { 0x80 } else { 0 };
    match ty {
        "fp32" => (value as f32).to_le_bytes().into(),
        "bf16" => (value as f32).to_le_bytes()[2..].into(),
        "fp16" => (value as f16).to_le_bytes().into(),
        "fp8e5" => vec![(value as f16).to_le_bytes()[1]],
        "fp8e4nv" => vec![sign | [0, 0x38, 0x40][value.unsigned_abs() as usize]],
        "i8" => vec![value as u8],
        _ => value.to_le_bytes().into(),
    }
}

struct Matrix {
    buffer: CudaSlice<u8>,
    map: sys::CUtensorMap,
    shape: [u32; 2],
    strides: [u64; 2],
}

fn matrix(ty: &str, [rows, columns]: [usize; 2], value: impl Fn(usize, usize) -> i32, map: &Value) -> Matrix {
    let buffer = upload(&Vec::from_iter(
        (0..rows * columns).flat_map(|at| encode(ty, value(at / columns, at % columns))),
    ));
    let number = |value: &Value| value.as_u64().unwrap() as u32;
    // Triton numbers the types as the hardware does, which has the flushing `f32` before `f64` and `bf16`.
    let data_type = number(&map["elem_type"]).min(9);
    let mut encoded = sys::CUtensorMap { opaque: [0; 16] };
    // SAFETY: the arrays are those of two dimensions, and the numbers are values of their enums.
    unsafe {
        sys::cuTensorMapEncodeTiled(
            &raw mut encoded,
            transmute::<u32, sys::CUtensorMapDataType>(data_type),
            2,
            buffer.device_ptr(stream()).0 as *mut c_void,
            [columns as u64, rows as u64].as_ptr(),
            [columns as u64 * u64::from(number(&map["elem_size"]))].as_ptr(),
            [1, 0].map(|axis| number(&map["block_size"][axis])).as_ptr(),
            [1, 1].as_ptr(),
            sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
            transmute::<u32, sys::CUtensorMapSwizzle>(number(&map["swizzle"])),
            sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
            sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
    }
    .result()
    .unwrap();
    Matrix { buffer, map: encoded, shape: [rows as u32, columns as u32], strides: [columns as u64, 1] }
}

fn pointer<T>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

/// Returns whether the launch has succeeded, after which its result must be right.
fn multiply(ptx: &str, case: &Value) -> bool {
    let ([m, n, k], maps) = (SIZES, &case["maps"]);
    let [factor, sum] = ["factor", "sum"].map(|key| case[key].as_str().unwrap());
    let value =
        |outer: usize, inner: usize| ((outer * outer + 3 * inner) * (inner + 7) % 1009 % 3) as i32 - 1;
    let [a, b] =
        [(m, 0, &maps[0]), (n, 500, &maps[1])].map(|(size, first, map)| match case["transposes"] == true {
            true => matrix(factor, [k, size], |inner, outer| value(first + outer, inner), map),
            false => matrix(factor, [size, k], |outer, inner| value(first + outer, inner), map),
        });
    let c = matrix(sum, [m, n], |_, _| 1, &maps[2]);
    let (depth, scratch, shared) = (k as u32, 0u64, case["shared"].as_u64().unwrap() as u32);
    let parts = |it: &Matrix| {
        [
            pointer(&it.map),
            pointer(&it.shape[0]),
            pointer(&it.shape[1]),
            pointer(&it.strides[0]),
            pointer(&it.strides[1]),
        ]
    };
    let mut arguments = [&a, &b, &c].map(parts).concat();
    arguments.extend([pointer(&depth), pointer(&scratch), pointer(&scratch)]);
    let grid = (m.div_ceil(128) as u32, n.div_ceil(128) as u32, 1);
    // SAFETY: these are the kernel's arguments.
    unsafe {
        let module = result::module::load_data(CString::new(ptx).unwrap().as_ptr().cast()).unwrap();
        let kernel = result::module::get_function(module, c"product".into()).unwrap();
        let most_shared = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        result::function::set_function_attribute(kernel, most_shared, shared as i32).unwrap();
        result::launch_kernel(kernel, grid, (128, 1, 1), shared, stream().cu_stream(), &mut arguments)
            .unwrap();
    }
    if stream().synchronize().is_err() {
        return false;
    }
    let product =
        |at: usize| (0..k).map(|inner| value(at / n, inner) * value(500 + at % n, inner)).sum::<i32>();
    let expected = (0..m * n)
        .flat_map(|at| encode(sum, if case["twice"] == true { 1 + 2 * product(at) } else { product(at) }));
    assert!(download(&c.buffer).into_iter().eq(expected), "{case}");
    true
}

/// The folder with Triton's PTX, which the process of a test inherits.
fn compiled(scratch: &Scratch) -> PathBuf {
    needs_full_run();
    needs_simulator("checks");
    env::var_os(FOLDER).map(PathBuf::from).unwrap_or_else(|| {
        let mut python = scratch.command("python3");
        python.env("PYTHONPATH", env::var_os("PTX_TESTS_TRITON").expect("`./y.sh test --full` sets it"));
        python.env("TRITON_CACHE_DIR", scratch.path("cache"));
        succeed(python.arg("-B").arg(root("tests/witnesses/triton_products.py")).arg("."));
        scratch.path("")
    })
}

fn cases(folder: &Path) -> Vec<(String, Value)> {
    device().context().bind_to_thread().unwrap();
    let cases: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("cases.json")).unwrap()).unwrap();
    (0..)
        .map(|number| fs::read_to_string(folder.join(format!("{number}.ptx"))).unwrap())
        .take(cases.len())
        .zip(cases)
        .collect()
}

#[test]
fn its_products_are_right() {
    let scratch = Scratch::new();
    let folder = compiled(&scratch);
    for seed in ["1", "2"] {
        in_own_process_with(
            |process| _ = process.env(FOLDER, &folder).env("PTX_SIM_CHECK", "all").env("PTX_SIM_SEED", seed),
            || cases(&folder).iter().for_each(|(ptx, case)| assert!(multiply(ptx, case), "{case}")),
        );
    }
}

/// No optional check is on.
#[test]
fn each_mistake_in_them_is_caught() {
    let changes = [
        (
            "mbarrier.try_wait.parity.shared::cta.b64 complete, ",
            "mov.pred complete, 1; //",
            "which nothing has waited for",
        ),
        ("wgmma.wait_group.sync.aligned 1;", "", "has not waited for that"),
        ("wgmma.wait_group.sync.aligned 0;", "", "has not waited for"),
        ("cp.async.bulk.wait_group", "//", "has ended without a wait"),
        ("fence.proxy.async.shared::cta;", "", "no `fence.proxy.async` has followed"),
        // The phase's parity never changes.
        ("xor.b32", "and.b32", "which nothing has waited for"),
        ("], 32768;", "], 16384;", "expects 16384 bytes more, and its copies bring 32768"),
        ("], 32768;", "], 32784;", "lacks 0 arrivals and 16 bytes"),
    ];
    let scratch = Scratch::new();
    let folder = compiled(&scratch);
    for (number, (_, _, words)) in changes.into_iter().enumerate() {
        let log = in_own_process_with(
            |process| {
                _ = process.env(FOLDER, &folder).env(CHANGE, number.to_string()).env_remove("PTX_SIM_CHECK")
            },
            || {
                let (right, wrong, _) = changes[env::var(CHANGE).unwrap().parse::<usize>().unwrap()];
                let (ptx, case) = &cases(&folder)[0];
                assert!(ptx.contains(right) && !multiply(&ptx.replace(right, wrong), case), "{right}");
            },
        );
        assert_mentions(&log, &[words]);
    }
}
