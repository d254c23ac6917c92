//! Divergent control flow, private memory, calls, atomics and refusals.

use ferry_simd::{Options, SimdLevel};

use crate::harness::{Fenced, element, kernels, lane_function, noise, parse};

/// `code` starts with `%x: i64`, and ends by jumping to `finish` with a result.
fn check(slots: &str, code: &str, expect: impl Fn(u64) -> u64) {
    let body = format!(
        "{} %x: i64 = load align 8 %p\n {code}\n finish(%r: i64):\n {} store align 8 %o, %r\n jump next",
        element("p", "%a", "%at", 8),
        element("o", "%out", "%at", 8)
    );
    for kernel in kernels(&lane_function(slots, &body)) {
        for count in [1, 5, 32, 101] {
            let inputs: Vec<u64> = noise(6, count).into_iter().map(|word| word >> 54).collect();
            let (source, out) = (Fenced::of_words(&inputs, 8), Fenced::of_words(&vec![0; count], 8));
            kernel.run(count, [&out, &source, &source]);
            assert_eq!(out.words(8), inputs.iter().map(|&x| expect(x)).collect::<Vec<_>>(), "{}", kernel.name);
        }
    }
}

#[test]
fn a_loop_with_two_exits_and_two_back_edges() {
    let code = "jump turn(%x, 0:i64)
        turn(%v: i64, %steps: i64):
            %ended: bool = ule %v, 1:i64
            branch %ended, finish(%steps), limit
        limit:
            %further: i64 = add %steps, 1:i64
            %tired: bool = eq %steps, 40:i64
            branch %tired, finish(%v), step
        step:
            %bit: i64 = and %v, 1:i64
            %small: i32 = trunc %bit
            %odd: bool = ne %small, 0:i32
            %half: i64 = lshr %v, 1:i64
            branch %odd, up, turn(%half, %further)
        up:
            %thrice: i64 = call @triple %v
            %grown: i64 = add %thrice, 1:i64
            jump turn(%grown, %further)";
    check("", code, |mut v| {
        for steps in 0..=40 {
            match v {
                0 | 1 => return steps,
                _ if steps == 40 => {}
                _ => v = if v % 2 == 1 { 3 * v + 1 } else { v / 2 },
            }
        }
        v
    });
}

#[test]
fn a_value_that_leaves_two_loops_at_once() {
    let code = "jump rows(0:i64)
        rows(%row: i64):
            jump columns(0:i64)
        columns(%column: i64):
            %product: i64 = mul %row, %column
            %found: bool = ugt %product, %x
            branch %found, report, step
        step:
            %right: i64 = add %column, 1:i64
            %inside: bool = ule %right, %row
            branch %inside, columns(%right), down
        down:
            %below: i64 = add %row, 1:i64
            %going: bool = ult %below, 25:i64
            branch %going, rows(%below), finish(9999:i64)
        report:
            %sum: i64 = add %product, %column
            jump finish(%sum)";
    let cells = || (0..25).flat_map(|row| (0..=row).map(move |column| (row * column, column)));
    check("", code, |x| cells().find(|cell| cell.0 > x).map_or(9999, |(product, column)| product + column));
}

#[test]
fn a_switch_whose_division_must_not_trap() {
    let code = "%case: i64 = and %x, 7:i64
            switch %case, 0: finish(1:i64), 1 to 2: finish(%x), 5: finish(%case), default: divide
        divide:
            %quotient: i64 = udiv %x, %case
            jump finish(%quotient)";
    check("", code, |x| match x % 8 {
        0 => 1,
        1 | 2 => x,
        5 => 5,
        case => x / case,
    });
}

#[test]
fn private_arrays() {
    for (ty, extend, expected) in [("i64", "add %y, 0:i64", u64::MAX), ("i16", "zext %y", 0xffff)] {
        let code = format!(
            "fill align 8 $0, 1:i8, 256:i64\n %k: i64 = and %x, 31:i64\n %m: i64 = lshr %x, 5:i64\n {} {}
            store align 8 %write, %x\n %y: {ty} = load align 8 %read\n %z: i64 = {extend}\n jump finish(%z)",
            element("write", "$0", "%k", 8),
            element("read", "$0", "%m", 8),
        );
        check("$0 = size 256 align 8", &code, |x| expected & if x % 32 == x / 32 { x } else { u64::MAX / 255 });
    }
}

#[test]
fn a_private_variable_has_its_alignment_in_each_lane() {
    let code = "%address: i64 = bits $0\n %slack: i64 = and %address, 127:i64\n jump finish(%slack)";
    check("$0 = size 4 align 128", code, |_| 0);
}

#[test]
fn atomic_updates_count_every_active_lane() {
    let body = "%was: i64 = atomic_update add relaxed %out, %at\n %second: ptr = ptr_add %out, 8:i64
        %sum: f64 = atomic_update fadd relaxed %second, 1.0:f64\n jump next";
    for kernel in kernels(&lane_function("", body)) {
        let out = Fenced::of_words(&[0, 0], 8);
        kernel.run(45, [&out; 3]);
        assert_eq!(out.words(8), [44 * 45 / 2, 45f64.to_bits()], "{}", kernel.name);
    }
}

#[test]
fn reductions_combine_all_lanes() {
    let text = "function @f internal (i64, ptr, ptr, ptr) lanes (within 4294967295) {
        entry(%n: i64, %out: ptr, %a: ptr, %b: ptr):
            %lane: i32 = lane_index
            %wide: i64 = zext %lane
            %real: f32 = signed_to_float %lane
            %count: i32 = lane_count
            %total: f32 = lane_reduce add %real
            %whole: i32 = float_to_signed %total
            %most: i64 = lane_reduce umax %wide
            %second: ptr = ptr_add %out, 4:i64
            %third: ptr = ptr_add %out, 8:i64
            store align 4 %out, %count
            store align 4 %second, %whole
            store align 8 %third, %most
            return
        }";
    for kernel in kernels(text) {
        let out = Fenced::of_words(&[0; 4], 4);
        kernel.run(0, [&out; 3]);
        let lanes = out.words(4)[0];
        assert_eq!(out.words(4), [lanes, lanes * (lanes - 1) / 2, lanes - 1, 0], "{}", kernel.name);
    }
}

#[test]
fn remarks_give_the_reason() {
    let square = element("p", "%a", "%at", 4)
        + "%x: f32 = load align 4 %p\n %y: f32 = fmul %x, %x\n store align 4 %p, %y\n jump next";
    let call = lane_function("", "%x: i64 = call @triple %at\n jump next");
    let cases = [
        (lane_function("", &square).replace("4294967295", "5"), "runs on 4 SIMD lanes with AVX2"),
        (lane_function("", &square).replace("4294967295", "3"), "too few of its iterations are independent"),
        (lane_function("", &square.replace("load", "load volatile")), "volatile"),
        (call.replace("within 4294967295", "as_threads"), "it calls `triple`, which could tell lanes from threads"),
        (call, "lane by lane"),
    ];
    for (text, expected) in cases {
        let mut module = parse(&text);
        let options = Options { lowest: SimdLevel::Scalar, has_runtime: false, ..Options::default() };
        let remarks = ferry_simd::run(&mut module, &options);
        assert!(remarks[0].text.contains(expected), "{}", remarks[0].text);
        ferry_ir::verify(&module).unwrap();
    }
}
