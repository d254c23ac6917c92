//! Memory allocators (6). Every memory space is the heap. A handle above the predefined ones points to its traits.

use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::report::fail;

pub const NULL: usize = 0;
pub const DEFAULT: usize = 1;
/// The predefined allocators, from [`DEFAULT`] on.
pub const NAMES: [&str; 8] = [
    "omp_default_mem_alloc",
    "omp_large_cap_mem_alloc",
    "omp_const_mem_alloc",
    "omp_high_bw_mem_alloc",
    "omp_low_lat_mem_alloc",
    "omp_cgroup_mem_alloc",
    "omp_pteam_mem_alloc",
    "omp_thread_mem_alloc",
];
/// Other runtimes' own predefined handles are small numbers too.
const FIRST_POINTER: usize = 4096;
const SPACES: [&str; 5] = [
    "omp_default_mem_space",
    "omp_large_cap_mem_space",
    "omp_const_mem_space",
    "omp_high_bw_mem_space",
    "omp_low_lat_mem_space",
];
/// `omp_alloctrait_key_t`, by number.
const KEYS: [&str; 11] = [
    "",
    "sync_hint",
    "alignment",
    "access",
    "pool_size",
    "fallback",
    "fb_data",
    "pinned",
    "partition",
    "pin_device",
    "preferred_device",
];
/// `omp_alloctrait_value_t`, by number.
#[rustfmt::skip]
const VALUES: [&str; 19] = [
    "false", "true", "", "contended", "uncontended", "serialized", "private", "all", "thread", "pteam", "cgroup",
    "default_mem_fb", "null_fb", "abort_fb", "allocator_fb", "environment", "nearest", "blocked", "interleaved",
];
const DEFAULT_VALUE: usize = usize::MAX;

/// An `omp_alloctrait_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Trait {
    key: u32,
    value: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Fallback {
    #[default]
    DefaultMemory,
    Null,
    Abort,
    Allocator,
}

#[derive(Default)]
struct Allocator {
    align: usize,
    pool_size: Option<usize>,
    used: AtomicUsize,
    fallback: Fallback,
    fallback_allocator: usize,
    is_pinned: bool,
}

/// It lies just before the memory that the program gets.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Header {
    block: *mut u8,
    size: usize,
    allocator: usize,
    is_pinned: bool,
}

/// Returns [`NULL`] for traits that make no sense.
pub fn create(space: usize, traits: &[Trait]) -> usize {
    let mut allocator = Allocator::default();
    for &Trait { key, value } in traits.iter().filter(|it| it.value != DEFAULT_VALUE) {
        match (*KEYS.get(key as usize).unwrap_or(&""), *VALUES.get(value).unwrap_or(&"")) {
            ("alignment", _) if value.is_power_of_two() => allocator.align = value,
            ("pool_size", _) => allocator.pool_size = Some(value),
            ("fb_data", _) => allocator.fallback_allocator = value,
            ("fallback", "default_mem_fb") => allocator.fallback = Fallback::DefaultMemory,
            ("fallback", "null_fb") => allocator.fallback = Fallback::Null,
            ("fallback", "abort_fb") => allocator.fallback = Fallback::Abort,
            ("fallback", "allocator_fb") => allocator.fallback = Fallback::Allocator,
            ("pinned", "true" | "false") => allocator.is_pinned = value == 1,
            ("sync_hint", "contended" | "uncontended" | "serialized" | "private")
            | ("access", "all" | "thread" | "pteam" | "cgroup")
            | ("pin_device" | "preferred_device", _)
            | ("partition", "environment" | "nearest" | "blocked" | "interleaved") => {}
            _ => return NULL,
        }
    }
    let lacks_fallback = allocator.fallback == Fallback::Allocator && allocator.fallback_allocator == NULL;
    if space >= SPACES.len() || lacks_fallback { NULL } else { Box::into_raw(Box::new(allocator)) as usize }
}

/// The value of `OMP_ALLOCATOR` (21.5.1).
pub fn parse(text: &str) -> Option<usize> {
    let position = |names: &[&str], name: &str| names.iter().position(|it| *it == name);
    if let Some(index) = position(&NAMES, text) {
        return Some(DEFAULT + index);
    }
    let (space, traits) = text.split_once(':').unwrap_or((text, ""));
    let parse_trait = |text: &str| {
        let (key, value) = text.split_once('=')?;
        let value =
            position(&VALUES, value).or(position(&NAMES, value).map(|index| DEFAULT + index)).or(value.parse().ok());
        Some(Trait { key: position(&KEYS, key)? as u32, value: value? })
    };
    let traits: Vec<Trait> = traits.split_terminator(',').map(parse_trait).collect::<Option<_>>()?;
    Some(create(position(&SPACES, space)?, &traits)).filter(|&handle| handle != NULL)
}

/// # Safety
/// Here and below, a handle is predefined or from [`create`], and memory is null or from [`allocate`].
pub unsafe fn destroy(handle: usize) {
    if handle >= FIRST_POINTER {
        // SAFETY: the caller's promise.
        drop(unsafe { Box::from_raw(handle as *mut Allocator) });
    }
}

unsafe fn traits<'a>(handle: usize) -> Option<&'a Allocator> {
    // SAFETY: the caller's promise.
    (handle >= FIRST_POINTER).then(|| unsafe { &*(handle as *const Allocator) })
}

pub unsafe fn allocate(align: usize, size: usize, handle: usize, is_zeroed: bool) -> *mut u8 {
    if size == 0 {
        return null_mut();
    }
    // SAFETY: the caller's promise.
    let Some(allocator) = (unsafe { traits(handle) }) else {
        return from_heap(align, Header { block: null_mut(), size, allocator: handle, is_pinned: false }, is_zeroed);
    };
    let align = align.max(allocator.align);
    let take = |used: usize| used.checked_add(size).filter(|&used| used <= allocator.pool_size.unwrap_or(usize::MAX));
    if allocator.used.try_update(Relaxed, Relaxed, take).is_ok() {
        let header = Header { block: null_mut(), size, allocator: handle, is_pinned: allocator.is_pinned };
        let memory = from_heap(align, header, is_zeroed);
        if !memory.is_null() {
            return memory;
        }
        allocator.used.fetch_sub(size, Relaxed);
    }
    let fallback = match allocator.fallback {
        Fallback::DefaultMemory => DEFAULT,
        Fallback::Allocator => allocator.fallback_allocator,
        Fallback::Null => return null_mut(),
        Fallback::Abort => fail(format_args!("an allocator whose fallback is 'abort_fb' cannot provide {size} bytes")),
    };
    // SAFETY: a fallback is a handle too.
    unsafe { allocate(align, size, fallback, is_zeroed) }
}

fn from_heap(align: usize, header: Header, is_zeroed: bool) -> *mut u8 {
    // Pinned memory has its pages to itself, or freeing it would unpin its neighbours.
    let least = if header.is_pinned { rustix::param::page_size() } else { align_of::<Header>() };
    let Some(align) = align.max(least).checked_next_power_of_two() else { return null_mut() };
    let total = header.size.saturating_add(align).saturating_add(least).saturating_add(size_of::<Header>());
    // SAFETY: the block has room for the header, the padding and the memory.
    unsafe {
        let block: *mut u8 = if is_zeroed { libc::calloc(1, total) } else { libc::malloc(total) }.cast();
        if block.is_null() {
            return block;
        }
        let memory = block.map_addr(|address| (address + size_of::<Header>()).next_multiple_of(align));
        if header.is_pinned && libc::mlock(memory.cast(), header.size) != 0 {
            libc::free(block.cast());
            return null_mut();
        }
        memory.cast::<Header>().sub(1).write(Header { block, ..header });
        memory
    }
}

pub unsafe fn free(memory: *mut u8) {
    if memory.is_null() {
        return;
    }
    // SAFETY: the caller's promise.
    unsafe {
        let header = memory.cast::<Header>().sub(1).read();
        if let Some(allocator) = traits(header.allocator) {
            allocator.used.fetch_sub(header.size, Relaxed);
        }
        if header.is_pinned {
            libc::munlock(memory.cast(), header.size);
        }
        libc::free(header.block.cast());
    }
}

/// With a [`NULL`] handle the memory keeps its allocator. It is not null.
pub unsafe fn reallocate(memory: *mut u8, size: usize, handle: usize) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe {
        let header = memory.cast::<Header>().sub(1);
        let (old_size, pool) = ((*header).size, traits((*header).allocator));
        // The old memory does not count against the pool that the new memory replaces it in.
        pool.map(|pool| pool.used.fetch_sub(old_size, Relaxed));
        let moved = allocate(1, size, if handle == NULL { (*header).allocator } else { handle }, false);
        pool.map(|pool| pool.used.fetch_add(old_size, Relaxed));
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(memory, size.min(old_size));
        }
        if !moved.is_null() || size == 0 {
            free(memory);
        }
        moved
    }
}
