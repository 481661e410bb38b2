//! Compares our output with nvcc's.

/// A tolerance is only for kernels whose two sides sum in different orders.
#[derive(Clone, Copy)]
pub enum Agreement {
    Exact,
    Floats(f64),
    Doubles(f64),
}

impl Agreement {
    pub fn holds(self, ours: &[u8], theirs: &[u8]) -> bool {
        match self {
            Self::Exact => ours == theirs,
            Self::Floats(tolerance) => {
                close(ours, theirs, tolerance, |bytes| f32::from_le_bytes(bytes).into())
            }
            Self::Doubles(tolerance) => close(ours, theirs, tolerance, f64::from_le_bytes),
        }
    }
}

fn close<const N: usize>(ours: &[u8], theirs: &[u8], tolerance: f64, decode: fn([u8; N]) -> f64) -> bool {
    let [ours, theirs] = [ours, theirs].map(|bytes| bytes.as_chunks().0.iter().copied().map(decode));
    // A value near 0 is a difference of larger ones, and has their error.
    ours.zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() <= tolerance * (1.0 + theirs.abs()))
}

#[cfg(test)]
mod tests {
    use super::Agreement::*;

    #[test]
    fn a_tolerance_forgives_only_the_last_bits() {
        let [one, next, far, nan] = [1.0, 1f32.next_up(), 1.001, f32::NAN].map(f32::to_le_bytes);
        assert!(Floats(1e-5).holds(&next, &one) && !Exact.holds(&next, &one));
        assert!(!Floats(1e-5).holds(&far, &one) && !Floats(1e-5).holds(&nan, &one));
        let [one, next, far] = [1.0, 1f64.next_up(), 1.000_001].map(f64::to_le_bytes);
        assert!(Doubles(1e-12).holds(&next, &one) && !Doubles(1e-12).holds(&far, &one));
    }
}
