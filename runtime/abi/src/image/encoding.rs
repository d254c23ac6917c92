//! A manifest as bytes: the magic, then three little-endian fields (the version in 4 bytes, the CRC-32 of the rest in
//! 4, the length of the rest in 8), then the manifest in postcard's format.

use std::fmt;

use super::{Manifest, VERSION};

const MAGIC: &[u8; 8] = b"FERRYIMG";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    Damaged,
    Newer { version: u32 },
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            DecodeError::Damaged => write!(f, "its device image is damaged; build the file again"),
            DecodeError::Newer { version } => write!(
                f,
                "its device image has version {version}, and this Ferry reads up to version {VERSION}; use a newer Ferry"
            ),
        }
    }
}

impl std::error::Error for DecodeError {}

pub fn encode(manifest: &Manifest) -> Vec<u8> {
    let body = postcard::to_stdvec(manifest).expect("a manifest holds only types that postcard encodes");
    let (checksum, length) = (crc32fast::hash(&body), body.len() as u64);
    [MAGIC.as_slice(), &VERSION.to_le_bytes(), &checksum.to_le_bytes(), &length.to_le_bytes(), &body].concat()
}

/// Decodes the manifest at the start of `bytes`.
pub fn decode(mut bytes: &[u8]) -> Result<Manifest, DecodeError> {
    take_manifest(&mut bytes)
}

/// Decodes the contents of a file's [`super::SECTION`].
pub fn decode_all(mut section: &[u8]) -> Result<Vec<Manifest>, DecodeError> {
    let mut manifests = Vec::new();
    while let Some(padding) = section.iter().position(|&byte| byte != 0) {
        section = &section[padding..];
        manifests.push(take_manifest(&mut section)?);
    }
    Ok(manifests)
}

fn take_manifest(bytes: &mut &[u8]) -> Result<Manifest, DecodeError> {
    if take(bytes)? != *MAGIC {
        return Err(DecodeError::Damaged);
    }
    let version = u32::from_le_bytes(take(bytes)?);
    if version > VERSION {
        return Err(DecodeError::Newer { version });
    }
    let checksum = u32::from_le_bytes(take(bytes)?);
    let length = u64::from_le_bytes(take(bytes)?);
    let body = bytes.split_off(..length as usize).filter(|body| crc32fast::hash(body) == checksum);
    body.and_then(|body| postcard::from_bytes(body).ok()).ok_or(DecodeError::Damaged)
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], DecodeError> {
    let (field, rest) = bytes.split_first_chunk().ok_or(DecodeError::Damaged)?;
    *bytes = rest;
    Ok(*field)
}
