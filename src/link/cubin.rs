//! Reads back what `ptxas` made of each kernel, and checks it against what was meant.

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionFlags};
use ptx_abi::nv_info::{self, Attribute, EIATTR_MIN_STACK_SIZE, EIATTR_NUM_BARRIERS, EIATTR_REGCOUNT};
use ptx_abi::{Cubin, CubinKernel, Kernel};

use super::program::Program;
use super::toolkit::Assembled;
use crate::arch::Arch;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

fn attributes(elf: &Elf<'_>, section: &str) -> Result<Vec<Attribute>, String> {
    let data = elf.section_by_name(section).and_then(|section| section.data().ok());
    let data = data.ok_or_else(|| format!("it has no section `{section}`"))?;
    nv_info::attributes(data).ok_or_else(|| format!("`{section}` is cut short"))
}

fn param_offsets(elf: &Elf<'_>, kernel: &Kernel) -> Result<Vec<u64>, String> {
    let params = nv_info::parameters(&attributes(elf, &format!(".nv.info.{}", kernel.name))?);
    let (offsets, sizes): (Vec<u64>, Vec<u64>) = params.into_iter().unzip();
    let meant: Vec<u64> = kernel.params.iter().map(|param| param.size).collect();
    if sizes != meant {
        return Err(format!("the parameters of `{}` have sizes {sizes:?}, not {meant:?}", kernel.name));
    }
    Ok(offsets)
}

fn barriers(elf: &Elf<'_>, kernel: &Kernel) -> Result<u32, String> {
    let attributes = attributes(elf, &format!(".nv.info.{}", kernel.name))?;
    let stated =
        attributes.iter().find(|(kind, _)| *kind == EIATTR_NUM_BARRIERS).and_then(|(_, words)| words.first());
    // CUDA 12 has the count in the flags of the kernel's code instead.
    let in_flags = match elf.section_by_name(&format!(".text.{}", kernel.name)).map(|code| code.flags()) {
        Some(SectionFlags::Elf { sh_flags }) => (sh_flags >> 20 & 0x1f) as u32,
        _ => 0,
    };
    Ok(stated.copied().unwrap_or(in_flags))
}

pub(super) fn describe(assembled: &Assembled, arch: Arch, program: &Program) -> Result<Cubin, String> {
    let elf = Elf::parse(&assembled.cubin[..]).map_err(|error| error.to_string())?;
    let module_attributes =
        if program.kernels.is_empty() { Vec::new() } else { attributes(&elf, ".nv.info")? };
    let frame = |function: &str| assembled.frames.get(function).copied().unwrap_or(0);
    let bounds = program.calls.stack_bounds(frame);
    let describe_entry = |kernel: &Kernel| {
        let symbol =
            elf.symbol_by_name(&kernel.name).ok_or_else(|| format!("it has no kernel `{}`", kernel.name))?;
        let value = |wanted: u8| {
            let of_kernel = |(kind, words): &Attribute| match words[..] {
                [function, value] if *kind == wanted && function as usize == symbol.index().0 => Some(value),
                _ => None,
            };
            module_attributes
                .iter()
                .find_map(of_kernel)
                .ok_or_else(|| format!("it has no attribute {wanted:#x} for `{}`", kernel.name))
        };
        // For a recursive kernel the cubin states a stack that leaves the recursion out.
        let bound = bounds[kernel.name.as_str()];
        let stack = if bound.per_call.is_none() {
            Some(value(EIATTR_MIN_STACK_SIZE)?).filter(|&bytes| bytes != u32::MAX)
        } else {
            None
        };
        let mut described = CubinKernel::new(
            kernel.name.clone(),
            param_offsets(&elf, kernel)?,
            value(EIATTR_REGCOUNT)?,
            stack,
        );
        described.barriers = barriers(&elf, kernel)?;
        described.recursion = stack.is_none().then(|| bound.recursion(frame(&kernel.name)));
        Ok::<_, String>(described)
    };
    let describe_kernel = |kernel: &Kernel| {
        let mut described = describe_entry(kernel)?;
        described.specialized =
            kernel.specialized_entry().map(|entry| describe_entry(&entry)).transpose()?.map(Box::new);
        Ok(described)
    };
    Ok(Cubin::new(
        arch.name.to_owned(),
        program.kernels.iter().map(describe_kernel).collect::<Result<_, String>>()?,
    ))
}
