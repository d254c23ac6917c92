//! Which header declares a well-known name, to tell the user who has left it out.

use ferry_source::Diagnostic;

const HEADERS: &[(&str, &str)] = &[
    ("assert.h", "assert"),
    ("complex.h", "complex creal cimag cabs conj"),
    ("ctype.h", "isalnum isalpha isdigit islower isspace isupper tolower toupper"),
    ("errno.h", "errno"),
    ("float.h", "DBL_EPSILON DBL_MAX DBL_MIN FLT_EPSILON FLT_MAX FLT_MIN"),
    ("limits.h", "CHAR_BIT INT_MAX INT_MIN LONG_MAX LONG_MIN UINT_MAX ULONG_MAX"),
    ("math.h", "INFINITY NAN M_PI ceil cos exp fabs fabsf floor fmax fmin log pow sin sqrt sqrtf tan"),
    ("omp.h", "omp_get_max_threads omp_get_num_devices omp_get_num_threads omp_get_thread_num omp_get_wtime"),
    ("openacc.h", "acc_device_host acc_device_nvidia acc_get_num_devices acc_init acc_malloc acc_on_device"),
    ("stdarg.h", "va_arg va_copy va_end va_list va_start"),
    ("stdbool.h", "bool false true"),
    ("stddef.h", "NULL offsetof ptrdiff_t size_t wchar_t"),
    ("stdint.h", "SIZE_MAX int8_t int16_t int32_t int64_t intptr_t uint8_t uint16_t uint32_t uint64_t uintptr_t"),
    ("stdio.h", "EOF FILE fclose fopen fprintf printf puts scanf snprintf sprintf stderr stdin stdout"),
    ("stdlib.h", "EXIT_FAILURE EXIT_SUCCESS abort abs atof atoi calloc exit free malloc qsort rand realloc"),
    ("string.h", "memcmp memcpy memmove memset strcat strchr strcmp strcpy strlen strncmp strncpy"),
    ("time.h", "CLOCKS_PER_SEC clock clock_t time_t"),
];

/// Adds to a message about an undeclared name the header to include, or else the name that was probably meant.
pub(crate) fn advise<'a>(
    mut diagnostic: Diagnostic,
    name: &str,
    nearest: impl FnOnce() -> Option<&'a str>,
) -> Diagnostic {
    let Some(header) = declaring(name) else { return diagnostic.suggest(nearest()) };
    diagnostic.message += &format!("; is '#include <{header}>' missing?");
    diagnostic
}

fn declaring(name: &str) -> Option<&'static str> {
    HEADERS.iter().find(|(_, names)| names.split(' ').any(|known| known == name)).map(|row| row.0)
}
