//! Writes the text of a joined module.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::{Body, Resolver, SymbolId, Unit};

/// The `.global .u64` array of the addresses of [`super::Module::addressed`].
pub const ADDRESS_TABLE: &str = "$ferry_addresses";

const HEADER: &str = ".version 7.3\n.target sm_70\n.address_size 64\n\n";

/// How a fragment spells a symbol, its own included. Joining turns it into an identifier that is unique in the module.
pub fn placeholder(name: &str) -> String {
    format!("`{}`", identifier(name))
}

/// How a fragment spells a pointer to a function. Joining turns it into the number [`Resolver::handle`].
pub fn handle_placeholder(name: &str) -> String {
    format!("`&{}`", identifier(name))
}

/// A PTX identifier that no other name gives. It has no `$$`, and none is reserved.
pub(super) fn identifier(name: &str) -> String {
    // `ptxas` declares `A7` itself, though the manual does not say so.
    let is_awkward = matches!(name, "" | "_" | "A7" | "WARP_SZ" | "inlined_at" | "function_name")
        || name.starts_with(|first: char| first.is_ascii_digit());
    let mut text = String::from(if is_awkward { "$_" } else { "" });
    for byte in name.bytes() {
        if byte.is_ascii_alphanumeric() || byte == b'_' {
            text.push(byte.into());
        } else {
            let _ = write!(text, "${byte:02x}");
        }
    }
    text
}

/// Functions that the driver supplies, and whose names a program's own functions therefore cannot have.
const DRIVER_FUNCTIONS: [&str; 4] = ["malloc", "free", "vprintf", "__assertfail"];

pub(super) struct Writer<'a> {
    resolver: &'a Resolver<'a>,
    symbols: &'a [SymbolId],
    names: HashMap<SymbolId, String>,
    /// The number of each unit's first file.
    first_file: HashMap<usize, usize>,
    text: String,
}

impl<'a> Writer<'a> {
    /// `symbols` lists data after the data that it refers to.
    pub fn new(units: &[Unit], resolver: &'a Resolver<'a>, symbols: &'a [SymbolId]) -> Writer<'a> {
        let mut writer =
            Writer { resolver, symbols, names: HashMap::new(), first_file: HashMap::new(), text: HEADER.to_owned() };
        let mut uses: HashMap<&str, u32> = DRIVER_FUNCTIONS.iter().map(|&name| (name, 1)).collect();
        let mut file_count = 0;
        for &id in symbols {
            let name = &resolver.symbol(id).name;
            let earlier = uses.entry(name).or_default();
            let suffix = if *earlier == 0 { String::new() } else { format!("$${earlier}") };
            *earlier += 1;
            writer.names.insert(id, identifier(name) + &suffix);
            writer.first_file.entry(id.unit).or_insert_with(|| {
                let first = file_count + 1;
                for file in &units[id.unit].manifest.files {
                    file_count += 1;
                    let _ = writeln!(writer.text, ".file {file_count} \"{}\"", file_name(file));
                }
                first
            });
        }
        writer
    }

    pub fn name(&self, id: SymbolId) -> &str {
        &self.names[&id]
    }

    pub fn finish<'c>(mut self, cells: impl Iterator<Item = &'c str>, addressed: &[SymbolId]) -> String {
        for cell in cells {
            let _ = writeln!(self.text, ".visible .const .align 8 .u64 {cell};");
        }
        self.write_declarations();
        for &id in self.symbols {
            if let Body::Data(text) = &self.resolver.symbol(id).body {
                self.text += &self.expand(id, &text.definition);
            }
        }
        self.write_address_table(addressed);
        for &id in self.symbols {
            if let Body::Function { text, .. } = &self.resolver.symbol(id).body {
                self.text.push('\n');
                self.text += &self.expand(id, &text.definition);
            }
        }
        self.text
    }

    fn write_declarations(&mut self) {
        let mut written = HashSet::new();
        for &id in self.symbols {
            if let Body::Function { text, .. } | Body::Data(text) = &self.resolver.symbol(id).body {
                let declaration = self.expand(id, &text.declaration);
                if !written.contains(&declaration) {
                    self.text += &declaration;
                    written.insert(declaration);
                }
            }
        }
    }

    fn write_address_table(&mut self, addressed: &[SymbolId]) {
        let address = |&id: &SymbolId| match self.resolver.symbol(id).body {
            Body::Data(_) => format!("generic({})", self.name(id)),
            _ => self.name(id).to_owned(),
        };
        if !addressed.is_empty() {
            let addresses = addressed.iter().map(address).collect::<Vec<_>>().join(", ");
            let count = addressed.len();
            let _ = writeln!(self.text, ".visible .global .align 8 .u64 {ADDRESS_TABLE}[{count}] = {{{addresses}}};");
        }
    }

    /// A fragment of `id` with its placeholders filled in and its files renumbered.
    fn expand(&self, id: SymbolId, fragment: &str) -> String {
        let symbol = self.resolver.symbol(id);
        let mut targets = HashMap::from([(identifier(&symbol.name), id)]);
        for reference in &symbol.references {
            if let Some(target) = self.resolver.resolve(id.unit, &reference.name) {
                targets.entry(identifier(&reference.name)).or_insert(target);
            }
        }
        let mut text = String::with_capacity(fragment.len());
        for line in fragment.lines() {
            if let Some((file, rest)) = parse_loc(line) {
                let _ = write!(text, "\t.loc {} {rest}", self.first_file[&id.unit] + file);
            } else {
                for (index, piece) in line.split('`').enumerate() {
                    match (index % 2 == 1).then(|| targets.get(piece.trim_start_matches('&'))).flatten() {
                        Some(&id) if piece.starts_with('&') => _ = write!(text, "{:#x}", self.resolver.handle(id)),
                        Some(&id) => text += self.name(id),
                        None => text += piece,
                    }
                }
            }
            text.push('\n');
        }
        text
    }
}

fn parse_loc(line: &str) -> Option<(usize, &str)> {
    let (file, rest) = line.trim_start().strip_prefix(".loc")?.trim_start().split_once([' ', '\t'])?;
    Some((file.parse().ok()?, rest))
}

/// `ptxas` takes only ASCII, so other bytes, quotes and backslashes are written in octal.
fn file_name(path: &str) -> String {
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:03o}") })
        .collect()
}
