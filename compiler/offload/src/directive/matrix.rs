//! The support matrix of the manual, made from the tables.

use super::*;

/// A Markdown table of a family's directives and their clauses.
pub fn support_matrix(family: Family) -> String {
    let mut table = String::from("| Directive | Section | Combines with | Clauses |\n|---|---|---|---|\n");
    let quoted = |words: Vec<&str>| words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(" ");
    for row in LEAVES.iter().filter(|row| row.family == family) {
        let clauses = CLAUSES.iter().filter(|clause| clause.leaves.has(row.leaf)).flat_map(|clause| clause.spellings);
        let mut clauses: Vec<_> = clauses.copied().filter(|spelling| !spelling.is_empty()).collect();
        clauses.sort_unstable();
        let followers = row.followers.iter().map(|leaf| leaf.row().spelling).collect();
        table += &format!("| `{}` | {} | {} | {} |\n", row.spelling, row.section, quoted(followers), quoted(clauses));
    }
    table
}
