//! The timeline of `FERRY_TRACE=FILE.json`, in the Trace Event format that Perfetto opens.

use std::collections::BTreeMap;
use std::io::{Result, Write};

use serde_json::json;

use super::{Record, Track};

pub fn write(record: &Record, mut output: impl Write) -> Result<()> {
    let mut tracks: BTreeMap<Track, usize> = record.spans.iter().map(|span| (span.track, 0)).collect();
    tracks.values_mut().zip(1..).for_each(|(id, number)| *id = number);
    let names = tracks.iter().map(|(track, id)| {
        let name = match track {
            Track::Thread(thread) => format!("thread {thread}"),
            Track::Queue { device, queue } => format!("GPU {device}, queue {queue}"),
        };
        json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": id, "args": {"name": name}})
    });
    let spans = record.spans.iter().map(|span| {
        let name = format!("{} {}", record.lines[span.line].place(), span.activity.name());
        let [start, length] = [span.start, span.length].map(|time| time.as_nanos() as f64 / 1e3);
        json!({"ph": "X", "name": name, "pid": 1, "tid": tracks[&span.track], "ts": start, "dur": length})
    });
    write!(output, "{{\"traceEvents\": [")?;
    for (index, event) in names.chain(spans).enumerate() {
        write!(output, "{}\n{event}", if index == 0 { "" } else { "," })?;
    }
    writeln!(output, "\n]}}")?;
    output.flush()
}
