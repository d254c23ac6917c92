//! The table of `FERRY_TRACE=summary`.

use std::fmt::Write;

use super::{Line, Record, Traffic};

/// Scalars that are sent again are not worth a note.
const WORTH_A_NOTE: u64 = 1024;

pub fn table(record: &Record, rank: Option<u32>) -> String {
    let mut lines: Vec<&Line> = record.lines.iter().collect();
    lines.sort_by_key(|line| (line.number == 0, &line.file, line.number));
    let mut rows = vec![["place", "what", "count", "time", "to device", "to host"].map(String::from)];
    let mut notes = String::new();
    for line in lines {
        let (mut place, mut totals) = (line.place(), line.totals.clone());
        totals.sort();
        for (activity, count, time) in totals {
            let time = format!("{:.3} ms", time.as_secs_f64() * 1e3);
            rows.push([
                std::mem::take(&mut place),
                activity.name().into(),
                count.to_string(),
                time,
                "".into(),
                "".into(),
            ]);
        }
        for &Traffic { ref name, to_device, to_host, uploads, repeats, .. } in &line.variables {
            rows.push([
                std::mem::take(&mut place),
                format!("  {name}"),
                "".into(),
                "".into(),
                size(to_device),
                size(to_host),
            ]);
            if repeats > 1 && 2 * repeats >= uploads && to_device >= WORTH_A_NOTE * uploads {
                let _ = writeln!(
                    notes,
                    "{}: note: '{name}' looks unchanged in {repeats} of its {uploads} copies to the device; \
                     a data region round them would keep it there",
                    line.place()
                );
            }
        }
    }
    let whose = rank.map(|rank| format!(" of rank {rank}")).unwrap_or_default();
    format!("ferry: trace summary{whose}\n{}{notes}", align(&rows))
}

/// The first two columns go to the left, and the figures to the right.
fn align(rows: &[[String; 6]]) -> String {
    let widths: [usize; 6] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; 6]| {
        let cell =
            |(column, (text, &width))| if column < 2 { format!("{text:width$}") } else { format!("{text:>width$}") };
        row.iter().zip(&widths).enumerate().map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

fn size(bytes: u64) -> String {
    match bytes {
        0 => "-".to_owned(),
        1..1024 => format!("{bytes} B"),
        _ => {
            let unit = (bytes.ilog2() / 10).min(4);
            format!("{:.1} {}iB", bytes as f64 / (1u64 << (10 * unit)) as f64, ["K", "M", "G", "T"][unit as usize - 1])
        }
    }
}
