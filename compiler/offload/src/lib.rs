//! One model for OpenACC and OpenMP constructs.
