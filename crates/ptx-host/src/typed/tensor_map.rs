//! Encodes the tensor maps that a launch passes.

use std::ffi::c_void;

use cudarc::driver::sys::{self, CUtensorMapDataType::*, CUtensorMapSwizzle::*};

use super::Binder;
use crate::Error;

/// A stack of matrices, and the box that one copy takes from it.
pub struct TensorLayout {
    /// The address of the first element.
    pub start: u64,
    /// 1, 2 or 4.
    pub element_bytes: u32,
    /// The bytes of a row, the height, the depth, and the bytes from one row to the next.
    pub sizes: [u64; 4],
    /// The bytes of a row of the box, and of its swizzle: 32, 64 or 128.
    pub box_bytes: u32,
    /// At most 256.
    pub box_rows: u32,
}

impl Binder<'_> {
    /// The driver's tensor map, or zeros for a GPU whose kernels use none. The limits are the same on every GPU.
    pub fn encode(&self, layout: &TensorLayout) -> Result<[u64; 16], Error> {
        let &TensorLayout { start, element_bytes, sizes: [width, height, depth, pitch], box_bytes, box_rows } =
            layout;
        if !start.is_multiple_of(16) {
            return Err(self.refuse(format!(
                "a tensor must be aligned to 16 bytes, and starts {} bytes on",
                start % 16
            )));
        } else if !pitch.is_multiple_of(16) {
            let why = format!(
                "the rows of a tensor must be a multiple of 16 bytes apart, and are {pitch}; pad them"
            );
            return Err(self.refuse(why));
        } else if pitch.saturating_mul(height) >= 1 << 40 {
            return Err(self.refuse("each matrix of a tensor must have less than 2^40 bytes".to_owned()));
        } else if self.stream.context().compute_capability()?.0 != 9 {
            return Ok([0; 16]);
        }
        let data_type = match element_bytes {
            1 => CU_TENSOR_MAP_DATA_TYPE_UINT8,
            2 => CU_TENSOR_MAP_DATA_TYPE_UINT16,
            _ => CU_TENSOR_MAP_DATA_TYPE_UINT32,
        };
        let swizzle = match box_bytes {
            32 => CU_TENSOR_MAP_SWIZZLE_32B,
            64 => CU_TENSOR_MAP_SWIZZLE_64B,
            _ => CU_TENSOR_MAP_SWIZZLE_128B,
        };
        let mut map = sys::CUtensorMap { opaque: [0; 16] };
        self.stream.context().bind_to_thread()?;
        // SAFETY: the arrays have the lengths that a rank of 3 asks for, and the driver does not follow the address.
        let status = unsafe {
            sys::cuTensorMapEncodeTiled(
                &raw mut map,
                data_type,
                3,
                start as *mut c_void,
                [width / u64::from(element_bytes), height, depth].as_ptr(),
                [pitch, pitch * height].as_ptr(),
                [box_bytes / element_bytes, box_rows, 1].as_ptr(),
                [1; 3].as_ptr(),
                sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                swizzle,
                sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        };
        Ok(status.result().map(|()| map.opaque)?)
    }
}
