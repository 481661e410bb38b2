use clap::Parser;
use ptx_device::{closure, for_each};

ptx_device::embed!();

#[derive(Parser)]
struct Options {
    #[arg(default_value_t = 2.0)]
    gain: f32,
}

fn main() -> Result<(), ptx_host::Error> {
    let Options { gain } = Options::parse();
    let stream = ptx_host::Device::open(0)?.stream();
    let x = stream.clone_htod(&vec![1.5f32; 1_000_000])?;
    let mut y = stream.alloc_zeros::<f32>(x.len())?;
    for_each(&mut y, closure!(|i, y| *y = gain * x[i] + i as f32)).run(&stream, x.len())?;
    println!("{:?}", &stream.clone_dtoh(&y)?[..4]);
    Ok(())
}
