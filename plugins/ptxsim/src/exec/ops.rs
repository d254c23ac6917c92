//! Makes a whole-warp operation from a function of one lane.
//!
//! The typed builders compute all 32 lanes, in loops that the compiler vectorises, and keep the active ones. Their
//! functions therefore see stale values and must not panic on any. `each_lane` serves the rare instructions.

use super::{Lane, Mask, Op, Predicate, Slot, Warp, lanes};
use crate::fault::Outcome;

/// Boxes `body`, compiled for the vector instructions of this processor. It must be `#[inline(always)]`.
pub fn vectorised(body: impl Fn(&mut Warp, Mask) -> Outcome + Send + Sync + 'static) -> Op {
    #[cfg(target_arch = "x86_64")]
    {
        // A closure has the target features of the function that it is written in.
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        fn with_avx2(body: impl Fn(&mut Warp, Mask) -> Outcome + Send + Sync + 'static) -> Op {
            Box::new(move |warp, mask| body(warp, mask))
        }
        if has_avx2() {
            // SAFETY: the processor has those features.
            return unsafe { with_avx2(body) };
        }
    }
    Box::new(body)
}

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    use std::arch::is_x86_feature_detected as has;
    has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
}

/// An operation that sets each lane of `$d` to `$value`.
macro_rules! lanewise {
    ($d:ident, |$registers:ident, $lane:ident| { $($prepare:stmt;)* } $value:expr) => {
        vectorised(
            #[inline(always)]
            move |warp, mask| {
                let $registers = &warp.registers;
                $($prepare)*
                let mut values = [Default::default(); 32];
                let mut $lane = 0;
                while $lane < 32 {
                    values[$lane] = $value;
                    $lane += 1;
                }
                warp.registers.write($d, &values, mask);
                Ok(())
            },
        )
    };
}

pub fn unary<A: Lane, D: Lane>([d, a]: [Slot; 2], f: impl Fn(A) -> D + Send + Sync + 'static) -> Op {
    lanewise!(d, |registers, lane| { let a = registers.row(a); } f(a[lane]))
}

pub fn binary<A: Lane, B: Lane, D: Lane>([d, a, b]: [Slot; 3], f: impl Fn(A, B) -> D + Send + Sync + 'static) -> Op {
    lanewise!(d, |registers, lane| { let (a, b) = (registers.row(a), registers.row(b)); } f(a[lane], b[lane]))
}

pub fn ternary<A: Lane, D: Lane>([d, a, b, c]: [Slot; 4], f: impl Fn(A, A, D) -> D + Send + Sync + 'static) -> Op {
    lanewise!(d, |registers, lane| {
        let (a, b, c) = (registers.row(a), registers.row(b), registers.row(c));
    } f(a[lane], b[lane], c[lane]))
}

pub fn select<T: Lane>([d, a, b]: [Slot; 3], condition: Predicate) -> Op {
    lanewise!(d, |registers, lane| {
        let (a, b, chosen) = (registers.row::<T>(a), registers.row::<T>(b), registers.test(condition));
    } std::hint::select_unpredictable(chosen & 1 << lane != 0, a[lane], b[lane]))
}

pub fn copy(d: Slot, a: Slot, wide: bool) -> Op {
    if wide { unary([d, a], |a: u64| a) } else { unary([d, a], |a: u32| a) }
}

/// Gives every lane the same value.
pub fn broadcast<T: Lane>(d: Slot, f: impl Fn(&Warp) -> T + Send + Sync + 'static) -> Op {
    vectorised(
        #[inline(always)]
        move |warp, mask| {
            let values = [f(warp); 32];
            warp.registers.write(d, &values, mask);
            Ok(())
        },
    )
}

/// Sets the predicate `d` to `f(a, b)`, negated where `flip` is set.
pub fn compare<T: Lane>([d, a, b]: [Slot; 3], flip: Mask, f: impl Fn(T, T) -> bool + Send + Sync + 'static) -> Op {
    vectorised(
        #[inline(always)]
        move |warp, mask| {
            let (a, b) = (warp.registers.row(a), warp.registers.row(b));
            let mut bits = 0;
            for lane in 0..32 {
                bits |= Mask::from(f(a[lane], b[lane])) << lane;
            }
            warp.registers.write_predicate(d, bits ^ flip, mask);
            Ok(())
        },
    )
}

/// Sets the predicate `d` from two others.
pub fn logic(d: Slot, a: Predicate, b: Predicate, f: fn(Mask, Mask) -> Mask) -> Op {
    Box::new(move |warp, mask| {
        let value = f(warp.registers.test(a), warp.registers.test(b));
        warp.registers.write_predicate(d, value, mask);
        Ok(())
    })
}

/// A register or constant, and whether it has 64 bits.
pub type Sized = (Slot, bool);

/// Calls `f` for each active lane, with up to four sources.
pub fn each_lane(d: Sized, sources: Vec<Sized>, f: Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>) -> Op {
    Box::new(move |warp, mask| {
        for lane in lanes(mask) {
            let mut values = [0; 4];
            for (value, &(slot, wide)) in values.iter_mut().zip(&sources) {
                *value = warp.registers.get(slot, wide, lane);
            }
            warp.registers.set(d.0, d.1, lane, f(values));
        }
        Ok(())
    })
}
