//! The arbitrary choices of a launch under `FERRY_SIM_SEED`.

/// Takes each `index` below `count` to a different one.
pub fn permute(seed: u64, index: u64, count: u64) -> u64 {
    // Each step is a bijection on numbers of `bits` bits, so walking on must come back below `count`.
    let bits = count.next_power_of_two().ilog2();
    let step = |value: u64| {
        (0..3).fold(value, |value, round| {
            let key = mix(seed ^ mix(round));
            let value = value.wrapping_mul(key | 1).wrapping_add(key >> 32) & ((1 << bits) - 1);
            value ^ value >> (bits / 2 + 1)
        })
    };
    let mut value = step(index);
    while value >= count {
        value = step(value);
    }
    value
}

/// The next of the numbers that follow from a state.
pub fn draw(state: &mut u64) -> u64 {
    *state = mix(*state);
    *state >> 32
}

fn mix(value: u64) -> u64 {
    let product = u128::from(value.wrapping_add(0x9e37_79b9_7f4a_7c15)) * 0xd134_2543_de82_ef95;
    (product >> 64) as u64 ^ product as u64
}
