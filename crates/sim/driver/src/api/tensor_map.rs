//! Tensor maps.

use ptx_sim_engine::{Dimension, TensorMap};

use crate::context::current;
use crate::driver::driver;
use crate::ffi::Pointer;
use crate::status::{Error, Result, ensure};

type Encoded = Pointer<[u64; 16]>;

fn write(encoded: Encoded, map: &TensorMap) -> Result {
    let refuse =
        |reason: String| Error::INVALID_VALUE.because(format!("cannot encode a tensor map: {reason}"));
    current()?;
    ensure(driver()?.config.arch().number() >= 90, Error::NOT_SUPPORTED)?;
    if !encoded.address().is_multiple_of(64) {
        return Err(refuse("its own address is not a multiple of 64".into()));
    }
    map.check().map_err(refuse).and_then(|()| encoded.set(map.encode()))
}

api! {
    fn cuTensorMapEncodeTiled(
        encoded: Encoded,
        data_type: u32,
        rank: u32,
        address: u64,
        extents: Pointer<u64>,
        strides: Pointer<u64>,
        box_extents: Pointer<u32>,
        steps: Pointer<u32>,
        interleave: u32,
        swizzle: u32,
        promotion: u32,
        fill: u32,
    ) {
        ensure(rank <= 5 && interleave <= 2 && promotion <= 3 && fill <= 1, Error::INVALID_VALUE)?;
        if interleave != 0 {
            return Err(Error::NOT_SUPPORTED.because("interleaved tensor maps are not supported"));
        }
        let dimension = |axis: usize| {
            Ok(Dimension {
                extent: extents.at(axis).get()?,
                stride: if axis == 0 { 0 } else { strides.at(axis - 1).get()? },
                box_extent: box_extents.at(axis).get()?,
                step: steps.at(axis).get()?,
            })
        };
        let dimensions = (0..rank as usize).map(dimension).collect::<Result<_>>()?;
        write(encoded, &TensorMap { address, data_type, dimensions, swizzle, fills_with_nan: fill == 1 })
    }

    fn cuTensorMapReplaceAddress(encoded: Encoded, address: u64) {
        let map = TensorMap::decode(encoded.get()?).ok_or(Error::INVALID_VALUE)?;
        write(encoded, &TensorMap { address, ..map })
    }
}
