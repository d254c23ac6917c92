//! Errors, which travel as values to the entry point that reports them.

use std::fmt;
use std::io::Write;

use crate::origin::Site;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub enum Error {
    Device(ferry_device::Error),
    Message(String),
}

/// An [`Error`] with a formatted message.
macro_rules! error {
    ($($argument:tt)*) => { $crate::error::Error::Message(format!($($argument)*)) };
}
pub(crate) use error;

impl From<ferry_device::Error> for Error {
    fn from(error: ferry_device::Error) -> Error {
        Error::Device(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Device(error) => error.fmt(f),
            Error::Message(message) => f.write_str(message),
        }
    }
}

/// Runs the work of an entry point. An error ends the program.
#[inline]
pub fn at<T>(site: Site, work: impl FnOnce() -> Result<T>) -> T {
    work().unwrap_or_else(|error| fatal(site, &error))
}

#[cold]
pub fn fatal(site: Site, error: &Error) -> ! {
    ferry_threads::stop(1, &format!("ferry: {site}: error: {error}\n"))
}

pub fn warn(message: &str) {
    let _ = writeln!(std::io::stderr(), "ferry: warning: {message}");
}
