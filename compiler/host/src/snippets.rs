//! Machine code for what Cranelift cannot say. Cranelift sees a call, and [`crate::rewrite`] puts the code in its place.
//!
//! Snippets follow the C calling convention, with a `long double` as a pair of integers, and keep scratch data in the
//! red zone. Cranelift uses neither that nor the x87 stack, so a value can wait there across a call or a return.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Snippet {
    X87(X87),
    Pause,
    StackPointer,
    /// `(to, bytes)`: moves the stack pointer to `to`, and takes along the bytes just above it.
    MoveFrame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum X87 {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    Equal,
    Greater,
    GreaterOrEqual,
    Unordered,
    FromF32,
    FromF64,
    FromI64,
    ToF32,
    ToF64,
    ToI64,
    /// Leaves its argument on the x87 stack.
    Push,
    /// Takes its result from the x87 stack.
    Pop,
}

impl Snippet {
    pub fn steps(self) -> &'static [&'static [u8]] {
        match self {
            Snippet::X87(operation) => operation.steps(),
            Snippet::Pause => &[PAUSE],
            Snippet::StackPointer => &[MOV_RAX_RSP],
            Snippet::MoveFrame => MOVE_FRAME,
        }
    }
}

impl X87 {
    fn steps(self) -> &'static [&'static [u8]] {
        match self {
            X87::Add => &[PUSH_FIRST, PUSH_SECOND, FADDP, POP],
            X87::Sub => &[PUSH_FIRST, PUSH_SECOND, FSUBP, POP],
            X87::Mul => &[PUSH_FIRST, PUSH_SECOND, FMULP, POP],
            X87::Div => &[PUSH_FIRST, PUSH_SECOND, FDIVP, POP],
            X87::Sqrt => &[PUSH_FIRST, FSQRT, POP],
            X87::Equal => &[PUSH_SECOND, PUSH_FIRST, COMPARE, SET_EQUAL],
            X87::Greater => &[PUSH_SECOND, PUSH_FIRST, COMPARE, SETA_AL],
            X87::GreaterOrEqual => &[PUSH_SECOND, PUSH_FIRST, COMPARE, SETAE_AL],
            X87::Unordered => &[PUSH_SECOND, PUSH_FIRST, COMPARE, SETP_AL],
            X87::FromF32 => &[PUSH_F32, POP],
            X87::FromF64 => &[PUSH_F64, POP],
            X87::FromI64 => &[PUSH_I64, POP],
            X87::ToF32 => &[PUSH_FIRST, POP_F32],
            X87::ToF64 => &[PUSH_FIRST, POP_F64],
            X87::ToI64 => &[PUSH_FIRST, POP_TRUNCATED],
            X87::Push => &[PUSH_FIRST],
            X87::Pop => &[POP],
        }
    }
}

const PAUSE: &[u8] = &[0xf3, 0x90];
const MOV_RAX_RSP: &[u8] = &[0x48, 0x89, 0xe0];
const FADDP: &[u8] = &[0xde, 0xc1];
const FSUBP: &[u8] = &[0xde, 0xe9];
const FMULP: &[u8] = &[0xde, 0xc9];
const FDIVP: &[u8] = &[0xde, 0xf9];
const FSQRT: &[u8] = &[0xd9, 0xfa];
const SETA_AL: &[u8] = &[0x0f, 0x97, 0xc0];
const SETAE_AL: &[u8] = &[0x0f, 0x93, 0xc0];
const SETP_AL: &[u8] = &[0x0f, 0x9a, 0xc0];
/// `fucomip st, st1; fstp st0`
const COMPARE: &[u8] = &[0xdf, 0xe9, 0xdd, 0xd8];
/// `sete al; setnp cl; and al, cl`
const SET_EQUAL: &[u8] = &[0x0f, 0x94, 0xc0, 0x0f, 0x9b, 0xc1, 0x20, 0xc8];
/// `mov [rsp-16], rdi; mov [rsp-8], rsi; fld tbyte [rsp-16]`
const PUSH_FIRST: &[u8] = &[0x48, 0x89, 0x7c, 0x24, 0xf0, 0x48, 0x89, 0x74, 0x24, 0xf8, 0xdb, 0x6c, 0x24, 0xf0];
/// `mov [rsp-32], rdx; mov [rsp-24], rcx; fld tbyte [rsp-32]`
const PUSH_SECOND: &[u8] = &[0x48, 0x89, 0x54, 0x24, 0xe0, 0x48, 0x89, 0x4c, 0x24, 0xe8, 0xdb, 0x6c, 0x24, 0xe0];
/// `movss [rsp-16], xmm0; fld dword [rsp-16]`
const PUSH_F32: &[u8] = &[0xf3, 0x0f, 0x11, 0x44, 0x24, 0xf0, 0xd9, 0x44, 0x24, 0xf0];
/// `movsd [rsp-16], xmm0; fld qword [rsp-16]`
const PUSH_F64: &[u8] = &[0xf2, 0x0f, 0x11, 0x44, 0x24, 0xf0, 0xdd, 0x44, 0x24, 0xf0];
/// `mov [rsp-16], rdi; fild qword [rsp-16]`
const PUSH_I64: &[u8] = &[0x48, 0x89, 0x7c, 0x24, 0xf0, 0xdf, 0x6c, 0x24, 0xf0];
/// `fstp tbyte [rsp-16]; mov rax, [rsp-16]; movzx edx, word [rsp-8]`
const POP: &[u8] = &[0xdb, 0x7c, 0x24, 0xf0, 0x48, 0x8b, 0x44, 0x24, 0xf0, 0x0f, 0xb7, 0x54, 0x24, 0xf8];
/// `fstp dword [rsp-16]; movss xmm0, [rsp-16]`
const POP_F32: &[u8] = &[0xd9, 0x5c, 0x24, 0xf0, 0xf3, 0x0f, 0x10, 0x44, 0x24, 0xf0];
/// `fstp qword [rsp-16]; movsd xmm0, [rsp-16]`
const POP_F64: &[u8] = &[0xdd, 0x5c, 0x24, 0xf0, 0xf2, 0x0f, 0x10, 0x44, 0x24, 0xf0];

const POP_TRUNCATED: &[u8] = &[
    0xd9, 0x7c, 0x24, 0xe8, // fnstcw [rsp-24]
    0x0f, 0xb7, 0x44, 0x24, 0xe8, // movzx eax, word [rsp-24]
    0x80, 0xcc, 0x0c, // or ah, ROUND_TOWARDS_ZERO
    0x66, 0x89, 0x44, 0x24, 0xea, // mov [rsp-22], ax
    0xd9, 0x6c, 0x24, 0xea, // fldcw [rsp-22]
    0xdf, 0x7c, 0x24, 0xf0, // fistp qword [rsp-16]
    0xd9, 0x6c, 0x24, 0xe8, // fldcw [rsp-24]
    0x48, 0x8b, 0x44, 0x24, 0xf0, // mov rax, [rsp-16]
];

/// Going down it touches every page, so that it cannot jump a guard page. Either way the stack pointer stays below
/// what is being copied, so a signal handler overwrites nothing.
#[rustfmt::skip]
const MOVE_FRAME: &[&[u8]] = &[
    &[0x48, 0x89, 0xe0],                         //        mov rax, rsp
    &[0x48, 0x39, 0xe7],                         //        cmp rdi, rsp
    &[0x77, 0x2f],                               //        ja up
    b"\x48\x8d\x8c\x24\0\xf0\xff\xff",           // probe: lea rcx, [rsp-4096]
    &[0x48, 0x39, 0xf9],                         //        cmp rcx, rdi
    &[0x76, 0x0a],                               //        jbe moved
    &[0x48, 0x89, 0xcc],                         //        mov rsp, rcx
    &[0x48, 0x83, 0x0c, 0x24, 0x00],             //        or qword [rsp], 0
    &[0xeb, 0xe9],                               //        jmp probe
    &[0x48, 0x89, 0xfc],                         // moved: mov rsp, rdi
    &[0x31, 0xc9],                               //        xor ecx, ecx
    &[0x48, 0x39, 0xf1],                         // down:  cmp rcx, rsi
    &[0x73, 0x1e],                               //        jae done
    &[0x0f, 0x10, 0x04, 0x08],                   //        movups xmm0, [rax+rcx]
    &[0x0f, 0x11, 0x04, 0x0f],                   //        movups [rdi+rcx], xmm0
    &[0x48, 0x83, 0xc1, 0x10],                   //        add rcx, 16
    &[0xeb, 0xed],                               //        jmp down
    &[0x48, 0x83, 0xee, 0x10],                   // up:    sub rsi, 16
    &[0x72, 0x0a],                               //        jb done
    &[0x0f, 0x10, 0x04, 0x30],                   //        movups xmm0, [rax+rsi]
    &[0x0f, 0x11, 0x04, 0x37],                   //        movups [rdi+rsi], xmm0
    &[0xeb, 0xf0],                               //        jmp up
    &[0x48, 0x89, 0xfc],                         // done:  mov rsp, rdi
];
