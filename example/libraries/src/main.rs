//! `ptx-libraries cublas` passes our buffers to cuBLAS, and `ptx-libraries nccl` splits a job over all GPUs.

mod cublas;
mod nccl;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result {
    // SAFETY: loading either library runs only its own initializers.
    let (name, is_present, run): (_, _, fn() -> Result) = unsafe {
        match std::env::args().nth(1).as_deref() {
            Some("cublas") => ("cuBLAS", cudarc::cublas::sys::is_culib_present(), cublas::run),
            Some("nccl") => ("NCCL", cudarc::nccl::sys::is_culib_present(), nccl::run),
            _ => return Err("say `cublas` or `nccl`".into()),
        }
    };
    if !is_present {
        println!("skipped: {name} is not on the library path");
        return Ok(());
    }
    // NVIDIA's builds need tables of the driver that the simulator lacks.
    if ptx_host::Device::open(0)?.is_simulator() && std::env::args().nth(2).is_none_or(|it| it != "--anyway")
    {
        println!("skipped: {name} needs a GPU");
        return Ok(());
    }
    run().map(|()| println!("All results equal the CPU's"))
}
