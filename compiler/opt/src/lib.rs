//! Optimisation passes and dependence analysis.
