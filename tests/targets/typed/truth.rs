//! An allocator that records the truth as truth.h describes, under the key that made_as() gives.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs::File;
use std::io::{Read, Write};
use std::mem::ManuallyDrop;
use std::os::unix::io::{FromRawFd, IntoRawFd};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

static TRUTH: AtomicI32 = AtomicI32::new(-1);

thread_local! {
    /// What allocations are taken for.
    static EXPECTED: Cell<&'static str> = const { Cell::new("?") };
}

pub fn record(address: *const u8, key: &str) {
    let mut line = [0; 200];
    let mut rest = &mut line[..];
    writeln!(rest, "{:p} {}", address, key).unwrap();
    let unused = rest.len();
    if TRUTH.load(Relaxed) >= 0 {
        let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(TRUTH.load(Relaxed)) });
        file.write_all(&line[..line.len() - unused]).unwrap();
    }
}

struct Recorder;

unsafe impl GlobalAlloc for Recorder {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = System.alloc(layout);
        record(block, EXPECTED.with(Cell::get));
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        record(block, "-");
        System.dealloc(block, layout)
    }
}

#[global_allocator]
static ALLOCATOR: Recorder = Recorder;

pub fn made_as<T>(key: &'static str, action: impl FnOnce() -> T) -> T {
    let outer = EXPECTED.with(|expected| expected.replace(key));
    let result = action();
    EXPECTED.with(|expected| expected.set(outer));
    result
}

pub fn text(number: u64) -> String {
    made_as("u8[n]", || format!("text number {:01$}", number, number as usize % 40))
}

pub fn open() {
    let truth = File::create(std::env::args().nth(1).unwrap()).unwrap();
    TRUTH.store(truth.into_raw_fd(), Relaxed);
}

/// Says "ready", and returns when standard input ends.
pub fn wait() {
    let (mut input, mut output) = unsafe { (File::from_raw_fd(0), File::from_raw_fd(1)) };
    output.write_all(b"ready\n").unwrap();
    while input.read(&mut [0]).unwrap() > 0 {}
}
