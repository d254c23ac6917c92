//! Dependence analysis on loop nests, against stated verdicts and against trying every pair of iterations.

use ferry_ir::*;
use ferry_opt::dependence::{Sharing, Verdict, analyse};
use ferry_opt::{Options, Target};

use crate::generate::Random;
use crate::interpret;

const OPTIONS: Options = Options { level: 2, verify: true, interposable: false, target: Target::Analysis };

/// A nest of loops over `i`, `j` and `k` round `write = read`, in a function of `n`, `m` and the arrays `a` and `b`.
/// Bounds and subscripts are sums of products of one-character names and digits; `N` is the first element of `b`.
#[derive(Debug)]
struct Nest<'a> {
    /// The start and end of each loop.
    loops: Vec<(&'a str, &'a str)>,
    write: &'a str,
    read: (char, &'a str),
}

fn terms(text: &str) -> impl Iterator<Item = (bool, &str)> {
    text.split(' ').map(|term| (term.starts_with('-'), term.trim_start_matches('-')))
}

impl Nest<'_> {
    /// As a front end would write it.
    fn module(&self) -> Module {
        let signature = Signature::of_scalars(&[Type::I32, Type::I32, Type::Ptr, Type::Ptr], &[]);
        let mut b = Builder::new(&signature);
        let (params, counters) = (b.body.params().to_vec(), [(); 3].map(|()| b.slot(4, 4)));
        let exact = |b: &mut Builder, op, x, y| b.binary_with(op, ArithFlags::NO_SIGNED_WRAP, x, y);
        let value = |b: &mut Builder, text: &str| {
            terms(text).fold(b.int(Type::I32, 0), |sum, (negative, term)| {
                let product = term.chars().fold(b.int(Type::I32, 1), |product, name| {
                    let factor = match name {
                        'i'..='k' => b.load(Type::I32, counters[name as usize - 'i' as usize]),
                        'n' | 'm' => params[usize::from(name == 'm')],
                        'N' => b.load(Type::I32, params[3]),
                        digit => b.int(Type::I32, digit.to_digit(10).unwrap().into()),
                    };
                    exact(b, BinaryOp::Mul, product, factor)
                });
                exact(b, if negative { BinaryOp::Sub } else { BinaryOp::Add }, sum, product)
            })
        };
        let mut open = Vec::new();
        for (marker, (&(start, end), counter)) in (0..).zip(self.loops.iter().zip(counters)) {
            let [header, body, exit] = [(); 3].map(|()| b.add_block());
            let start = value(&mut b, start);
            b.store(counter, start);
            b.jump(header);
            b.switch_to(header);
            let (current, end) = (b.load(Type::I32, counter), value(&mut b, end));
            let more = b.compare(Condition::SLt, current, end);
            b.branch(more, body, exit);
            b.switch_to(body);
            b.effect(Op::LoopMarker(marker), &[]);
            open.push((counter, current, header, exit));
        }
        let [to, from] = [('a', self.write), self.read].map(|(array, subscript)| {
            let index = value(&mut b, subscript);
            let index = b.resize(index, Type::I64, true);
            let offset = b.binary_imm(BinaryOp::Mul, index, 4);
            b.ptr_add(params[2 + usize::from(array == 'b')], offset)
        });
        let read = b.load(Type::I32, from);
        let changed = b.binary_imm(BinaryOp::Add, read, 1);
        b.store(to, changed);
        for (counter, current, header, exit) in open.into_iter().rev() {
            let one = b.int(Type::I32, 1);
            let next = exact(&mut b, BinaryOp::Add, current, one);
            b.store(counter, next);
            b.jump(header);
            b.switch_to(exit);
        }
        b.ret(&[]);
        let mut module = crate::parsed("global @b size 4 = data \"\\03\"");
        let symbol = Symbol { name: "nest".into(), ..Symbol::default() };
        module.functions.push(Function { symbol, signature, definition: b.finish(), ..Function::default() });
        module
    }

    fn verdicts(&self, module: &Module) -> Vec<Verdict> {
        analyse(module, FuncId::new(0), &|_, _| Sharing::Private, &OPTIONS).unwrap().into_values().collect()
    }

    /// Whether two iterations of the loop at `depth` conflict, when `a` lies `gap` elements after `b`.
    fn conflicts(&self, depth: usize, [n, m, gap]: [i64; 3]) -> bool {
        let value = |text: &str, point: &[i64]| -> i64 {
            let factor = |name: char| match name {
                'i'..='k' => point[name as usize - 'i' as usize],
                'n' => n,
                'm' => m,
                digit => digit.to_digit(10).unwrap().into(),
            };
            terms(text)
                .map(|(negative, term)| term.chars().map(factor).product::<i64>() * if negative { -1 } else { 1 })
                .sum()
        };
        let points = self.loops.iter().fold(vec![vec![]], |outer: Vec<Vec<i64>>, (start, end)| {
            outer.iter().flat_map(|p| (value(start, p)..value(end, p)).map(|x| [&p[..], &[x]].concat())).collect()
        });
        let written = |point: &[i64]| gap + value(self.write, point);
        let read = |point: &[i64]| value(self.read.1, point) + if self.read.0 == 'a' { gap } else { 0 };
        let touched: Vec<_> = points.iter().map(|point| (point, written(point), read(point))).collect();
        touched.iter().any(|&(p, write, _)| {
            touched.iter().any(|&(q, other, read)| {
                p[..depth] == q[..depth] && p[depth] != q[depth] && (write == other || write == read)
            })
        })
    }
}

/// Runs a verdict's test, with `b` at address 0.
fn allows(module: &Module, verdict: &Verdict, [n, m, gap]: [i64; 3]) -> bool {
    let Verdict::ParallelIf(test, _) = verdict else { return matches!(verdict, Verdict::Parallel) };
    let mut module = module.clone();
    let function = &mut module.functions[FuncId::new(0)];
    function.signature.results = Signature::of_scalars(&[], &[Type::I32]).results;
    let mut builder = Builder::new(&function.signature);
    let params = builder.body.params().to_vec();
    let holds = test.emit(&mut builder, &params);
    let result = builder.resize(holds, Type::I32, false);
    builder.ret(&[result]);
    function.definition = builder.finish();
    verify(&module).unwrap();
    let args = [n as u32 as u64, m as u32 as u64, (4 * gap) as u64, 0];
    interpret::run(&module, "nest", &args, false).unwrap().results == [1]
}

#[test]
fn known_nests_get_their_verdicts() {
    let (square, cube) = (&[("0", "m"), ("0", "n")][..], &[("0", "n"), ("0", "n"), ("0", "m")][..]);
    let line = &square[1..];
    for (loops, write, read, expected) in [
        (line, "i", ('a', "i"), "P"),
        (line, "i", ('a', "i -1"), "S"),
        (line, "i", ('a', "i 8"), "S"),
        (line, "0", ('a', "i"), "S"),
        (line, "2i", ('a', "2i 1"), "P"),
        (line, "i", ('a', "i n"), "P"),
        (line, "i", ('a', "i m"), "T"),
        (line, "i", ('b', "i"), "T"),
        (line, "im", ('a', "im"), "T"),
        (square, "in j", ('a', "in j"), "PP"),
        (square, "in j", ('a', "in -n j"), "SP"),
        (square, "in j", ('b', "jm i"), "TT"),
        (square, "jm i", ('a', "jm i"), "PP"),
        (square, "im j", ('a', "im j"), "TP"),
        (square, "88i j", ('a', "88i j"), "TP"),
        (square, "in 2i j 1", ('a', "in 2i j"), "PS"),
        (square, "iN j", ('a', "iN j"), "TT"),
        (&[("0", "m"), ("1", "N -1")], "iN j", ('a', "iN j"), "TT"),
        (cube, "inm jm k", ('a', "inm jm k"), "PPP"),
        (cube, "knn in j", ('a', "knn in j"), "PPP"),
        (cube, "in j", ('a', "in j"), "PPS"),
        (&[("0", "n"), ("0", "i 1")], "in j", ('a', "in j"), "PP"),
        (&[("0", "n"), ("i 1", "n"), ("i 1", "n")], "jn k", ('a', "in k"), "SPP"),
    ] {
        let nest = Nest { loops: loops.to_vec(), write, read };
        let letter = |verdict: &Verdict| match verdict {
            Verdict::Parallel => 'P',
            Verdict::ParallelIf(..) => 'T',
            Verdict::Sequential(_) => 'S',
        };
        assert_eq!(nest.verdicts(&nest.module()).iter().map(letter).collect::<String>(), expected, "{nest:?}");
    }
}

#[test]
fn a_test_tells_overlapping_arrays_from_others() {
    let nest = Nest { loops: vec![("0", "n")], write: "i", read: ('b', "i") };
    let module = nest.module();
    let verdict = &nest.verdicts(&module)[0];
    assert_eq!(
        [-10, -9, 0, 1, 9, 10].map(|gap| allows(&module, verdict, [10, 0, gap])),
        [true, false, true, false, false, true]
    );
}

#[test]
fn a_test_checks_the_stride_that_it_loads() {
    let nest = Nest { loops: vec![("0", "m"), ("0", "n")], write: "iN j", read: ('a', "iN j") };
    let module = nest.module();
    let verdict = &nest.verdicts(&module)[0];
    assert_eq!([[3, 5, 1], [4, 5, 1], [3, 5, -4]].map(|input| allows(&module, verdict, input)), [true, false, false]);
}

#[test]
fn a_shared_scalar_is_a_conflict() {
    let nest = Nest { loops: vec![("0", "n"), ("0", "n")], write: "in j", read: ('a', "in j") };
    let inner_counter_is_shared =
        |marker, slot: Slot| if (marker, slot.index()) == (0, 1) { Sharing::Shared } else { Sharing::Private };
    let verdicts = analyse(&nest.module(), FuncId::new(0), &inner_counter_is_shared, &OPTIONS).unwrap();
    assert!(matches!(verdicts[&0], Verdict::Sequential(_)));
}

#[test]
fn no_random_nest_is_wrongly_called_parallel() {
    let (mut parallel, mut tested) = (0, 0);
    for seed in 0..crate::seeds(150) {
        let mut random = Random(seed);
        let mut sum =
            |parts: &[&[&'static str]]| parts.iter().map(|choices| random.pick(choices)).collect::<Vec<_>>().join(" ");
        let strides: [&[&str]; 2] =
            [&["i", "in", "in", "im", "2i", "-i", "4i", "0"], &["j", "j", "jn", "jm", "2j", "-j", "0"]];
        let (shared, other) = (sum(&strides), sum(&strides));
        let offsets: &[&str] = &["0", "0", "0", "1", "-1", "n", "-n", "m", "i"];
        let (write, near) = (format!("{shared} {}", sum(&[offsets])), format!("{shared} {}", sum(&[offsets])));
        let ends = ["n", "m", "n -1", "3", "i", "i 2"];
        let loops = vec![
            (random.pick(&["0", "1", "m"]), random.pick(&ends[..4])),
            (random.pick(&["0", "1", "i"]), random.pick(&ends)),
        ];
        let nest =
            Nest { loops, write: &write, read: (random.pick(&['a', 'a', 'b']), random.pick(&[&near, &near, &other])) };
        let module = nest.module();
        for (depth, verdict) in nest.verdicts(&module).iter().enumerate() {
            for _ in 0..12 {
                let input = [random.below(8) as i64 - 1, random.below(9) as i64 - 2, random.below(60) as i64 - 30];
                if allows(&module, verdict, input) {
                    assert!(!nest.conflicts(depth, input), "seed {seed}: loop {depth} of {nest:?} with {input:?}");
                    *if matches!(verdict, Verdict::Parallel) { &mut parallel } else { &mut tested } += 1;
                }
            }
        }
    }
    assert!(parallel > 300 && tested > 300, "{parallel} and {tested}");
}

/// After the call, the stride is not what it was on entry, so only hoisting its load shows that it is fixed.
#[test]
fn a_loaded_stride_needs_hoisting() {
    let verdict = |qualifier: &str| {
        let module = crate::parsed(&include_str!("loaded_stride.ir").replace("unaliased", qualifier));
        analyse(&module, FuncId::new(0), &|_, _| Sharing::Private, &OPTIONS).unwrap().remove(&0).unwrap()
    };
    assert!(matches!(verdict("unaliased"), Verdict::Parallel));
    assert!(matches!(verdict(""), Verdict::Sequential(_)), "a store may hit the stride, so its load stays in the loop");
}
