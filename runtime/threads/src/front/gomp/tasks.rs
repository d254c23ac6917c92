//! Tasks and task loops.

use std::ffi::{c_int, c_void};

use ferry_abi::threads::{Dependence, TaskFlags};

use super::reductions::Descriptor;
use crate::front::array;
use crate::pool::current;
use crate::share::Values;
use crate::task::{Access, TaskRef};
use crate::team::{Body, Job, Member};

const FINAL: u32 = 1 << 1;
const DEPEND: u32 = 1 << 3;
const PRIORITY: u32 = 1 << 4;
const RISES: u32 = 1 << 8;
const GRAINSIZE: u32 = 1 << 9;
const IF: u32 = 1 << 10;
const NO_GROUP: u32 = 1 << 11;
const REDUCTION: u32 = 1 << 12;
const DETACH: u32 = 1 << 13;
const STRICT: u32 = 1 << 14;
/// With neither `grainsize` nor `num_tasks`, enough tasks to even out the load.
const TASKS_PER_THREAD: u64 = 4;

type Copier = Option<unsafe extern "C" fn(to: *mut u8, from: *mut u8)>;

/// What tasks are made from.
struct Template {
    body: Body,
    data: *mut u8,
    copier: Copier,
    size: usize,
    align: usize,
    flags: u32,
}

impl Template {
    unsafe fn copy_to(&self, data: *mut u8) {
        // SAFETY: `data` is a new task's, of the template's size.
        unsafe {
            match self.copier {
                Some(copier) => {
                    // The body destroys what the copier has constructed.
                    TaskRef::of_data(data).keep_when_cancelled();
                    copier(data, self.data);
                }
                None if self.size > 0 => data.copy_from_nonoverlapping(self.data, self.size),
                None => {}
            }
        }
    }

    unsafe fn start(&self, member: &'static Member, data: *mut u8, is_deferred: bool, priority: c_int) {
        let mut flags = if is_deferred { TaskFlags::empty() } else { TaskFlags::UNDEFERRED };
        flags.set(TaskFlags::FINAL, self.flags & FINAL != 0);
        // SAFETY: `data` is a new task's, and filled in.
        unsafe { member.start_task(TaskRef::of_data(data), Some(Job::new(self.body, data.cast())), flags, priority) }
    }

    /// A task's data starts with its two bounds, and the template's goes on with the reductions.
    unsafe fn run_loop(&self, values: Values, wanted: u64, priority: c_int) {
        let (member, has) = (current(), |flag| self.flags & flag != 0);
        // SAFETY: see above.
        let reductions =
            (has(REDUCTION) && !has(NO_GROUP)).then(|| unsafe { self.data.cast::<Descriptor>().add(2).read() });
        if values.count == 0 {
            return reductions.map_or((), |reductions| reductions.set_blocks(0, 0));
        }
        let tasks = match wanted {
            0 => TASKS_PER_THREAD * u64::from(member.shape().size),
            grain if has(GRAINSIZE) && has(STRICT) => values.count.div_ceil(grain),
            grain if has(GRAINSIZE) => values.count / grain,
            tasks => tasks,
        };
        let tasks = tasks.clamp(1, values.count);
        let (least, longer) =
            if has(GRAINSIZE) && has(STRICT) { (wanted, 0) } else { (values.count / tasks, values.count % tasks) };
        if !has(NO_GROUP) {
            member.begin_group();
            reductions.inspect(|reductions| reductions.register(member));
        }
        for number in 0..tasks {
            let bounds =
                [number, number + 1].map(|number| values.at(number.saturating_mul(least) + number.min(longer)));
            let data = member.new_task(self.size, self.align);
            // SAFETY: see above.
            unsafe {
                self.copy_to(data);
                data.cast::<[u64; 2]>().write(bounds);
                self.start(member, data, has(IF), priority);
            }
        }
        if !has(NO_GROUP) {
            member.end_group();
        }
    }
}

/// The list is `count, outs, addresses…`, or `0, count, outs, mutexes, ins, addresses…, depend objects…`.
unsafe fn add_accesses(member: &Member, list: *const usize) {
    // SAFETY: see above.
    unsafe {
        let (items, [outs, mutexes, ins]) = match [*list, *list.add(1)] {
            [0, 0] => return,
            [0, count] => (array(list.add(5), count), list.add(2).cast::<[usize; 3]>().read()),
            [count, outs] => (array(list.add(2), count), [outs, 0, count - outs]),
        };
        for (index, &item) in items.iter().enumerate() {
            let [address, kind] = match index {
                _ if index < outs => [item, Dependence::InOut as usize],
                _ if index < outs + mutexes => [item, Dependence::MutexInOutSet as usize],
                _ if index < outs + mutexes + ins => [item, Dependence::In as usize],
                _ => *(item as *const [usize; 2]),
            };
            member.add_access(Access { address, kind: kind as u32 });
        }
    }
}

export! {
    /// Older compilers pass fewer arguments, so those after `flags` count only with their flag.
    fn GOMP_task(
        body: Body, data: *mut u8, copier: Copier, size: usize, align: usize, is_deferred: bool, flags: u32,
        dependences: *const usize, priority: c_int, event: *mut TaskRef
    ) {
        let (member, template) = (current(), Template { body, data, copier, size, align, flags });
        let own_data = member.new_task(size, align);
        if flags & DETACH != 0 {
            let task = TaskRef::of_data(own_data);
            task.detach();
            event.write(task);
            // The task's own copy of the event comes first in its data.
            if !data.is_null() {
                data.cast::<TaskRef>().write(task);
            }
        }
        template.copy_to(own_data);
        if flags & DEPEND != 0 {
            add_accesses(member, dependences);
        }
        template.start(member, own_data, is_deferred, if flags & PRIORITY != 0 { priority } else { 0 })
    }

    fn GOMP_taskloop(
        body: Body, data: *mut c_void, copier: Copier, size: usize, align: usize, flags: u32, tasks: u64,
        priority: c_int, first: i64, bound: i64, step: i64
    ) {
        let template = Template { body, data: data.cast(), copier, size, align, flags };
        template.run_loop(Values::signed(first, bound, step), tasks, priority)
    }

    fn GOMP_taskloop_ull(
        body: Body, data: *mut c_void, copier: Copier, size: usize, align: usize, flags: u32, tasks: u64,
        priority: c_int, first: u64, bound: u64, step: u64
    ) {
        let template = Template { body, data: data.cast(), copier, size, align, flags };
        template.run_loop(Values::unsigned(flags & RISES != 0, first, bound, step), tasks, priority)
    }

    fn GOMP_taskwait() {
        current().taskwait()
    }

    fn GOMP_taskwait_depend(dependences: *const usize) {
        add_accesses(current(), dependences);
        current().start_empty_task(TaskFlags::UNDEFERRED)
    }

    fn GOMP_taskwait_depend_nowait(dependences: *const usize) {
        add_accesses(current(), dependences);
        current().start_empty_task(TaskFlags::empty())
    }

    fn GOMP_taskyield() {
        current().taskyield()
    }

    fn GOMP_taskgroup_start() {
        current().begin_group()
    }

    fn GOMP_taskgroup_end() {
        current().end_group()
    }
}
