//! The routines for interoperability (18.12), tools (18.14) and the environment (18.15). Ferry offers no foreign
//! runtime, so every interop object is `omp_interop_none`, and it has no tool interface.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null;

use ferry_abi::export_api;

const NO_TOOL: c_int = -2;
const EMPTY: c_int = -1;
const OUT_OF_RANGE: c_int = -2;
/// From `omp_ipr_fr_id`, which is -1, downwards.
const PROPERTIES: [&CStr; 9] = [
    c"fr_id",
    c"fr_name",
    c"vendor",
    c"vendor_name",
    c"device_num",
    c"platform",
    c"device",
    c"device_context",
    c"targetsync",
];
/// From `omp_irc_no_value`, which is 1, downwards.
const RESULTS: [&CStr; 8] = [
    c"the property has no value",
    c"success",
    c"the object is omp_interop_none",
    c"there is no such property",
    c"the property is an integer",
    c"the property is a pointer",
    c"the property is a string",
    c"the property cannot be read",
];

fn counting_down(texts: &[&CStr], first: c_int, number: c_int) -> *const c_char {
    texts.get(first.wrapping_sub(number) as usize).map_or(null(), |text| text.as_ptr())
}

fn no_value<T: Default>(property: c_int, result: Option<&mut c_int>) -> T {
    if let Some(result) = result {
        *result = if counting_down(&PROPERTIES, -1, property).is_null() { OUT_OF_RANGE } else { EMPTY };
    }
    T::default()
}

export_api! {
    fn omp_get_num_interop_properties(_object: usize) -> c_int {
        0
    }

    fn omp_get_interop_int(_object: usize, property: c_int, result: Option<&mut c_int>) -> isize {
        no_value(property, result)
    }

    fn omp_get_interop_ptr(_object: usize, property: c_int, result: Option<&mut c_int>) -> *mut c_void {
        no_value(property, result)
    }

    fn omp_get_interop_str(_object: usize, property: c_int, result: Option<&mut c_int>) -> *const c_char {
        no_value(property, result)
    }

    fn omp_get_interop_name(_object: usize, property: c_int) -> *const c_char {
        counting_down(&PROPERTIES, -1, property)
    }

    fn omp_get_interop_type_desc(_object: usize, _property: c_int) -> *const c_char {
        null()
    }

    fn omp_get_interop_rc_desc(_object: usize, result: c_int) -> *const c_char {
        counting_down(&RESULTS, 1, result)
    }

    fn omp_control_tool(_command: c_int, _modifier: c_int, _argument: *mut c_void) -> c_int {
        NO_TOOL
    }

    fn omp_display_env(_is_verbose: c_int) {
        crate::settings::display();
    }
}
