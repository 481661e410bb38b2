//! The 64 bits of an `mbarrier` object, whose layout the PTX ISA leaves open.

const COUNT_BITS: u32 = 21;
const COUNT_MASK: u64 = (1 << COUNT_BITS) - 1;

/// From the low bits up: pending count, expected count, transaction count (tx-count), and phase parity.
fn pack([pending, expected, bytes]: [u64; 3], phase: u64) -> u64 {
    [bytes, expected, pending]
        .into_iter()
        .fold(phase, |state, count| state << COUNT_BITS | count & COUNT_MASK)
}

pub(crate) fn initial(count: u64) -> u64 {
    pack([count, count, 0], 0)
}

pub(crate) fn phase(state: u64) -> u64 {
    state >> 63
}

pub(crate) fn pending(state: u64) -> u64 {
    state & COUNT_MASK
}

/// Adds `bytes`, which may be negative, to the transaction count, and performs `arrivals`. `drops_out` is for
/// `arrive_drop`. The phase completes when both counts reach zero.
pub(crate) fn advance(state: u64, arrivals: u64, drops_out: bool, bytes: u64) -> u64 {
    let expected = (state >> COUNT_BITS).wrapping_sub(if drops_out { arrivals } else { 0 });
    let (pending, bytes) = (state.wrapping_sub(arrivals), (state >> (2 * COUNT_BITS)).wrapping_add(bytes));
    if (pending | bytes) & COUNT_MASK == 0 {
        pack([expected, expected, 0], phase(state) ^ 1)
    } else {
        pack([pending, expected, bytes], phase(state))
    }
}

/// The transaction count, which is negative while copies are ahead of `expect_tx`.
pub(crate) fn bytes(state: u64) -> i64 {
    (state << 1) as i64 >> (64 - COUNT_BITS)
}
