//! Which async queues have used each entry.
//!
//! OpenACC lets a synchronous directive overtake queued work, but programs often leave out the `wait` before one. So a
//! synchronous kernel, copy or final unmap first waits for the queues that have used the same entry. Other queues, and
//! directives that only count, are not held up.

use super::Map;
use crate::splay::Id;
use crate::work::Users;

#[derive(Default)]
pub struct Usage {
    /// Nothing is recorded until the program has used a queue.
    pub is_tracked: bool,
    /// The entries that the current operation uses, and their earlier users.
    entries: Vec<Id>,
    earlier: Users,
}

impl Map {
    #[inline]
    pub(super) fn note_use(&mut self, id: Id) {
        if self.usage.is_tracked {
            self.usage.entries.push(id);
            self.usage.earlier.add(self.entries[id].users);
        }
    }

    /// For a synchronous operation: the queues that it must follow, given what it has planned since the last call.
    pub fn take_earlier_users(&mut self) -> Users {
        self.usage.entries.clear();
        std::mem::take(&mut self.usage.earlier)
    }

    /// For an asynchronous one, at its end. Users from before the tick `oldest` are done, and forgotten.
    pub fn record_user(&mut self, user: Users, oldest: u64) {
        self.usage.earlier = Users::default();
        for id in self.usage.entries.drain(..) {
            if let Some(entry) = self.entries.get_mut(id) {
                entry.users = if entry.users.tick < oldest { Users::default() } else { entry.users };
                entry.users.add(user);
            }
        }
    }
}
