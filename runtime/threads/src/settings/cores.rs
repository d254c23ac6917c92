//! How many cores the process may fill.

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::positive;

/// Where MPI launchers say how many ranks share the node.
const LOCAL_RANKS: [&str; 4] =
    ["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE"];

/// What the affinity mask and the cgroup's quota leave.
pub fn available() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}

/// This process's even share of the node, if it is one of several MPI ranks. It is 0 with more ranks than cores.
pub fn share_of_rank() -> Option<u32> {
    let ranks = LOCAL_RANKS.into_iter().find_map(positive).filter(|&ranks| ranks > 1)?;
    // The launcher may have bound this rank. Asked for all processors, Linux grants those of the whole job.
    let (own, mut all) = (sched_getaffinity(None).ok()?, CpuSet::new());
    (0..CpuSet::MAX_CPU).for_each(|processor| all.set(processor));
    let _ = sched_setaffinity(None, &all);
    let of_job = available();
    let _ = sched_setaffinity(None, &own);
    Some(of_job / ranks)
}
