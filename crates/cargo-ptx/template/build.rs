//! Optional: `ptx_build::Builder` sets the kernels' options here, such as their architectures.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    ptx_build::build();
}
