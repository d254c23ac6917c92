//! Single instructions at their edges.

use crate::harness::*;

/// Runs `code` on all lanes and then on some, and checks the register that is named before the `=`.
fn check(cases: &[(&str, &str)]) {
    for &(code, expectation) in cases {
        let (register, expected) = expectation.split_once(" = 0x").unwrap();
        let store = match &register[..2] {
            "%q" => format!("selp.b32 %r0, 1, 0, {register}; st.b32 [%p], %r0;"),
            "%h" => format!("st.b16 [%p], {register};"),
            "%d" => format!("st.b64 [%p], {register};"),
            _ => format!("st.b32 [%p], {register};"),
        };
        let body = format!("mad.wide.u32 %p, %t, 8, %p; {code}; {store}");
        let (kernel, out) = (Module::load(&module_text("", &body)).kernel("test"), Buffer::<u64>::zeroed(37));
        kernel.run(1, 37, &[out.address]);
        assert_eq!(out.read().iter().map(|value| format!("{value:x}")).collect::<Vec<_>>(), [expected; 37], "{code}");
    }
}

#[test]
fn integer_arithmetic() {
    check(&[
        ("add.sat.s32 %r0, 0x7fffffff, 5", "%r0 = 0x7fffffff"),
        ("sub.sat.s32 %r0, 0x80000001, 5", "%r0 = 0x80000000"),
        ("add.cc.u32 %r0, -1, 1; addc.cc.u32 %r1, -1, 0; addc.u32 %r2, 7, 0", "%r2 = 0x8"),
        ("sub.cc.u64 %d0, 0, 1; subc.u64 %d1, 7, 2", "%d1 = 0x4"),
        ("mad.lo.cc.u32 %r0, -1, 2, 2; madc.hi.u32 %r1, -1, 2, 10", "%r1 = 0xc"),
        ("mul.hi.s32 %r0, -2, 3", "%r0 = 0xffffffff"),
        ("mul.hi.u32 %r0, -2, 3", "%r0 = 0x2"),
        ("mul.hi.u64 %d0, -1, -1", "%d0 = 0xfffffffffffffffe"),
        ("mul.hi.s64 %d0, 0x8000000000000000, 4", "%d0 = 0xfffffffffffffffe"),
        ("mul.hi.s16 %h0, -300, 300", "%h0 = 0xfffe"),
        ("mul.wide.s16 %r0, -300, 300", "%r0 = 0xfffea070"),
        ("mad.wide.s32 %d0, -2, 3, 1", "%d0 = 0xfffffffffffffffb"),
        ("mul24.lo.s32 %r0, 0x1ffffff, 5", "%r0 = 0xfffffffb"),
        ("sad.s32 %r0, -3, 4, 1", "%r0 = 0x8"),
        ("div.s32 %r0, -7, 2", "%r0 = 0xfffffffd"),
        ("div.s32 %r0, 0x80000000, -1", "%r0 = 0x80000000"),
        ("div.u32 %r0, -1, 3", "%r0 = 0x55555555"),
        ("div.u64 %d0, 7, 0", "%d0 = 0xffffffffffffffff"),
        ("rem.s64 %d0, -7, 4", "%d0 = 0xfffffffffffffffd"),
        ("add.u16 %h0, 0xffff, 9; div.u16 %h0, %h0, 2", "%h0 = 0x4"),
        ("min.s16 %h0, 0x8000, 1", "%h0 = 0x8000"),
        ("max.u64 %d0, -1, 1", "%d0 = 0xffffffffffffffff"),
        ("abs.s16 %h0, 0xfffb", "%h0 = 0x5"),
    ]);
}

#[test]
fn bits() {
    check(&[
        ("shl.b32 %r0, 1, 32", "%r0 = 0x0"),
        ("shr.s32 %r0, -8, 100", "%r0 = 0xffffffff"),
        ("shr.u64 %d0, -1, 64", "%d0 = 0x0"),
        ("shr.s16 %h0, 0x8000, 3", "%h0 = 0xf000"),
        ("shf.l.wrap.b32 %r0, 0xabcd0000, 0x1234, 40", "%r0 = 0x1234ab"),
        ("shf.r.clamp.b32 %r0, 1, 2, 40", "%r0 = 0x2"),
        ("popc.b64 %r0, -2", "%r0 = 0x3f"),
        ("clz.b32 %r0, 0", "%r0 = 0x20"),
        ("brev.b32 %r0, 6", "%r0 = 0x60000000"),
        ("bfind.s32 %r0, -9", "%r0 = 0x3"),
        ("bfind.shiftamt.u64 %r0, 1", "%r0 = 0x3f"),
        ("bfind.u32 %r0, 0", "%r0 = 0xffffffff"),
        ("bfe.s32 %r0, 0xa50, 4, 8", "%r0 = 0xffffffa5"),
        ("bfe.s32 %r0, 0x80000000, 28, 20", "%r0 = 0xfffffff8"),
        ("bfe.u64 %d0, -1, 60, 20", "%d0 = 0xf"),
        ("bfi.b32 %r0, 0xfab, 0x11111111, 8, 8", "%r0 = 0x1111ab11"),
        ("prmt.b32 %r0, 0x33228100, 0x77665544, 0x9702", "%r0 = 0xff770022"),
        ("prmt.b32.f4e %r0, 0x33221100, 0x77665544, 1", "%r0 = 0x44332211"),
        ("lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x96", "%r0 = 0x96"),
        ("mov.b64 {%r0, %r1}, 0x100000002; mov.b64 %d0, {%r1, %r0}", "%d0 = 0x200000001"),
        ("mov.b32 {%h0, %h1}, 0x10002; mov.b64 %d0, {%h1, %h0, %h0, %h1}", "%d0 = 0x1000200020001"),
    ]);
}

#[test]
fn floating_point() {
    check(&[
        ("add.rp.f32 %f0, 1.0, 1e-20", "%f0 = 0x3f800001"),
        ("sub.rz.f32 %f0, 1.0, 1e-20", "%f0 = 0x3f7fffff"),
        ("add.rm.f64 %d0, 1.0, -1.0", "%d0 = 0x8000000000000000"),
        ("mul.rz.f32 %f0, 1e30, 1e30", "%f0 = 0x7f7fffff"),
        ("div.rz.f32 %f0, 1.0, 3.0", "%f0 = 0x3eaaaaaa"),
        ("rcp.rp.f64 %d0, 3.0", "%d0 = 0x3fd5555555555556"),
        ("sqrt.rp.f32 %f0, 2.0", "%f0 = 0x3fb504f4"),
        ("sqrt.rz.f64 %d0, 2.0", "%d0 = 0x3ff6a09e667f3bcc"),
        ("sqrt.rp.f64 %d0, 4.0", "%d0 = 0x4000000000000000"),
        ("fma.rn.f32 %f0, 0f3F800001, 0f3F7FFFFE, -1.0", "%f0 = 0xa8800000"),
        ("fma.rm.f32 %f0, 1e-10, -1e-10, 1.0", "%f0 = 0x3f7fffff"),
        ("mul.ftz.f32 %f0, 0f80800000, 0.5", "%f0 = 0x80000000"),
        ("mul.ftz.f32 %f0, 0f00000001, 1e30", "%f0 = 0x0"),
        ("add.sat.f32 %f0, 0.75, 0.75", "%f0 = 0x3f800000"),
        ("min.f32 %f0, 0.0, -0.0", "%f0 = 0x80000000"),
        ("max.f32 %f0, 0f7FC00000, 1.0", "%f0 = 0x3f800000"),
        ("max.NaN.f32 %f0, 1.0, 0f7FFFFFFF", "%f0 = 0x7fffffff"),
        ("copysign.f32 %f0, -5.0, 1.0", "%f0 = 0xbf800000"),
        ("ex2.approx.ftz.f32 %f0, 3.0", "%f0 = 0x41000000"),
    ]);
}

#[test]
fn conversions() {
    check(&[
        ("cvt.s32.s8 %r0, 0x180", "%r0 = 0xffffff80"),
        ("cvt.u64.s32 %d0, -1", "%d0 = 0xffffffffffffffff"),
        ("cvt.u16.s8 %r0, 0x80", "%r0 = 0xff80"),
        ("cvt.sat.u8.s32 %r0, -5", "%r0 = 0x0"),
        ("cvt.sat.s16.u64 %h0, -5", "%h0 = 0x7fff"),
        ("cvt.rni.s32.f32 %r0, 2.5", "%r0 = 0x2"),
        ("cvt.rmi.s64.f64 %d0, -0.5", "%d0 = 0xffffffffffffffff"),
        ("cvt.rzi.u32.f64 %r0, -7.0", "%r0 = 0x0"),
        ("cvt.rzi.s32.f32 %r0, 1e20", "%r0 = 0x7fffffff"),
        ("cvt.rzi.s32.f32 %r0, 0f7FC00000", "%r0 = 0x0"),
        ("cvt.rzi.s32.f64 %r0, 0d7FF8000000000000", "%r0 = 0x80000000"),
        ("cvt.rpi.f32.f32 %f0, 1.25", "%f0 = 0x40000000"),
        ("cvt.rn.f32.u64 %f0, -1", "%f0 = 0x5f800000"),
        ("cvt.rz.f32.u32 %f0, -1", "%f0 = 0x4f7fffff"),
        ("cvt.rz.f32.f64 %f0, 0.1", "%f0 = 0x3dcccccc"),
        ("cvt.rn.f16.f32 %h0, 1.5; cvt.f32.f16 %f0, %h0", "%f0 = 0x3fc00000"),
        ("cvt.sat.f32.f32 %f0, 0f7FC00000", "%f0 = 0x0"),
        ("st.u8 [%p], 0x180; ld.s8 %d0, [%p]", "%d0 = 0xffffffffffffff80"),
    ]);
}

#[test]
fn predicates_and_control() {
    check(&[
        ("setp.ne.f32 %q0, 0f7FC00000, 1.0", "%q0 = 0x0"),
        ("setp.ne.f32 %q0, 0f7F800000, 0f7F800000", "%q0 = 0x0"),
        ("setp.geu.f64 %q0, 0d7FF8000000000000, 1.0", "%q0 = 0x1"),
        ("setp.hi.u32 %q0, -1, 1", "%q0 = 0x1"),
        ("setp.gt.s16 %q0, 0x8000, 1", "%q0 = 0x0"),
        ("mov.pred %q2, 0; setp.lt.and.s32 %q0|%q1, 2, 1, !%q2", "%q1 = 0x1"),
        ("set.le.f32.s32 %f0, 1, 1", "%f0 = 0x3f800000"),
        ("slct.b32.f32 %r0, 1, 2, -0.0", "%r0 = 0x1"),
        ("testp.subnormal.f32 %q0, 0f00000001", "%q0 = 0x1"),
        (".local .b32 own; cvta.local.u64 %d0, own; isspacep.local %q0, %d0", "%q0 = 0x1"),
        ("isspacep.shared %q0, %p", "%q0 = 0x0"),
        (
            "stacksave.u64 %d0; alloca.u64 %d1, 900; stackrestore.u64 %d0; alloca.u64 %d2, 900; sub.u64 %d0, %d1, %d2",
            "%d0 = 0x0",
        ),
        (
            "list: .branchtargets even, odd; and.b32 %r0, %t, 1; brx.idx %r0, list;
             odd: add.u32 %r0, %r0, 4; bra end; even: add.u32 %r0, %r0, 5; end: mov.b32 %r1, %r0",
            "%r1 = 0x5",
        ),
        (
            "and.b32 %r0, %t, 1; setp.eq.u32 %q0, %r0, 1; @%q0 bra middle;
             top: add.u32 %r0, %r0, 1; middle: add.u32 %r0, %r0, 2; setp.lt.u32 %q0, %r0, 9; @%q0 bra top",
            "%r0 = 0x9",
        ),
        (
            "setp.lt.u32 %q0, %t, 5; @%q0 bra apart; barrier.red.popc.u32 %r0, 0, !%q0; bra end;
             apart: barrier.red.popc.u32 %r0, 0, %q0; end: mov.b32 %r1, %r0",
            "%r1 = 0x25",
        ),
    ]);
}
