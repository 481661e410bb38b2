//! Correctly rounded results that owe nothing to the simulator's soft-float library: the host's processor
//! computes in double precision, and a search among a format's values rounds that.

use std::sync::LazyLock;

use super::values::{F32, F64, Ty};
use super::{Expected, Form};
use crate::support::tool;

type Compute = extern "C" fn(u8, u8, f64, f64, f64, &mut i32) -> f64;

static COMPUTE: LazyLock<Compute> = LazyLock::new(|| {
    let flags = ["-shared", "-fPIC", "-frounding-math", "-Wl,--no-as-needed", "-lm"];
    let file = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::write(&file, tool("cc", &flags, "rounding.c", include_bytes!("../kernels/rounding.c"))).unwrap();
    // SAFETY: the library has no initializers, is never unloaded, and defines `compute` with this type.
    unsafe { *Box::leak(Box::new(libloading::Library::new(file.path()).unwrap())).get("compute").unwrap() }
});

/// The second letter of the form's rounding modifier, or `a` for `.rna`.
pub fn rounding(form: &Form) -> u8 {
    let modes = [
        ("rz", b'z'),
        ("rm", b'm'),
        ("rp", b'p'),
        ("rna", b'a'),
        ("rzi", b'z'),
        ("rmi", b'm'),
        ("rpi", b'p'),
    ];
    modes.iter().find(|mode| form.has(mode.0)).map_or(b'n', |mode| mode.1)
}

/// The bits of `ty` that `value` rounds to; none for a NaN.
pub fn round(ty: Ty, value: f64, mode: u8) -> Option<u64> {
    if value.is_nan() || ty == F64 {
        return (!value.is_nan()).then(|| value.to_bits());
    }
    let (mut below, mut above) = (0, ty.overflow());
    while above - below > 1 {
        let middle = (below + above) / 2;
        *if ty.magnitude(middle) <= value.abs() { &mut below } else { &mut above } = middle;
    }
    let midpoint = (ty.magnitude(below) + ty.magnitude(above)) / 2.0;
    let goes_up = match mode {
        _ if value.is_infinite() => true,
        _ if ty.magnitude(below) == value.abs() => false,
        b'n' => value.abs() > midpoint || (value.abs() == midpoint && above % 2 == 0),
        b'a' => value.abs() >= midpoint,
        _ => mode == if value < 0.0 { b'm' } else { b'p' },
    };
    Some((below + u64::from(goes_up)) | (u64::from(value.is_sign_negative()) * ty.sign()))
}

pub fn compute(ty: Ty, operation: u8, mode: u8, [a, b, c]: [f64; 3]) -> Option<u64> {
    let mut inexact = 0;
    let mut value = COMPUTE(operation, mode, a, b, c, &mut inexact);
    if inexact != 0 && ty != F64 {
        // Rounding to odd keeps what a second rounding needs to know.
        value = f64::from_bits(COMPUTE(operation, b'z', a, b, c, &mut inexact).to_bits() | 1);
    }
    round(ty, value, mode)
}

pub fn flushed(ty: Ty, bits: u64, ftz: bool) -> u64 {
    if ftz && ty.is_subnormal(bits) { bits & ty.sign() } else { bits }
}

/// `.ftz` flushes a result that is below the least normal number when it is rounded to full precision, as
/// its double is.
pub fn flush_if_tiny(ty: Ty, bits: Option<u64>, doubled: impl Fn() -> Option<u64>) -> Option<u64> {
    let least_normal = ty.value(1 << ty.fraction_bits());
    let is_tiny = |bits| {
        ty.value(bits).abs() == least_normal && ty.value(doubled().unwrap()).abs() < 2.0 * least_normal
    };
    bits.map(|bits| if is_tiny(bits) { bits & ty.sign() } else { bits })
}

/// Applies a form's `.sat` and `.relu`, and `ftz`, to a rounded result.
pub fn finish(form: &Form, ty: Ty, bits: Option<u64>, ftz: bool) -> Expected {
    let Some(bits) = bits.map(|bits| flushed(ty, bits, ftz)) else {
        return if form.has("sat") { Expected::Bits(0) } else { Expected::Nan };
    };
    Expected::Bits(match ty.value(bits) {
        value if value.is_sign_negative() && (form.has("sat") || form.has("relu")) => 0,
        value if value > 1.0 && form.has("sat") => round(ty, 1.0, b'n').unwrap(),
        _ => bits,
    })
}

/// Applies `f` to scalar sources, or to each half of packed ones.
pub fn on_elements(ty: Ty, sources: [u64; 4], f: impl Fn(Ty, [u64; 4]) -> Expected) -> Expected {
    let half = |shift: u32| f(ty.half(), sources.map(|bits| ty.half().truncate(bits >> shift)));
    if ty.is_packed { Expected::pair([half(0), half(ty.half().bits)]) } else { f(ty, sources) }
}

#[test]
fn the_reference_agrees_with_single_precision_hardware() {
    for [a, b, c, _] in super::values::combinations(&[F32; 3]) {
        let [x, y, z] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
        for (operation, native) in
            [(b'+', x + y), (b'*', x * y), (b'/', x / y), (b'r', x.sqrt()), (b'f', x.mul_add(y, z))]
        {
            let expected = (!native.is_nan()).then(|| native.to_bits().into());
            assert_eq!(compute(F32, operation, b'n', [a, b, c].map(|bits| F32.value(bits))), expected);
        }
    }
}
