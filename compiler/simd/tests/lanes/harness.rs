//! Wraps a loop body in a lane function, and runs its machine code in this process.

use std::ptr::null_mut;

use ferry_ir::{CodeReferenceKind, Definition, MachineCode, Module};
use ferry_simd::{Options, SimdLevel};
use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect, munmap};

const PAGE: usize = 4096;

/// Bytes that end where an unmapped page begins.
pub struct Fenced {
    mapping: *mut u8,
    mapped: usize,
    len: usize,
}

impl Fenced {
    pub fn new(bytes: &[u8]) -> Fenced {
        let mapped = bytes.len().next_multiple_of(PAGE) + PAGE;
        // SAFETY: the mapping is new, and the copy ends where its last page begins.
        unsafe {
            let all = ProtFlags::READ | ProtFlags::WRITE | ProtFlags::EXEC;
            let mapping = mmap_anonymous(null_mut(), mapped, all, MapFlags::PRIVATE).unwrap().cast::<u8>();
            mprotect(mapping.add(mapped - PAGE).cast(), PAGE, MprotectFlags::empty()).unwrap();
            let fenced = Fenced { mapping, mapped, len: bytes.len() };
            fenced.start().copy_from(bytes.as_ptr(), bytes.len());
            fenced
        }
    }

    /// The low `size` bytes of each word.
    pub fn of_words(words: &[u64], size: usize) -> Fenced {
        Fenced::new(&words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(size)).collect::<Vec<_>>())
    }

    pub fn start(&self) -> *mut u8 {
        self.mapping.wrapping_add(self.mapped - PAGE - self.len)
    }

    pub fn words(&self, size: usize) -> Vec<u64> {
        // SAFETY: `new` filled these bytes.
        let bytes = unsafe { std::slice::from_raw_parts(self.start(), self.len) };
        bytes.chunks(size).map(|word| word.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte))).collect()
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // SAFETY: this owns the mapping.
        unsafe { munmap(self.mapping.cast(), self.mapped).unwrap() }
    }
}

/// The body sees its iteration as `%i: i32` and `%at: i64`, the count as `%n: i64`, and the pointers `%out`, `%a` and
/// `%b`. It ends by jumping to `next`. `@triple` is a function of an `i64`.
pub fn lane_function(slots: &str, body: &str) -> String {
    format!(
        "function @triple (i64) -> (i64)
        function @f internal (i64, ptr, ptr, ptr) lanes (within 4294967295) {{
            {slots}
        entry(%n: i64, %out: ptr, %a: ptr, %b: ptr):
            %lane: i32 = lane_index
            %lanes: i32 = lane_count
            %wide_lane: i64 = zext %lane
            %wide_lanes: i64 = zext %lanes
            jump head(%n, 0:i32)
        head(%left: i64, %base: i32):
            %active: bool = slt %wide_lane, %left
            branch %active, body, next
        body:
            %i: i32 = add no_signed_wrap %base, %lane
            %at: i64 = sext %i
            {body}
        next:
            %rest: i64 = sub no_signed_wrap %left, %wide_lanes
            %following: i32 = add %base, %lanes
            %more: bool = sgt %rest, 0:i64
            branch %more, head(%rest, %following), done
        done:
            return
        }}"
    )
}

/// Text that defines `%NAME`, the address of element `index` of `array`.
pub fn element(name: &str, array: &str, index: &str, size: usize) -> String {
    format!("%{name}_offset: i64 = mul {index}, {size}:i64\n %{name}: ptr = ptr_add {array}, %{name}_offset\n")
}

pub struct Kernel {
    pub name: String,
    code: Fenced,
}

extern "C" fn triple(value: i64) -> i64 {
    value.wrapping_mul(3)
}

impl Kernel {
    fn load(name: String, code: &MachineCode) -> Kernel {
        // Calls go to `movabs r11, triple; jmp r11`.
        let thunk = code.bytes.len();
        let mut bytes =
            [&code.bytes[..], &[0x49, 0xbb], &(triple as *const () as u64).to_le_bytes(), &[0x41, 0xff, 0xe3]].concat();
        for reference in &code.references {
            assert_eq!(reference.kind, CodeReferenceKind::Call);
            let field = reference.offset as usize;
            bytes[field..field + 4].copy_from_slice(&((thunk - field - 4) as u32).to_le_bytes());
        }
        bytes.resize(bytes.len().next_multiple_of(64), 0);
        Kernel { name, code: Fenced::new(&bytes) }
    }

    pub fn run(&self, count: usize, [out, a, b]: [&Fenced; 3]) {
        // SAFETY: the code has this signature, and the CPU has its level.
        unsafe {
            let function: extern "C" fn(usize, *mut u8, *mut u8, *mut u8) = std::mem::transmute(self.code.start());
            function(count, out.start(), a.start(), b.start());
        }
    }
}

pub fn parse(text: &str) -> Module {
    let module = ferry_ir::text::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    ferry_ir::verify(&module).unwrap_or_else(|error| panic!("{error}\n{text}"));
    module
}

/// The versions that this CPU can run, at each level with the fewest lanes and with several registers a value.
pub fn kernels(text: &str) -> Vec<Kernel> {
    let module = parse(text);
    let has_avx512 = is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vl");
    let levels =
        [(SimdLevel::Avx2, is_x86_feature_detected!("avx2"), [4, 16]), (SimdLevel::Avx512, has_avx512, [8, 32])];
    let targets =
        levels.into_iter().filter(|level| level.1).flat_map(|(level, _, all)| all.map(|lanes| (level, lanes)));
    let compile = |(level, lanes)| {
        let mut module = module.clone();
        let options = Options { lowest: level, highest: level, lanes: Some(lanes), ..Options::default() };
        let remarks = ferry_simd::run(&mut module, &options);
        assert!(remarks[0].text.starts_with(&format!("loop runs on {lanes} ")), "{}\n{text}", remarks[0].text);
        ferry_ir::verify(&module).unwrap();
        let Some(Definition::Machine(code)) = module.functions.last().map(|(_, function)| &function.definition) else {
            panic!("no version was added");
        };
        Kernel::load(format!("{lanes} lanes of {level:?}"), code)
    };
    targets.map(compile).collect()
}

/// The same well-mixed words on every run.
pub fn noise(seed: u64, count: usize) -> Vec<u64> {
    let mix =
        |index: u64| (0..3).fold(index + (seed << 32) + 1, |x, _| (x ^ x >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    (0..count as u64).map(mix).collect()
}
