//! libgomp's entry points, for objects that gcc, g++ and gfortran have compiled. They share Ferry's threads and locks.
//!
//! Every one is defined: a missing name would bind to libgomp, whose threads know nothing of ours.
#![allow(non_snake_case, clippy::too_many_arguments)]

/// Defines C functions, each under one or more names.
macro_rules! export {
    ($($(#[$attribute:meta])* fn $($name:ident)|+ ($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {$(
        export!(@each [$($name)+] ($($parameters)*) [$($result)?] $body);
    )*};
    (@each [$($name:ident)+] $parameters:tt $result:tt $body:block) => {$(
        export!(@one $name $parameters $result $body);
    )+};
    (@one $name:ident ($($parameters:tt)*) [$($result:ty)?] $body:block) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameters)*) $(-> $result)? {
            #[allow(unused_unsafe)]
            // SAFETY: GCC's code keeps to libgomp's contracts.
            unsafe { $body }
        }
    };
}

mod fortran;
mod loops;
mod reductions;
mod tasks;
mod teams;
mod unsupported;
