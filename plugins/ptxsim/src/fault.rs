//! What ends a kernel early.

use cudarc::driver::sys::CUresult;

pub struct Fault {
    /// What the driver returns from then on.
    pub code: CUresult,
    pub message: String,
    pub lane: usize,
    /// Where the mistake was made, if that is not the running instruction.
    pub place: Option<String>,
}

pub type Outcome<T = ()> = Result<T, Box<Fault>>;

impl Fault {
    #[cold]
    pub fn new(code: CUresult, lane: usize, message: String) -> Box<Fault> {
        Box::new(Fault { code, message, lane, place: None })
    }

    /// A fault that has no error code of its own.
    pub fn failure(lane: usize, message: String) -> Box<Fault> {
        Fault::new(CUresult::CUDA_ERROR_LAUNCH_FAILED, lane, message)
    }
}
