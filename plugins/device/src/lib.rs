//! The interface between libferry and a device.
