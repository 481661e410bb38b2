//! The clusters that a kernel may be launched with.

use std::sync::atomic::Ordering::Relaxed;

use crate::driver::driver;
use crate::module::Function;

impl Function {
    /// The size that its directives or its attributes give.
    pub(crate) fn required_cluster(&self) -> Option<[u32; 3]> {
        let set = std::array::from_fn(|axis| self.cluster_attributes[axis].load(Relaxed));
        self.kernel().cluster.size.or(Some(set).filter(|&size| size != [0; 3]))
    }

    pub(crate) fn max_cluster_blocks(&self) -> u32 {
        let most = match self.cluster_attributes[3].load(Relaxed) {
            _ if driver().is_ok_and(|driver| driver.config.arch().number() < 90) => 1,
            0 => 8,
            _ => 16,
        };
        self.kernel().cluster.max_blocks.unwrap_or(most).min(most)
    }

    /// Checks a launch that has `asked` for clusters of some size, or for none.
    pub(crate) fn check_cluster(&self, asked: Option<[u32; 3]>, grid: [u32; 3]) -> Result<(), String> {
        let (required, most) = (self.required_cluster(), self.max_cluster_blocks());
        let Some(size) = asked.or(required) else {
            let is_needed = self.kernel().cluster.is_explicit;
            return if is_needed { Err("the kernel needs the size of its clusters".into()) } else { Ok(()) };
        };
        if let Some(required) = required.filter(|&required| required != size) {
            Err(format!("the cluster is {size:?}, and the kernel requires {required:?}"))
        } else if !(1..=most).contains(&size.into_iter().fold(1, u32::saturating_mul)) {
            Err(format!("the cluster is {size:?}, and must have from 1 to {most} blocks"))
        } else if (0..3).any(|axis| !grid[axis].is_multiple_of(size[axis])) {
            Err(format!("the grid is {grid:?}, which is not a multiple of the cluster, {size:?}"))
        } else {
            Ok(())
        }
    }
}
