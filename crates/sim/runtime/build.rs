fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // A program that was linked against NVIDIA's library asks for symbols whose version is the
        // library's name. Only GNU ld can add that to the list of exports that rustc writes.
        println!("cargo::rustc-cdylib-link-arg=-fuse-ld=bfd");
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcudart.so.13,--default-symver");
        // The simulator lies beside it.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-rpath,$ORIGIN,-z,nodelete");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
