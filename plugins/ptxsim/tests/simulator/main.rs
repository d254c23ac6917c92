//! Tests of the simulator through the API that it exports.

#[macro_use]
mod harness;

mod checks;
mod cuda_features;
mod cuda_workloads;
mod driver_api;
mod faults;
mod instructions;
