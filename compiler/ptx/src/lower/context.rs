//! Who runs a function: what is known at compile time ([`Mode`]), and what only at run time ([`Context`]).

use ferry_abi::device::context as packed;
use ferry_ir::parallel::Levels;
use ferry_ir::*;
use smallvec::smallvec;

use crate::edit::Structured;
use crate::intrinsics::special;

/// The CUDA threads that stand for the one member that runs a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runners {
    /// One, with no others to call on: its forks have one member.
    One,
    /// One, for whom the rest of its block waits.
    Leader,
    /// Either of those, as [`Context::leads`] says.
    Unknown,
    /// A warp, in step.
    Warp,
    /// The whole block, in step.
    Block,
}

/// How the members of a level lie on a block's CUDA threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// There is one member.
    Alone,
    /// One on each thread of a warp.
    Warp,
    /// One on each warp.
    Rows,
    /// One on each thread.
    Block,
    /// One on each of the first threads, perhaps on one only. The others join barriers until these are done.
    Part,
}

#[derive(Clone, Debug)]
pub struct Mode {
    pub runners: Runners,
    pub threads: Spread,
    pub lanes: Spread,
    /// The parameters that point to a variable of which each CUDA thread has its own, equal copy.
    pub replicated: Vec<usize>,
}

impl Mode {
    pub fn of(runners: Runners, threads: Spread) -> Mode {
        Mode { runners, threads, lanes: Spread::Alone, replicated: Vec::new() }
    }
}

/// One of `count`; both are `I32`s.
#[derive(Clone, Copy)]
pub struct Member {
    pub index: Value,
    pub count: Value,
}

impl Member {
    pub fn alone(b: &mut Builder) -> Member {
        Member { index: b.int(Type::I32, 0), count: b.int(Type::I32, 1) }
    }

    /// This CUDA thread, along the `x` or `y` of its block.
    pub fn along(b: &mut Builder, axis: char) -> Member {
        Member { index: special(b, &format!("tid.{axis}")), count: special(b, &format!("ntid.{axis}")) }
    }

    pub fn team(b: &mut Builder) -> Member {
        Member { index: special(b, "ctaid.x"), count: special(b, "nctaid.x") }
    }

    /// This CUDA thread in its block.
    pub fn in_block(b: &mut Builder, rows: bool) -> Member {
        let column = Member::along(b, 'x');
        if rows { Member::along(b, 'y').nest(b, column) } else { column }
    }

    /// The numbering of all the `inner` members of all these.
    fn nest(self, b: &mut Builder, inner: Member) -> Member {
        let before = b.binary(BinaryOp::Mul, self.index, inner.count);
        Member {
            index: b.binary(BinaryOp::Add, before, inner.index),
            count: b.binary(BinaryOp::Mul, self.count, inner.count),
        }
    }

    fn widened(self, b: &mut Builder) -> Member {
        Member { index: b.resize(self.index, Type::I64, false), count: b.resize(self.count, Type::I64, false) }
    }
}

#[derive(Clone, Copy)]
pub struct Context {
    /// How many forks of threads enclose the code. Only the outermost has more than one member.
    pub level: Value,
    /// The member of that outermost fork.
    pub thread: Member,
    pub lane: Member,
    /// 1 if the rest of the block waits for this thread's forks.
    pub leads: Value,
    /// 1 if each warp is one thread.
    pub rows: Value,
    /// The launch's scratch memory, in code that is specialised for a kernel.
    pub counters: Value,
    pub scratch: Value,
}

impl Context {
    /// That of a team's first member.
    pub fn initial(b: &mut Builder) -> Context {
        let (zero, null, alone) = (b.int(Type::I32, 0), b.int(Type::Ptr, 0), Member::alone(b));
        Context { level: zero, thread: alone, lane: alone, leads: zero, rows: zero, counters: null, scratch: null }
    }

    /// As the extra arguments of a specialised function, where they fold after inlining.
    pub fn arguments(self) -> [Value; 9] {
        let Context { level, thread, lane, leads, rows, counters, scratch } = self;
        [level, thread.index, thread.count, lane.index, lane.count, leads, rows, counters, scratch]
    }

    pub fn add_parameters(body: &mut Body) -> Context {
        let mut next = |ty| body.add_param(body.entry(), ty);
        Context {
            level: next(Type::I32),
            thread: Member { index: next(Type::I32), count: next(Type::I32) },
            lane: Member { index: next(Type::I32), count: next(Type::I32) },
            leads: next(Type::I32),
            rows: next(Type::I32),
            counters: next(Type::Ptr),
            scratch: next(Type::Ptr),
        }
    }

    /// As the last argument of an ordinary function.
    pub fn pack(self, b: &mut Builder) -> Value {
        let fields = [
            (self.thread.count, packed::THREADS),
            (self.leads, packed::LEADS),
            (self.rows, packed::ROWS),
            (self.level, packed::LEVEL),
        ];
        fields.into_iter().fold(self.thread.index, |word, (value, bits)| {
            let field = b.binary_imm(BinaryOp::Shl, value, bits.start.into());
            b.binary(BinaryOp::Or, word, field)
        })
    }

    pub fn unpack(b: &mut Builder, word: Value) -> Context {
        let initial = Context::initial(b);
        let mut field = |bits: std::ops::Range<u32>| {
            let shifted = b.binary_imm(BinaryOp::LShr, word, bits.start.into());
            b.binary_imm(BinaryOp::And, shifted, (1 << bits.len()) - 1)
        };
        let thread = Member { index: field(packed::THREAD), count: field(packed::THREADS) };
        Context {
            level: field(packed::LEVEL),
            thread,
            leads: field(packed::LEADS),
            rows: field(packed::ROWS),
            ..initial
        }
    }

    /// That of the members of a fork, if there is just one.
    pub fn forked(self, b: &mut Builder, levels: Levels) -> Context {
        let deeper = b.binary_imm(BinaryOp::Add, self.level, levels.contains(Levels::THREAD).into());
        let deepest = (1 << packed::LEVEL.len()) - 1;
        let level = b.binary_imm(BinaryOp::UMin, deeper, deepest);
        Context { level, lane: Member::alone(b), leads: b.int(Type::I32, 0), ..self }
    }

    /// That of a member of a fork that has several. A fork of threads and lanes has one lane in each thread.
    pub fn forked_as(self, b: &mut Builder, levels: Levels, member: Member) -> Context {
        let context = self.forked(b, levels);
        match levels.contains(Levels::THREAD) {
            true => Context { thread: member, ..context },
            false => Context { lane: member, ..context },
        }
    }

    /// The member of the innermost fork of threads.
    pub fn current_thread(self, b: &mut Builder) -> Member {
        let nested = b.compare_imm(Condition::UGt, self.level, 1);
        Member { index: b.select_imm(nested, 0, self.thread.index), count: b.select_imm(nested, 1, self.thread.count) }
    }

    fn member_of(self, b: &mut Builder, levels: Levels) -> Member {
        let mut member = if levels.contains(Levels::LANE) { self.lane } else { Member::alone(b) };
        if levels.contains(Levels::THREAD) {
            member = self.current_thread(b).nest(b, member);
        }
        member = member.widened(b);
        if levels.contains(Levels::TEAM) { Member::team(b).widened(b).nest(b, member) } else { member }
    }

    pub fn answer(self, b: &mut Builder, query: Query, inst: &InstData) -> Values {
        smallvec![match query {
            Query::MemberIndex => self.member_of(b, queried_levels(&b.body, inst)).index,
            Query::MemberCount => self.member_of(b, queried_levels(&b.body, inst)).count,
            Query::Level => self.level,
            Query::OuterThread => self.thread.index,
            Query::OuterThreads => self.thread.count,
            Query::Leads => self.leads,
            Query::Rows => self.rows,
        }]
    }
}

/// A function with no definition, whose calls become parts of the context. Loops ask the first two, with their
/// levels as the argument; the device library asks them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    MemberIndex,
    MemberCount,
    Level,
    OuterThread,
    OuterThreads,
    Leads,
    Rows,
}

impl Query {
    pub fn name(self) -> &'static str {
        match self {
            Query::MemberIndex => "__ferry_member_index",
            Query::MemberCount => "__ferry_member_count",
            Query::Level => "__ferry_level",
            Query::OuterThread => "__ferry_outer_thread",
            Query::OuterThreads => "__ferry_outer_threads",
            Query::Leads => "__ferry_leads",
            Query::Rows => "__ferry_rows",
        }
    }

    pub fn of(function: &Function) -> Option<Query> {
        use Query::*;
        let all = [MemberIndex, MemberCount, Level, OuterThread, OuterThreads, Leads, Rows];
        all.into_iter().find(|query| query.name() == function.symbol.name)
    }
}

pub fn queried_levels(body: &Body, call: &InstData) -> Levels {
    Levels::from_bits_truncate(body.as_bits(call.args[0]).expect("a loop's levels are constant") as u8)
}
