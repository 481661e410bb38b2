fn main() -> Result<(), ptx_host::Error> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    println!("arguments: {arguments:?}");
    let device = ptx_host::Device::open(0)?;
    let stream = device.context().default_stream();
    let (x, short) = (stream.clone_htod(&[1u32; 1024])?, stream.clone_htod(&[1u32; 8])?);
    let mut out = stream.clone_htod(&[0u32; 64])?;
    for argument in &arguments {
        match argument.as_str() {
            "strided" => profiled::strided(&x, &mut out).run(&stream, 64)?,
            "banked" => profiled::banked(&mut out).run(&stream, 64)?,
            "forked" => profiled::forked(&x, &mut out).run(&stream, 64)?,
            "panic" => profiled::forked(&short, &mut out).run(&stream, 64)?,
            "abort" => std::process::abort(),
            status => std::process::exit(status.parse().unwrap()),
        }
    }
    Ok(())
}
