fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // With the driver's name, a process that opens it under two names gets one copy. Streams run on
        // threads of their own, so it must stay mapped, and its calls must not go to a real driver.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcuda.so.1,-z,nodelete,-Bsymbolic");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
