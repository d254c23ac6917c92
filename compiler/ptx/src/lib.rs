//! The NVIDIA back end: device lowering and PTX text.
