//! The same in Rust: ledger vec|btree|hash|none
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ffi::{c_char, c_void};
use std::sync::Mutex;

struct Entry {
    _id: u64,
    _note: String,
}

#[no_mangle]
static JOURNAL: Mutex<Vec<Box<Entry>>> = Mutex::new(Vec::new());
#[no_mangle]
static BY_ID: Mutex<BTreeMap<u64, Entry>> = Mutex::new(BTreeMap::new());
#[no_mangle]
static BY_NAME: Mutex<Option<HashMap<String, Entry>>> = Mutex::new(None);
#[no_mangle]
static RECENT: Mutex<VecDeque<Box<Entry>>> = Mutex::new(VecDeque::new());

extern "C" {
    fn dlsym(handle: *const c_void, name: *const c_char) -> Option<extern "C" fn(*const c_char) -> i32>;
}

fn entry(id: u64) -> Entry {
    let mut note = String::with_capacity(120);
    note.push_str("note");
    Entry { _id: id, _note: note }
}

fn dirty_the_heap() {
    let mut blocks: Vec<Vec<usize>> = (0..30000).map(|i| vec![0; 3 + i % 7 * 2]).collect();
    for i in 0..blocks.len() {
        for word in 0..blocks[i].len() {
            blocks[i][word] = blocks[(i * 7919 + word * 104729) % 30000].as_ptr() as usize;
        }
    }
    RECENT.lock().unwrap().extend((0..1000).map(|id| Box::new(entry(id))));
    std::hint::black_box(blocks);
}

fn main() {
    let kind = std::env::args().nth(1).unwrap_or_default();
    let census = unsafe { dlsym(std::ptr::null(), b"heapcensus_census\0".as_ptr().cast()) };
    dirty_the_heap();
    for id in 0..24 * 200 {
        let mut recent = RECENT.lock().unwrap();
        recent.push_back(Box::new(entry(id)));
        recent.pop_front();
        match kind.as_str() {
            "vec" => JOURNAL.lock().unwrap().push(Box::new(entry(id))),
            "btree" => drop(BY_ID.lock().unwrap().insert(id, entry(id))),
            "hash" => drop(BY_NAME.lock().unwrap().get_or_insert_with(HashMap::new).insert(id.to_string(), entry(id))),
            _ => {}
        }
        if let (199, Some(census)) = (id % 200, census) {
            census(std::ptr::null());
        }
    }
}
