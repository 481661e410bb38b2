//! The header and the library of single crates.

use std::fs;

use ptx_tests::{assert_mentions, compile, fail, succeed};

use crate::support::*;

const AWKWARD: &str = r#"
    use core::{cell::UnsafeCell, ffi::c_void, num::NonZeroU16, ptr::NonNull, sync::atomic::AtomicU64};

    /// Ends a comment */ and splices a line \
    #[doc = "a trigraph ??/"]
    #[doc = "a return\r#error escaped"]
    #[repr(C)]
    pub struct class {
        /// Größe in mm.
        größe: u8,
        new: u8,
        new_: u8,
        r#struct: u8,
        errno: u8,
        uint8_t: u8,
        __device__: u8,
    }

    #[repr(C)]
    pub struct Circle { radius: f32 }

    #[repr(C)]
    pub enum Shape { Circle(Circle), Tag { tag: u8 }, NULL, SEEK_SET, dim3(dim3) }

    #[repr(C)]
    pub struct dim3 { M_LN2: u8 }

    #[repr(i64)]
    pub enum Signed { Least = i64::MIN, default = -1 }

    #[repr(u64)]
    pub enum Unsigned { Most = u64::MAX }

    pub mod other {
        #[repr(C)]
        pub struct Circle(pub u8);
    }

    #[repr(C)]
    pub struct Pair<'a, T, const N: usize>(&'a [T; N], T);

    #[repr(transparent)]
    pub struct Link(*const List);

    #[repr(C)]
    pub struct List { next: Link, children: &'static [List], handle: *mut Private }

    #[repr(transparent)]
    pub struct Loop(*const Loop);

    #[repr(C)]
    pub struct Grows<T: 'static>(*const Grows<(T, T)>, *const Grows<[T; 1]>, T);

    pub struct Private(u8, u32);

    #[unsafe(no_mangle)]
    static TABLE: [&u8; 2] = [&1, &2];
    #[unsafe(no_mangle)]
    static HIDDEN: Private = Private(1, 2);

    /// The kernel's own words.
    #[unsafe(no_mangle)]
    extern "ptx-kernel" fn switch(
        int: class, threadIdx: Shape, _: Signed, _: Unsigned, _: (), Circle: other::Circle, _: Pair<i8, 2>,
        _: Link, _: Loop, _: Grows<u8>,
    ) {}

    #[unsafe(export_name = "a.b")]
    extern "ptx-kernel" fn pointers(
        _: Option<&u8>, _: Option<NonNull<f32>>, _: Option<NonZeroU16>, _: Option<extern "C" fn()>, _: &str,
        _: &[AtomicU64], _: &UnsafeCell<u8>, _: *const *mut c_void, _: [char; 3],
    ) {}
"#;

const USES: &str = r#"
    #include <type_traits>
    #include "kernels.h"
    #include "kernels.h"
    using namespace rust_ptx;

    static_assert(std::is_same<decltype(a_2e_b), void(const uint8_t *, float *, uint16_t, const void *,
        Slice<const uint8_t>, Slice<uint64_t>, uint8_t *, void *const *, Array<char32_t, 3>)>::value, "");
    static_assert(std::is_same<decltype(TABLE), const uint8_t *const[2]>::value, "");
    static_assert(int64_t(Signed::Least) == INT64_MIN && uint64_t(Unsigned::Most) == UINT64_MAX, "");
    static_assert(offsetof(class_, new_) == 1 && offsetof(class_, struct_) == 3, "");

    int main() {
        Shape shape;
        shape.Circle = {Shape::Tag::Circle, Circle{2}};
        List list = {};
        dim3 grid(sizeof(dim3_{}.M_LN2_), int(Shape::Tag::SEEK_SET_));
        (void)grid;
        switch_<<<1, 1>>>({}, shape, Signed::default_, {}, {}, Pair_i8_2{}, &list, nullptr, {});
        return cudaGetLastError() || cudaDeviceSynchronize();
    }
"#;

#[test]
fn awkward_names_types_and_comments_compile() {
    let folder = library(AWKWARD, &["-Awarnings"]);
    let phrases =
        ["/// Größe in mm.", "/// Ends a comment */", "/// The kernel's own words.", "HIDDEN is left out"];
    assert_mentions(&folder.text("kernels.h"), &phrases);
    folder.write("main.cu", USES);
    succeed(nvcc_for_device(&folder).args([
        "--cudart=shared",
        "-std=c++14",
        "main.cu",
        "libkernels.a",
        "-o",
        "main",
    ]));
    needs_cuda_13();
    succeed(&mut launched(&folder, "main"));
}

#[test]
fn clang_too_compiles_what_is_awkward() {
    let folder = library(AWKWARD, &["-Awarnings"]);
    folder.write("main.cu", USES);
    succeed(clang(&folder).args(["-c", "main.cu"]));
}

#[test]
fn the_header_checks_its_layouts_and_its_library() {
    let source = |field| {
        format!(
            r#"#[repr(C)] pub struct S(u8, {field}); #[unsafe(no_mangle)] extern "ptx-kernel" fn k(_: S) {{}}"#
        )
    };
    let (old, new) = (library(&source("u64"), &[]), library(&source("f64"), &[]));
    old.write("main.cpp", "#include \"kernels.h\"\nint main() { k({}); }");
    let link = |library| {
        let mut command = old.command("c++");
        command.arg("main.cpp").arg(library).args(["-lcudart", "-L"]).arg(nvidia_libraries());
        command
    };
    succeed(&mut link(old.path("libkernels.a")));
    assert_mentions(&fail(&mut link(new.path("libkernels.a"))), &["undefined", "rust_kernels_kernels_"]);
    assert_mentions(
        &fail(link(old.path("libkernels.a")).arg("-fpack-struct")),
        &["S is not laid out as in Rust"],
    );
}

#[test]
fn a_type_without_a_c_layout_is_refused() {
    let definitions = "
        pub struct Plain(u8, u32);
        pub enum Choice { A, B }
        #[repr(C)] pub struct Outer { inner: [Plain; 2] }
    ";
    let cases: [(&str, &[&str]); 7] = [
        (
            "Outer",
            &["`Plain` has no C layout", "`inner` of `Outer`", "parameter `x` of `k`", "add `#[repr(C)]`"],
        ),
        ("&[Plain]", &["`Plain` has no C layout"]),
        ("&Plain", &["`Plain` has no C layout", "the target of the parameter `x`"]),
        ("Choice", &["`Choice` has no C layout", "add `#[repr(C)]`"]),
        ("(u8, u32)", &["`(u8, u32)` has no C layout", "of your own in its place, with `#[repr(C)]`"]),
        ("Option<u32>", &["Option<u32>` has no C layout"]),
        ("&dyn Send", &["has no C layout"]),
    ];
    for (ty, phrases) in cases {
        let kernel = format!(r#"#[unsafe(no_mangle)] extern "ptx-kernel" fn k(x: {ty}) {{}}"#);
        let compiled = compile(&(kernel + definitions), &["-Awarnings"]);
        assert_mentions(&write_library(&compiled).unwrap_err().to_string(), phrases);
        assert!(!compiled.folder.path("kernels.h").exists());
    }
}

#[test]
fn two_types_of_one_name_are_refused() {
    let kernel = |name, field| {
        format!(
            r#"const _: () = {{ #[repr(C)] struct S({field}); #[unsafe(no_mangle)] extern "ptx-kernel" fn {name}(_: S) {{}} }};"#
        )
    };
    let compiled = compile(&(kernel("a", "u32") + &kernel("b", "f32")), &[]);
    assert_mentions(&write_library(&compiled).unwrap_err().to_string(), &["several types", "rename"]);
}

#[test]
fn an_unchanged_library_is_not_written_again() {
    let compiled = compile(r#"#[unsafe(no_mangle)] extern "ptx-kernel" fn k() {}"#, &[]);
    let write =
        || write_library(&compiled).unwrap().map(|path| fs::metadata(path).unwrap().modified().unwrap());
    assert_eq!(write(), write());
}
