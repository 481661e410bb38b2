//! The launcher's test of a specialized entry's facts.

use ptx_abi::specialized::{Derived, Place, Specialized, Step, reciprocal};

#[test]
fn a_reciprocal_divides_every_word() {
    let edges =
        || (0..=32).flat_map(|bit| (-2..=2).map(move |by| (1i64 << bit) + by)).chain([7, 641, 1_000_003]);
    let words = || edges().filter(|word| (0..=u32::MAX.into()).contains(word));
    for divisor in words().filter(|&divisor| divisor > 0) {
        let (multiplier, shift) = reciprocal(divisor);
        let last = i64::from(u32::MAX) / divisor * divisor;
        for n in words().chain([divisor - 1, last - 1, last]) {
            let high = (n as u64 * u64::from(u32::try_from(multiplier).unwrap())) >> 32;
            assert_eq!((high as i64 + n) >> shift, n / divisor, "{n} / {divisor}");
        }
    }
}

fn holds(steps: &[Step], argument: u64) -> bool {
    let entry = Specialized {
        name: String::new(),
        dimensions: 1,
        block: None,
        steps: steps.to_vec(),
        coarsening: None,
    };
    entry.test(([1; 3], [1; 3]), 1, |_, _| Some(argument), &mut Derived::default()).is_some()
}

#[test]
fn a_size_must_fit_and_nothing_may_overflow() {
    let size = Step::Size(Place(0, 0));
    assert!(holds(&[size], (1 << 31) - 1) && !holds(&[size], 1 << 31) && !holds(&[size], u64::MAX));
    let cube = [size, Step::Multiply(0, 0), Step::Multiply(0, 1)];
    assert!(holds(&cube, (1 << 21) - 1) && !holds(&cube, 1 << 21));
}

#[test]
fn a_damaged_list_of_steps_fails() {
    assert!(holds(&[Step::Constant(1), Step::Add(0, 0)], 0));
    for step in [Step::Add(0, 1), Step::Grid(3), Step::Signed(Place(0, 0), 0), Step::Signed(Place(0, 0), 9)] {
        assert!(!holds(&[Step::Constant(1), step], 0), "{step:?}");
    }
}
