//! `FERRY_TRACE`: a profile by source line, or a timeline, written at exit.

mod summary;
mod timeline;

use std::cell::RefCell;
use std::fs::File;
use std::hash::{BuildHasher, Hasher};
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use ferry_device::{Device, Event};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::error::{self, Result, error};
use crate::origin::{Site, Text};
use crate::work::Step;
use crate::{host_memory, process};

/// A timeline keeps this many spans, about 100 MB of JSON.
const MAX_SPANS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Activity {
    /// The host's time in a compute construct for a GPU, with its transfers.
    Launch,
    Kernel,
    HostRegion,
    Data,
    Wait,
}

impl Activity {
    fn name(self) -> &'static str {
        match self {
            Activity::Launch => "region on the GPU",
            Activity::Kernel => "kernel",
            Activity::HostRegion => "region on the host",
            Activity::Data => "data",
            Activity::Wait => "wait",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Track {
    Thread(i32),
    Queue { device: i32, queue: i64 },
}

struct Span {
    line: usize,
    activity: Activity,
    track: Track,
    start: Duration,
    length: Duration,
}

/// What happened at one site. Its texts are copies, as its library may be gone by the end.
struct Line {
    file: String,
    number: u32,
    /// The count and the total time of each activity.
    totals: Vec<(Activity, u64, Duration)>,
    variables: Vec<Traffic>,
}

#[derive(Default)]
struct Traffic {
    key: Option<Text>,
    name: String,
    to_device: u64,
    to_host: u64,
    uploads: u64,
    /// The uploads that sent what the last one from the same address did.
    repeats: u64,
}

#[derive(Default)]
struct Record {
    line_of_site: FxHashMap<Site, usize>,
    lines: Vec<Line>,
    /// Of the last upload from each host address.
    fingerprints: FxHashMap<u64, u64>,
    spans: Vec<Span>,
    dropped_spans: u64,
    queue_ends: FxHashMap<Track, Duration>,
}

pub struct Trace {
    /// `None` for the summary.
    file: Option<File>,
    rank: Option<u32>,
    origin: Instant,
    process: u32,
    record: Mutex<Record>,
}

static TRACE: OnceLock<Trace> = OnceLock::new();

#[inline]
pub fn active() -> Option<&'static Trace> {
    TRACE.get()
}

/// Starts the trace that `FERRY_TRACE` asks for, if any.
pub fn start() -> Result<()> {
    let value = std::env::var_os("FERRY_TRACE").unwrap_or_default();
    let rank = if value.is_empty() { None } else { mpi_rank() };
    let file = match &*value.to_string_lossy() {
        "" => return Ok(()),
        "summary" => None,
        name if name.ends_with(".json") => {
            let path = Path::new(&value).with_extension(rank.map_or("json".to_owned(), |rank| format!("{rank}.json")));
            Some(File::create(&path).map_err(|cause| error!("cannot write {}: {cause}", path.display()))?)
        }
        other => return Err(error!("FERRY_TRACE is '{other}', but must be summary or a name that ends in .json")),
    };
    TRACE.get_or_init(|| Trace {
        file,
        rank,
        origin: Instant::now(),
        process: std::process::id(),
        record: Mutex::default(),
    });
    process::at_exit(write);
    Ok(())
}

/// Launchers give the rank in these variables. Ranks share a folder and a terminal, so each trace says whose it is.
fn mpi_rank() -> Option<u32> {
    let names = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];
    names.into_iter().find_map(|name| std::env::var(name).ok()?.parse().ok())
}

extern "C" fn write() {
    let Some(trace) = active().filter(|trace| trace.process == std::process::id()) else { return };
    let record = trace.record.lock();
    process::flush_streams();
    let result = match &trace.file {
        Some(file) => timeline::write(&record, BufWriter::new(file)),
        None => std::io::stderr().write_all(summary::table(&record, trace.rank).as_bytes()),
    };
    if let Err(cause) = result {
        error::warn(&format!("cannot write the trace: {cause}"));
    } else if record.dropped_spans > 0 {
        error::warn(&format!("the timeline is full, and lacks the last {} spans", record.dropped_spans));
    }
}

/// Records that the calling thread has been at `activity` since `start`.
pub fn host_span(site: Site, activity: Activity, start: Instant) {
    thread_local!(static THREAD: i32 = process::thread_id());
    if let Some(trace) = active() {
        let (length, track) = (start.elapsed(), Track::Thread(THREAD.with(|&thread| thread)));
        let mut record = trace.record.lock();
        let line = record.line(site);
        trace.add(&mut record, Span { line, activity, track, start: start - trace.origin, length });
    }
}

thread_local! {
    /// The regions that the thread is running on the host, outermost first.
    static HOST_REGIONS: RefCell<Vec<(Site, Instant)>> = const { RefCell::new(Vec::new()) };
}

pub fn begin_host_region(site: Site) {
    // A destructor may run a region after the thread's variables have gone.
    let _ = HOST_REGIONS.try_with(|regions| regions.borrow_mut().push((site, Instant::now())));
}

pub fn end_host_region() {
    if let Ok(Some((site, start))) = HOST_REGIONS.try_with(|regions| regions.borrow_mut().pop()) {
        host_span(site, Activity::HostRegion, start);
    }
}

impl Trace {
    fn add(&self, record: &mut Record, span: Span) {
        let totals = &mut record.lines[span.line].totals;
        match totals.iter_mut().find(|(activity, ..)| *activity == span.activity) {
            Some((_, count, time)) => (*count, *time) = (*count + 1, *time + span.length),
            None => totals.push((span.activity, 1, span.length)),
        }
        if self.file.is_some() && record.spans.len() < MAX_SPANS {
            record.spans.push(span);
        } else if self.file.is_some() {
            record.dropped_spans += 1;
        }
    }

    pub fn count_transfers(&self, site: Site, steps: &[Step]) {
        if self.file.is_some() || steps.is_empty() {
            return;
        }
        let mut record = self.record.lock();
        let line = record.line(site);
        for step in steps {
            match step {
                Step::Upload { host, name, .. } => {
                    let fingerprint = fingerprint(host);
                    let is_repeat = record.fingerprints.insert(host.start, fingerprint) == Some(fingerprint);
                    let traffic = record.lines[line].traffic(*name);
                    traffic.to_device += host.end - host.start;
                    traffic.uploads += 1;
                    traffic.repeats += u64::from(is_repeat);
                }
                Step::Download { host, name, .. } => record.lines[line].traffic(*name).to_host += host.end - host.start,
                _ => {}
            }
        }
    }
}

/// Hashes all of a small range, and evenly spread samples of a large one, so that it costs far less than the copy.
fn fingerprint(range: &Range<u64>) -> u64 {
    const SAMPLE: usize = 256;
    let bytes = host_memory::bytes(range.start, range.end - range.start);
    let mut hasher = FxBuildHasher.build_hasher();
    hasher.write_usize(bytes.len());
    let samples = bytes.chunks(SAMPLE).step_by((bytes.len() / (64 * SAMPLE)).clamp(1, 257));
    samples.chain(bytes.rchunks(SAMPLE).take(1)).for_each(|sample| hasher.write(sample));
    hasher.finish()
}

impl Record {
    fn line(&mut self, site: Site) -> usize {
        *self.line_of_site.entry(site).or_insert_with(|| {
            self.lines.push(Line {
                file: site.file.to_string(),
                number: site.line,
                totals: Vec::new(),
                variables: Vec::new(),
            });
            self.lines.len() - 1
        })
    }
}

impl Line {
    fn place(&self) -> String {
        if self.number == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.number) }
    }

    fn traffic(&mut self, key: Text) -> &mut Traffic {
        let index = self.variables.iter().position(|traffic| traffic.key == Some(key)).unwrap_or_else(|| {
            let name = if key.is_absent() { "(data)".to_owned() } else { key.to_string() };
            self.variables.push(Traffic { key: Some(key), name, ..Traffic::default() });
            self.variables.len() - 1
        });
        &mut self.variables[index]
    }
}

/// A kernel on an async queue, between two events.
pub struct AsyncKernel {
    line: usize,
    track: Track,
    submitted: Instant,
    events: [Event; 2],
}

impl AsyncKernel {
    pub fn new(site: Site, device: i32, queue: i64, events: [Event; 2]) -> AsyncKernel {
        let line = active().map_or(0, |trace| trace.record.lock().line(site));
        AsyncKernel { line, track: Track::Queue { device, queue }, submitted: Instant::now(), events }
    }

    /// The device measures the length. The start is taken as the earliest that the queue allows.
    pub fn finish(self, device: &dyn Device) -> Result<()> {
        let (Some(trace), Some(kernels)) = (active(), device.kernels()) else { return Ok(()) };
        let length = kernels.elapsed(self.events[0], self.events[1])?;
        let mut record = trace.record.lock();
        let end = record.queue_ends.entry(self.track).or_default();
        let start = (self.submitted - trace.origin).max(*end);
        *end = start + length;
        trace.add(&mut record, Span { line: self.line, activity: Activity::Kernel, track: self.track, start, length });
        Ok(())
    }
}
