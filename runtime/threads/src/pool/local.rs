//! The one thread-local word: the member that the thread now is.

pub use word::{get, set};

/// In a shared library, `thread_local!` costs a call to `__tls_get_addr`, and stable Rust cannot ask for the
/// initial-exec model. That call would be a third of the cost of a task.
#[cfg(target_arch = "x86_64")]
mod word {
    use std::arch::{asm, global_asm};

    use crate::team::Member;

    global_asm!(
        ".pushsection .tbss.ferry_member,\"awT\",@nobits",
        ".globl ferry_current_member",
        ".hidden ferry_current_member",
        ".type ferry_current_member,@tls_object",
        ".p2align 3",
        "ferry_current_member: .zero 8",
        ".popsection",
    );

    #[inline(always)]
    pub fn get() -> Option<&'static Member> {
        let member: usize;
        // SAFETY: the word is this thread's, and holds zero or what `set` put there.
        unsafe {
            asm!(
                "mov {0}, qword ptr [rip + ferry_current_member@GOTTPOFF]",
                "mov {0}, qword ptr fs:[{0}]",
                out(reg) member,
                options(nostack, preserves_flags, readonly, pure),
            );
            (member as *const Member).as_ref()
        }
    }

    #[inline(always)]
    pub fn set(member: Option<&'static Member>) {
        // SAFETY: the word is this thread's.
        unsafe {
            asm!(
                "mov {0}, qword ptr [rip + ferry_current_member@GOTTPOFF]",
                "mov qword ptr fs:[{0}], {1}",
                out(reg) _,
                in(reg) member.map_or(0, |member| std::ptr::from_ref(member) as usize),
                options(nostack, preserves_flags),
            );
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod word {
    use crate::team::Member;

    thread_local!(static MEMBER: std::cell::Cell<Option<&'static Member>> = const { std::cell::Cell::new(None) });

    pub fn get() -> Option<&'static Member> {
        MEMBER.get()
    }

    pub fn set(member: Option<&'static Member>) {
        MEMBER.set(member);
    }
}
