//! The capture table: how a variable that no clause names enters a compute region (OpenMP 5.2, 5.8.1; OpenACC 3.3,
//! 2.6.2).

use ferry_abi::construct::Flags;

use crate::Shape;
use crate::directive::{ClauseKind, Directive, Leaf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    /// The region gets its own copy of the host's value.
    Firstprivate,
    /// The same, but it leads to the device's copy of its target if there is one.
    Translated,
    Mapped(Flags),
    /// The program promised to name every variable.
    Forbidden,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Category {
    Scalar,
    Pointer,
    Aggregate,
}

const BOTH_WAYS: Rule = Rule::Mapped(Flags::TO.union(Flags::FROM));

/// By construct: the rules for a scalar, a pointer and an aggregate.
const TABLE: [(Leaf, [Rule; 3]); 4] = [
    (Leaf::Target, [Rule::Firstprivate, Rule::Translated, BOTH_WAYS]),
    (Leaf::AccParallel, [Rule::Firstprivate, Rule::Translated, BOTH_WAYS]),
    (Leaf::Serial, [Rule::Firstprivate, Rule::Translated, BOTH_WAYS]),
    (Leaf::Kernels, [BOTH_WAYS, Rule::Translated, BOTH_WAYS]),
];

impl Category {
    pub fn of(shape: Shape) -> Category {
        match shape {
            Shape::Pointer(_) => Category::Pointer,
            _ if shape.is_aggregate() => Category::Aggregate,
            _ => Category::Scalar,
        }
    }
}

/// How an enclosing data construct names a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Enclosed {
    No,
    /// The variable itself, or part of it.
    Itself,
    /// Only what it points to.
    ItsTarget,
}

/// `default` is the word of the OpenACC `default` clause in force.
pub(crate) fn rule(directive: &Directive, category: Category, enclosed: Enclosed, default: Option<&str>) -> Rule {
    let (leaf, row) = TABLE.iter().find(|(leaf, _)| directive.has(*leaf)).expect("every compute construct has a row");
    let usual = row[category as usize];
    if *leaf == Leaf::Target {
        return default_map(directive, category).unwrap_or(usual);
    }
    match (enclosed, default) {
        (Enclosed::Itself, _) => BOTH_WAYS,
        (Enclosed::No, Some("none")) => Rule::Forbidden,
        (Enclosed::No, Some("present")) if category == Category::Aggregate => Rule::Mapped(Flags::PRESENT),
        _ => usual,
    }
}

fn default_map(directive: &Directive, category: Category) -> Option<Rule> {
    let name = ["scalar", "pointer", "aggregate"][category as usize];
    let applies = |words: &&[&str]| words.get(1).is_none_or(|&word| word == name || word == "all");
    match directive.all(ClauseKind::DefaultMap).map(|clause| &clause.words[..]).find(applies)?[0] {
        "alloc" => Some(Rule::Mapped(Flags::empty())),
        "to" => Some(Rule::Mapped(Flags::TO)),
        "from" => Some(Rule::Mapped(Flags::FROM)),
        "tofrom" => Some(BOTH_WAYS),
        "present" => Some(Rule::Mapped(Flags::PRESENT)),
        "firstprivate" => Some(Rule::Firstprivate),
        "none" => Some(Rule::Forbidden),
        _ => None,
    }
}
