//! Context selectors (OpenMP 5.2, 7.2 and 7.3).

use super::{Expected, LEAVES, Leaf, Reported, Syntax, Token};
use crate::Expr;
use ferry_ir::parallel::Family;

/// Which of Ferry's two kinds of device something is true of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sides {
    pub host: bool,
    pub device: bool,
}

impl Default for Sides {
    fn default() -> Sides {
        Sides { host: true, device: true }
    }
}

impl Sides {
    pub const NEITHER: Sides = Sides { host: false, device: false };

    fn and(self, other: Sides) -> Sides {
        Sides { host: self.host && other.host, device: self.device && other.device }
    }

    fn of_trait(name: &str, property: &str) -> Sides {
        let (host, device) = match (name, property) {
            ("kind", "any") | ("vendor", "ferry" | "unknown") => (true, true),
            ("kind", "host" | "cpu") | ("arch", "x86_64" | "x86") | ("isa", "sse" | "sse2") => (true, false),
            ("kind", "nohost" | "gpu") | ("arch", "nvptx" | "nvptx64") | ("isa", "sm_70") => (false, true),
            _ => (false, false),
        };
        Sides { host, device }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Selector {
    /// These must enclose the code, in this order.
    pub constructs: Vec<Leaf>,
    /// Where the code must run, and which implementation must have built it.
    pub device: Sides,
    /// What the device with `device_number`, or else the default one, must be.
    pub target: Sides,
    pub device_number: Option<Expr>,
    pub conditions: Vec<Expr>,
    /// What `requires` directives must have said: clauses' names, and memory orders.
    pub requirements: Vec<String>,
    pub stated_score: u64,
    /// Of two selectors with one score, the one that asks for more is the better.
    pub trait_count: u32,
    /// A bit each for `kind`, `arch` and `isa`, which count for that much in the score.
    pub device_traits: u32,
}

impl Selector {
    /// selector: set "=" "{" trait, … "}", …
    pub fn parse(syntax: &mut impl Syntax) -> Result<Selector, Reported> {
        Selector::default().narrowed(syntax)
    }

    /// Parses a selector, and adds its traits to these.
    pub fn narrowed(mut self, syntax: &mut impl Syntax) -> Result<Selector, Reported> {
        loop {
            let sets = ["construct", "device", "target_device", "implementation", "user"];
            let Some(set) = sets.into_iter().find(|set| syntax.eat(set)) else {
                return syntax.fail(format!("expected one of: {}", sets.join(", ")));
            };
            syntax.expect("=")?;
            syntax.expect("{")?;
            self.parse_trait(syntax, set)?;
            while syntax.eat(",") {
                self.parse_trait(syntax, set)?;
            }
            syntax.expect("}")?;
            if !syntax.eat(",") {
                return Ok(self);
            }
        }
    }

    fn parse_trait(&mut self, syntax: &mut impl Syntax, set: &str) -> Result<(), Reported> {
        let Token::Word(name) = syntax.peek(0) else { return syntax.fail("expected a trait".into()) };
        let name = name.to_owned();
        if set == "construct" {
            let row = LEAVES.iter().find(|row| row.family == Family::OpenMp && row.spelling == name);
            self.constructs
                .push(row.map_or_else(|| syntax.fail(format!("'{name}' is not a construct")), |row| Ok(row.leaf))?);
        }
        syntax.advance();
        self.trait_count += 1;
        if !syntax.eat("(") {
            self.requirements.extend((set != "construct").then_some(name));
            return Ok(());
        }
        if syntax.peek(1) == Token::Punctuation("(") && syntax.eat("score") {
            let score = syntax.expression(Expected::Integer)?;
            let Some(score) = syntax.facts().constant(score).and_then(|score| u64::try_from(score).ok()) else {
                return syntax.fail("a score must be a constant that is not negative".into());
            };
            self.stated_score = self.stated_score.saturating_add(score);
            syntax.expect(":")?;
        }
        match &*name {
            "condition" => self.conditions.push(syntax.expression(Expected::Condition)?),
            "device_num" => self.device_number = Some(syntax.expression(Expected::Integer)?),
            "kind" | "arch" | "isa" | "vendor" | "extension" => self.parse_properties(syntax, set, &name)?,
            "requires" | "atomic_default_mem_order" => self.parse_requirements(syntax)?,
            "simd" => syntax.skip_to_close(),
            _ => return syntax.fail(format!("'{name}' is not a trait of the '{set}' set")),
        }
        syntax.expect(")")
    }

    fn parse_requirements(&mut self, syntax: &mut impl Syntax) -> Result<(), Reported> {
        while let Token::Word(word) = syntax.peek(0) {
            let word = word.to_owned();
            syntax.advance();
            if syntax.eat("(") {
                self.parse_requirements(syntax)?;
                syntax.expect(")")?;
            } else {
                self.requirements.push(word);
            }
            syntax.eat(",");
        }
        Ok(())
    }

    fn parse_properties(&mut self, syntax: &mut impl Syntax, set: &str, name: &str) -> Result<(), Reported> {
        self.device_traits |= ["kind", "arch", "isa"].iter().position(|&known| known == name).map_or(0, |bit| 1 << bit);
        loop {
            let property = if let Token::Word(word) = syntax.peek(0) { Some(word.to_owned()) } else { None };
            let property = property.inspect(|_| syntax.advance()).map_or_else(|| syntax.string(), Ok)?;
            let sides = if set == "target_device" { &mut self.target } else { &mut self.device };
            *sides = sides.and(Sides::of_trait(name, &property));
            if !syntax.eat(",") {
                return Ok(());
            }
        }
    }

    /// Where it matches, for code inside these constructs. All code on a device is inside a `target`.
    pub fn sides(&self, enclosing: &[Leaf]) -> Sides {
        let enclosing = since_target(enclosing);
        let holds = |mut leaves: &mut dyn Iterator<Item = &Leaf>| {
            self.constructs.iter().all(|wanted| (&mut leaves).any(|leaf| leaf == wanted))
        };
        let device = holds(&mut [Leaf::Target].iter().chain(enclosing));
        self.device.and(Sides { host: holds(&mut enclosing.iter()), device })
    }

    /// The better match has the higher rank.
    pub fn rank(&self, enclosing: &[Leaf]) -> (u64, u32) {
        let enclosing = since_target(enclosing);
        let weight = |position: usize| 1 << position.min(48);
        let depth_of = |wanted| enclosing.iter().rposition(|leaf| leaf == wanted).unwrap_or(0);
        let constructs: u64 = self.constructs.iter().map(depth_of).map(weight).sum();
        let implied = constructs + u64::from(self.device_traits) * weight(enclosing.len());
        (self.stated_score.saturating_add(implied), self.trait_count)
    }
}

fn since_target(leaves: &[Leaf]) -> &[Leaf] {
    &leaves[leaves.iter().rposition(|&leaf| leaf == Leaf::Target).unwrap_or(0)..]
}
