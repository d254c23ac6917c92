//! The images that are registered.
//!
//! Constructors and destructors call in with the dynamic loader's lock held, so they only edit a list. Each device
//! notices the new [`generation`] at its next operation and catches up then, from copies that it owns.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ferry_abi::image::{self, Body, DecodeError, Image, Initial, Manifest, Requires, Symbol, Unit};
use parking_lot::Mutex;

use crate::error::{Error, Result, error};
use crate::{host_memory, objects};

/// A decoded image. It stays readable after its library has gone.
pub struct Loaded {
    /// Never used again, as the record's address may be.
    pub id: u64,
    /// The address of the [`Image`], by which constructs name it.
    pub record: u64,
    pub owner: u64,
    pub requires: Requires,
    pub manifest: Manifest,
    host_addresses: Vec<u64>,
    preempted: Vec<u32>,
}

impl Loaded {
    pub fn unit(&self) -> Unit<'_> {
        Unit { manifest: &self.manifest, serial: self.id as u32, owner: self.owner, preempted: &self.preempted }
    }

    pub fn host_address(&self, symbol: &Symbol) -> Option<u64> {
        self.host_addresses.get(symbol.host? as usize).copied()
    }
}

struct Registered {
    record: u64,
    requires: Requires,
    loaded: Option<Arc<Loaded>>,
}

static IMAGES: Mutex<Vec<Registered>> = Mutex::new(Vec::new());
static GENERATION: AtomicU64 = AtomicU64::new(0);

/// Changes whenever the set of images does.
#[inline]
pub fn generation() -> u64 {
    GENERATION.load(Ordering::Acquire)
}

/// # Safety
/// `record` stays valid until it is unregistered.
pub unsafe fn register(record: *const Image) -> Result<()> {
    // SAFETY: every version of the record starts with this field.
    let version = unsafe { record.cast::<u32>().read() };
    if version > image::VERSION {
        return Err(refusal(record as u64, DecodeError::Newer { version }));
    }
    // SAFETY: the record has the layout that we know.
    let requires = unsafe { (*record).requires };
    let mut images = IMAGES.lock();
    images.push(Registered { record: record as u64, requires, loaded: None });
    GENERATION.fetch_add(1, Ordering::Release);
    Ok(())
}

pub fn unregister(record: *const Image) {
    let mut images = IMAGES.lock();
    if let Some(index) = images.iter().rposition(|image| image.record == record as u64) {
        images.remove(index);
        GENERATION.fetch_add(1, Ordering::Release);
    }
}

/// What all the images together require.
pub fn requirements() -> Requires {
    IMAGES.lock().iter().map(|image| image.requires).collect()
}

/// The generation and its images.
pub fn snapshot() -> Result<(u64, Vec<Arc<Loaded>>)> {
    let mut images = IMAGES.lock();
    let loaded = images.iter_mut().map(|image| match &image.loaded {
        Some(loaded) => Ok(loaded.clone()),
        // SAFETY: the image is registered, and the lock keeps it so.
        None => load(unsafe { &*(image.record as *const Image) }).map(|new| image.loaded.insert(new.into()).clone()),
    });
    Ok((generation(), loaded.collect::<Result<_>>()?))
}

fn load(image: &Image) -> Result<Loaded> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    let record = std::ptr::from_ref(image) as u64;
    let bytes = host_memory::array(image.manifest, image.manifest_size as usize);
    let mut manifest = image::decode(bytes).map_err(|cause| refusal(record, cause))?;
    let host_addresses = host_memory::array(image.host_addresses, image.host_address_count as usize).to_vec();
    let extent = objects::containing(record).map_or(0..u64::MAX, |object| object.extent);
    let mut preempted = Vec::new();
    for (index, symbol) in (0..).zip(&mut manifest.symbols) {
        let Some(&host) = symbol.host.and_then(|host| host_addresses.get(host as usize)) else { continue };
        preempted.extend((!extent.contains(&host)).then_some(index));
        if let Body::Variable(variable) = &mut symbol.body
            && variable.initial == Initial::Host
        {
            let bytes = host_memory::array(host as *const u8, variable.size as usize).to_vec();
            variable.initial = Initial::Value { bytes, relocations: Vec::new() };
        }
    }
    let (id, owner) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), image.owner as u64);
    Ok(Loaded { id, record, owner, requires: image.requires, manifest, host_addresses, preempted })
}

fn refusal(record: u64, cause: DecodeError) -> Error {
    error!(
        "cannot use {}: {cause}",
        objects::containing(record).map(|object| object.path).unwrap_or_default().display()
    )
}
