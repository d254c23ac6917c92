//! Seeded random programs must behave alike before and after optimisation.

use ferry_ir::Type;
use ferry_opt::{Options, Target, optimise, tune_loops};

use crate::generate::{Random, program};
use crate::interpret::run;

const TARGETS: [Target; 6] = [Target::Host, Target::Gpu, Target::Host, Target::Lanes, Target::Any, Target::Analysis];

#[test]
fn optimised_programs_agree_with_their_originals() {
    let seeds = crate::seeds(120);
    let mut compared = 0;
    for seed in 0..seeds {
        let mut random = Random(seed);
        let original = program(&mut random);
        let mut optimised = original.clone();
        let level = if seed % 25 == 0 { 0 } else { random.pick(&[2, 3]) };
        let options = Options { level, verify: true, interposable: false, target: random.pick(&TARGETS) };
        optimise(&mut optimised, &options)
            .and_then(|()| if options.target == Target::Host { tune_loops(&mut optimised, &options) } else { Ok(()) })
            .unwrap_or_else(|failure| panic!("seed {seed}: {failure}\n{original}"));
        for _ in 0..3 {
            let [a, b] = [Type::I32, Type::I64].map(|ty| (random.number(ty) as u128 & ty.mask()) as u64);
            let args = [a, b, random.pick(&[0, 256]), random.pick(&[0, 256])];
            let Ok(expected) = run(&original, "f2", &args, true) else { continue };
            let agrees = run(&optimised, "f2", &args, false) == Ok(expected);
            assert!(agrees, "seed {seed}, {options:?}, {args:?}\n{original}\n{optimised}");
            compared += 1;
        }
    }
    assert!(compared > seeds, "most programs should keep their promises");
}

#[test]
fn the_result_does_not_depend_on_the_thread_count() {
    for seed in 0..6 {
        let [one, many] = [1, 4].map(|threads| {
            let mut module = program(&mut Random(seed));
            let options = Options { level: 2, verify: false, interposable: false, target: Target::Host };
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| optimise(&mut module, &options)).unwrap();
            module.to_string()
        });
        assert_eq!(one, many);
    }
}

#[test]
fn division_by_constants_is_exact() {
    let mut random = Random(1);
    for _ in 0..400 {
        let (ty, op) = (random.pick(&[Type::I32, Type::I64]), random.pick(&["sdiv", "udiv", "srem", "urem"]));
        let divisor = random.number(ty) | 2;
        let original = crate::parsed(&format!(
            "function @f ({ty}) -> ({ty}) {{\nb(%x: {ty}):\n%y: {ty} = {op} %x, {divisor}:{ty}\nreturn %y\n}}"
        ));
        let mut optimised = original.clone();
        optimise(&mut optimised, &Options { level: 2, verify: true, interposable: false, target: Target::Host })
            .unwrap();
        let top = (ty.mask() / 2) as i128;
        let multiples = [top, -top, 2 * top].map(|limit| limit / divisor * divisor);
        for x in multiples.into_iter().flat_map(|x| [x - 1, x]).chain([top, top + 1, -1, random.number(ty)]) {
            let args = [(x as u128 & ty.mask()) as u64];
            if let Ok(expected) = run(&original, "f", &args, true) {
                assert_eq!(run(&optimised, "f", &args, false), Ok(expected), "{x} {op} {divisor}");
            }
        }
    }
}
