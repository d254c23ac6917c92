//! Says at link time, rather than at a kernel's launch, that the device lacks something that the kernel uses.

use crate::failure::{self, Result};
use crate::messages::OFFLOAD;
use crate::options::Options;
use ferry_abi::image::{self, Manifest, Unit};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectKind, ReadCache};
use std::fs::File;
use std::path::{Path, PathBuf};

pub fn warn_of_missing_code(program: &Path, inputs: &[PathBuf], options: &Options) -> Result<()> {
    let linked = std::iter::once(program).chain(inputs.iter().map(PathBuf::as_path));
    let images: Vec<Vec<Manifest>> = linked.map(|path| images_in(path).unwrap_or_default()).collect();
    let units = (0..)
        .zip(&images)
        .flat_map(|(owner, manifests)| manifests.iter().map(move |manifest| Unit { owner, ..Unit::new(manifest) }));
    let kernels = image::join(&units.collect::<Vec<_>>(), 0).kernels;
    let missing = kernels.into_iter().filter_map(|kernel| kernel.entry.err());
    let mut warnings: Vec<_> = missing.map(|missing| (OFFLOAD, missing.to_string())).collect();
    warnings.dedup();
    failure::warn(options, &warnings)
}

/// The images of a program or a shared library. Those of objects are in the program already.
fn images_in(path: &Path) -> Option<Vec<Manifest>> {
    let file = ReadCache::new(File::open(path).ok()?);
    let elf = ElfFile64::<LittleEndian, _>::parse(&file).ok().filter(|elf| elf.kind() != ObjectKind::Relocatable)?;
    crate::images::manifests(&elf).ok()
}
