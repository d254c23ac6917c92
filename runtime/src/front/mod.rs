//! The exported functions. They check arguments, pick the device and report errors, and leave the rest to the modules
//! below.

mod acc_data;
mod acc_devices;
mod acc_queues;
mod constructs;
mod listing;
mod memory;
mod omp;
