//! libferry: images, maps, queues and the OpenACC and OpenMP APIs.
//!
//! A call comes in through [`front`], which picks a device from [`devices`]. On the host there is little to do. On a
//! GPU it becomes an operation on that device's [`context`]: the [`map`] plans what must move, and [`work`] carries
//! the plan out on a stream. Errors travel back as values, and the front reports them with the source line.
//!
//! Addresses on both sides are `u64`. Host addresses come from the program, which vouches for them as it does for the
//! arguments of any C function; [`host_memory`] is the one place that reads and writes through them.

mod context;
mod devices;
mod error;
mod front;
mod host_calls;
mod host_memory;
mod map;
mod objects;
mod origin;
mod process;
mod registry;
mod request;
mod settings;
mod splay;
mod trace;
mod work;
