//! Each pattern of addresses, on arrays that end at an unmapped page.

use crate::harness::{Fenced, element, kernels, lane_function, noise};

/// Enough for a loop to align its stores first.
const COUNT: usize = 333;

/// `index` makes `%j: i64` from `%i`. Copies `a[j]` to `out[i]`, and `a[i]` to `out[j]`, for all `i` and for some.
fn check(index: &str, expect: impl Fn(usize) -> usize) {
    let length = (0..COUNT).map(&expect).max().unwrap() + 1;
    let flags: Vec<u64> = noise(3, COUNT).into_iter().map(|word| word >> 62).collect();
    for (size, stores, masked) in
        [1, 2, 4, 8].into_iter().flat_map(|size| (0..4).map(move |k| (size, k % 2 == 1, k > 1)))
    {
        let (from, to, lengths) = if stores { ("%at", "%j", [COUNT, length]) } else { ("%j", "%at", [length, COUNT]) };
        let test = "%f: ptr = ptr_add %b, %at\n %flag: i8 = load align 1 %f\n %on: bool = ne %flag, 0:i8\n branch %on, copy, next\n copy:\n";
        let body = format!(
            "{} {index}\n {} {} %x: i{} = load align {size} %p\n store align {size} %o, %x\n jump next",
            if masked { test } else { "" },
            element("p", "%a", from, size),
            element("o", "%out", to, size),
            8 * size,
        );
        let (source, flag_bytes) = (Fenced::of_words(&noise(4, lengths[0]), size), Fenced::of_words(&flags, 1));
        let (values, mut expected) = (source.words(size), vec![7; lengths[1]]);
        for i in (0..COUNT).filter(|&i| !masked || flags[i] != 0) {
            let (from, to) = if stores { (i, expect(i)) } else { (expect(i), i) };
            expected[to] = values[from];
        }
        for kernel in kernels(&lane_function("", &body)) {
            let out = Fenced::of_words(&vec![7; lengths[1]], size);
            kernel.run(COUNT, [&out, &source, &flag_bytes]);
            assert_eq!(out.words(size), expected, "{}\n{body}", kernel.name);
        }
    }
}

#[test]
fn constant_strides() {
    for stride in [1, 2, 3, 4, 7, 40] {
        check(&format!("%j: i64 = mul %at, {stride}:i64"), |i| i * stride);
    }
}

#[test]
fn backward_strides() {
    for stride in [1, 3] {
        check(&format!("%k: i64 = sub {}:i64, %at\n %j: i64 = mul %k, {stride}:i64", COUNT - 1), |i| {
            (COUNT - 1 - i) * stride
        });
    }
}

#[test]
fn one_address() {
    check("%j: i64 = sub %n, 70:i64", |_| COUNT - 70);
}

#[test]
fn scattered_addresses() {
    let scramble = "%s: i32 = mul %i, %i\n %k: i32 = and %s, 31:i32\n";
    check(&format!("{scramble} %j: i64 = sext %k"), |i| i * i % 32);
    check(&format!("{scramble} %w: i64 = zext %k\n %j: i64 = mul %w, 3:i64"), |i| i * i % 32 * 3);
    check("%s: i64 = mul %at, %at\n %j: i64 = and %s, 31:i64", |i| i * i % 32);
}

#[test]
fn indices_that_are_mostly_contiguous() {
    check("%k: i32 = smin %i, 50:i32\n %j: i64 = sext %k", |i| i.min(50));
    check("%s: i32 = add %i, 9:i32\n %k: i32 = urem %s, 70:i32\n %j: i64 = zext %k", |i| (i + 9) % 70);
}

#[test]
fn an_index_that_wraps_in_an_inactive_lane() {
    let body = format!(
        "%on: bool = ne %i, 0:i32\n branch %on, copy, next\n copy:\n %k: i32 = sub %i, 1:i32\n %j: i64 = zext %k
        {} {} %x: i32 = load align 4 %p\n store align 4 %o, %x\n jump next",
        element("p", "%a", "%j", 4),
        element("o", "%out", "%j", 4),
    );
    let source = Fenced::of_words(&noise(5, COUNT - 1), 4);
    for kernel in kernels(&lane_function("", &body)) {
        let out = Fenced::of_words(&[0; COUNT - 1], 4);
        kernel.run(COUNT, [&out, &source, &source]);
        assert_eq!(out.words(4), source.words(4), "{}", kernel.name);
    }
}

#[test]
fn each_lane_walks_its_own_row() {
    for (size, test, columns) in [(4, "slt", 1), (4, "ne", 37), (8, "ult", 16), (8, "sle", 21)] {
        let (ty, bound) = (format!("i{}", 8 * size), columns - usize::from(test == "sle") + 3);
        let body = format!(
            "%start: i32 = mul no_signed_wrap %i, {columns}:i32\n jump walk(3:i32, 0:{ty})
            walk(%k: i32, %hash: {ty}):
            %shifted: i32 = add no_signed_wrap %k, -3:i32\n %index: i32 = add no_signed_wrap %start, %shifted
            %j: i64 = sext %index\n {} %x: {ty} = load align {size} %p
            %scaled: {ty} = mul %hash, 5:{ty}\n %mixed: {ty} = add %scaled, %x
            %k1: i32 = add no_signed_wrap %k, 1:i32\n %again: bool = {test} %k1, {bound}:i32
            branch %again, walk(%k1, %mixed), walked
            walked:\n {} store align {size} %o, %mixed\n jump next",
            element("p", "%a", "%j", size),
            element("o", "%out", "%at", size),
        );
        let source = Fenced::of_words(&noise(7, COUNT * columns), size);
        let hash = |row: &[u64]| row.iter().fold(0u64, |hash, &x| hash.wrapping_mul(5).wrapping_add(x));
        let expected = Fenced::of_words(&source.words(size).chunks(columns).map(hash).collect::<Vec<_>>(), size);
        for kernel in kernels(&lane_function("", &body)) {
            let out = Fenced::of_words(&[0; COUNT], size);
            kernel.run(COUNT, [&out, &source, &source]);
            assert_eq!(out.words(size), expected.words(size), "{}\n{body}", kernel.name);
        }
    }
}

/// Each step adds one field of the lane's record to another.
#[test]
fn fields_of_records_keep_their_order() {
    let programs: [(usize, &[(usize, usize)]); 3] =
        [(3, &[(0, 1), (2, 2), (1, 0)]), (6, &[(0, 4), (5, 1), (4, 2), (3, 4)]), (2, &[(1, 0), (1, 1)])];
    for (size, (fields, steps)) in [4, 8].into_iter().flat_map(|size| programs.map(|program| (size, program))) {
        let (ty, mut expected) = (format!("i{}", 8 * size), noise(8, COUNT * fields));
        let (start, mut body) = (expected.clone(), element("record", "%out", "%at", fields * size));
        for (n, &(from, to)) in steps.iter().enumerate() {
            body += &format!(
                "%p{n}: ptr = ptr_add %record, {}:i64\n %q{n}: ptr = ptr_add %record, {}:i64
                %x{n}: {ty} = load align {size} %p{n}\n %y{n}: {ty} = load align {size} %q{n}
                %z{n}: {ty} = add %x{n}, %y{n}\n store align {size} %q{n}, %z{n}\n",
                from * size,
                to * size,
            );
            expected.chunks_mut(fields).for_each(|record| record[to] = record[to].wrapping_add(record[from]));
        }
        for kernel in kernels(&lane_function("", &(body + "jump next"))) {
            let out = Fenced::of_words(&start, size);
            kernel.run(COUNT, [&out; 3]);
            assert_eq!(out.words(size), Fenced::of_words(&expected, size).words(size), "{}", kernel.name);
        }
    }
}
