//! What the driver can ask of the host back end.

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// False at `-O0`, where build time counts most.
    pub optimize: bool,
    pub features: Features,
    pub output: Output,
    /// `-ffunction-sections`
    pub function_sections: bool,
    /// `-fdata-sections`
    pub data_sections: bool,
    pub stack_protector: StackProtector,
    /// Set for `-g`. Types and variables come from the module; without them there are still lines.
    pub debug: Option<DebugOptions>,
    /// The compiler's name and version, for `.comment` and DWARF.
    pub producer: String,
    /// The program that runs if the module holds assembly; `as` on the path by default.
    pub assembler: Option<std::path::PathBuf>,
}

/// What the object will be linked into. The code is position-independent either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Output {
    /// The default and `-fPIE`: what is defined here cannot be interposed, and thread-local variables are cheap.
    #[default]
    Executable,
    /// `-fPIC`, `-fpic` or `-shared`.
    SharedObject,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StackProtector {
    #[default]
    Off,
    /// `-fstack-protector` and `-fstack-protector-strong`: functions with a variable in memory, or with `alloca`.
    Strong,
    All,
}

#[derive(Clone, Debug, Default)]
pub struct DebugOptions {
    /// The folder that relative paths start from, after any `-ffile-prefix-map`.
    pub directory: String,
}

bitflags::bitflags! {
    /// The instructions that code may use beyond baseline x86-64. Names are GCC's: `SSE4_1` is `-msse4.1`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u32 {
        const SSE3 = 1;
        const SSSE3 = 1 << 1;
        const SSE4_1 = 1 << 2;
        const SSE4_2 = 1 << 3;
        const POPCNT = 1 << 4;
        const CX16 = 1 << 5;
        const AVX = 1 << 6;
        const AVX2 = 1 << 7;
        const FMA = 1 << 8;
        const BMI = 1 << 9;
        const BMI2 = 1 << 10;
        const LZCNT = 1 << 11;
        /// F, VL, DQ and BW together.
        const AVX512 = 1 << 12;
    }
}

impl Features {
    pub const X86_64_V2: Features = Features::from_bits_retain((Features::CX16.bits() << 1) - 1);
    pub const X86_64_V3: Features = Features::from_bits_retain((Features::LZCNT.bits() << 1) - 1);
    pub const X86_64_V4: Features = Features::all();
}
