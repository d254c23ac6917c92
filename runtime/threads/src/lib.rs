//! OpenMP teams, worksharing and tasks on the host.
