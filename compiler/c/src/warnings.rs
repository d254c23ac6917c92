//! The front end's warning groups. They bear GCC's names, and are on when GCC's are.

use ferry_source::{Warning, WarningLevel};

macro_rules! groups {
    ($($level:ident { $($constant:ident $name:literal)* })*) => {
        $($(pub(crate) const $constant: Warning = Warning::new($name, WarningLevel::$level);)*)*
    };
}

groups! {
    Default {
        ATTRIBUTES "attributes"
        COMPARE_DISTINCT_POINTER_TYPES "compare-distinct-pointer-types"
        DEPRECATED "deprecated-declarations"
        DISCARDED_QUALIFIERS "discarded-qualifiers"
        DIV_BY_ZERO "div-by-zero"
        EXCESS_INITIALIZERS "excess-initializers"
        IMPLICIT_FUNCTION "implicit-function-declaration"
        IMPLICIT_INT "implicit-int"
        INCOMPATIBLE_POINTERS "incompatible-pointer-types"
        INT_CONVERSION "int-conversion"
        INT_TO_POINTER_CAST "int-to-pointer-cast"
        MISSING_DECLARATIONS "empty-declaration"
        MULTICHAR "multichar"
        OVERFLOW "overflow"
        POINTER_TO_INT_CAST "pointer-to-int-cast"
        PRAGMAS "pragmas"
        RETURN_LOCAL_ADDR "return-local-addr"
        RETURN_MISMATCH "return-mismatch"
        SHIFT_COUNT "shift-count-overflow"
        SIZEOF_ARRAY_ARGUMENT "sizeof-array-argument"
        UNKNOWN_ESCAPE "unknown-escape-sequence"
        UNUSED_RESULT "unused-result"
    }
    All {
        ADDRESS "address"
        ARRAY_BOUNDS "array-bounds"
        FORMAT "format"
        PARENTHESES "parentheses"
        POINTER_SIGN "pointer-sign"
        RETURN_TYPE "return-type"
        SIZEOF_POINTER_MEMACCESS "sizeof-pointer-memaccess"
        SWITCH "switch"
        UNINITIALIZED "uninitialized"
        UNKNOWN_PRAGMAS "unknown-pragmas"
        UNUSED_BUT_SET "unused-but-set-variable"
        UNUSED_FUNCTION "unused-function"
        UNUSED_LABEL "unused-label"
        UNUSED_VALUE "unused-value"
        UNUSED_VARIABLE "unused-variable"
    }
    Extra {
        EMPTY_BODY "empty-body"
        SIGN_COMPARE "sign-compare"
        UNUSED_PARAMETER "unused-parameter"
    }
    Named {
        FORMAT_SECURITY "format-security"
    }
}
