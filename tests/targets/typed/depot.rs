//! A heap in the idioms of Rust. It records the truth as truth.h describes.
#![allow(dead_code)]

mod truth;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use truth::{made_as, text};

thread_local! {
    static RECENT: RefCell<Vec<Parcel>> = RefCell::new(Vec::new());
}

struct Parcel {
    label: String,
    weight: u64,
}

fn parcel(number: u64) -> Parcel {
    Parcel { label: text(number), weight: number }
}

enum Cargo {
    Empty,
    Single(Box<Parcel>),
    Weights(Vec<u32>),
    Note { text: String, urgent: bool },
}

fn cargo(number: u64) -> Cargo {
    match number % 4 {
        0 => Cargo::Empty,
        1 => Cargo::Single(made_as("depot::Parcel", || Box::new(parcel(number)))),
        2 => Cargo::Weights(made_as("u32[n]", || vec![7; 1 + number as usize % 30])),
        _ => Cargo::Note { text: text(number), urgent: true },
    }
}

struct Stop {
    name: Box<str>,
    next: Option<Box<Stop>>,
}

trait Vehicle: Send + Sync {
    fn load(&self) -> usize;
}

struct Van {
    plate: String,
}

struct Barge {
    holds: Vec<Parcel>,
    draught: f64,
}

impl Vehicle for Van {
    fn load(&self) -> usize {
        self.plate.len()
    }
}

impl Vehicle for Barge {
    fn load(&self) -> usize {
        self.holds.len() + self.draught as usize
    }
}

#[derive(Default)]
struct Depot {
    by_label: HashMap<String, Cargo>,
    seen: HashSet<u64>,
    by_date: BTreeMap<u64, Parcel>,
    belt: VecDeque<Parcel>,
    route: Option<Box<Stop>>,
    shared: Vec<Rc<RefCell<Parcel>>>,
    fleet: Vec<Box<dyn Vehicle>>,
    leased: Vec<Arc<dyn Vehicle>>,
    names: Vec<Arc<str>>,
    sealed: Box<[Parcel]>,
}

static RETURNS: Mutex<Vec<Arc<Parcel>>> = Mutex::new(Vec::new());

fn add_many(depot: &mut Depot, i: u64) {
    let table = "std::collections::hash::map::HashMap<alloc::string::String, depot::Cargo> buckets";
    made_as(table, || depot.by_label.insert(text(i), cargo(i)));
    made_as("std::collections::hash::set::HashSet<u64> buckets", || depot.seen.insert(i));
    let tree = "alloc::collections::btree::map::BTreeMap<u64, depot::Parcel> node";
    made_as(tree, || depot.by_date.insert(i * 7919 % 5003, parcel(i)));
    made_as("depot::Parcel[n]", || depot.belt.push_back(parcel(i)));
    if i % 3 == 0 {
        depot.belt.pop_front();
        depot.by_label.remove(&text(i / 2));
        depot.by_date.remove(&(i * 31 % 5003));
    }
}

fn add_few(depot: &mut Depot, i: u64) {
    let stop = Stop { name: made_as("u8[n]", || text(i).into()), next: depot.route.take() };
    depot.route = Some(made_as("depot::Stop", || Box::new(stop)));
    let counted = "alloc::rc::RcInner<core::cell::RefCell<depot::Parcel>>";
    let shared = made_as(counted, || Rc::new(RefCell::new(parcel(i))));
    made_as("alloc::rc::Rc<core::cell::RefCell<depot::Parcel>>[n]", || depot.shared.push(shared));

    let van = made_as("depot::Van", || Box::new(Van { plate: text(i) }));
    let holds = made_as("depot::Parcel[n]", || vec![parcel(i), parcel(i + 1)]);
    let barge = made_as("depot::Barge", || Box::new(Barge { holds, draught: 1.5 }));
    made_as("alloc::boxed::Box<dyn depot::Vehicle>[n]", || {
        depot.fleet.push(van);
        depot.fleet.push(barge);
    });
    let leased = made_as("alloc::sync::ArcInner<depot::Van>", || Arc::new(Van { plate: text(i) }));
    made_as("alloc::sync::Arc<dyn depot::Vehicle>[n]", || depot.leased.push(leased));
    let name = made_as("alloc::sync::ArcInner<str>", || Arc::from(text(i)));
    made_as("alloc::sync::Arc<str>[n]", || depot.names.push(name));

    let returned = made_as("alloc::sync::ArcInner<depot::Parcel>", || Arc::new(parcel(i)));
    made_as("alloc::sync::Arc<depot::Parcel>[n]", || RETURNS.lock().unwrap().push(returned));
    RECENT.with(|recent| made_as("depot::Parcel[n]", || recent.borrow_mut().push(parcel(i))));
}

fn main() {
    truth::open();
    let mut depot = Depot::default();
    (0..3000).for_each(|i| add_many(&mut depot, i));
    (0..200).for_each(|i| add_few(&mut depot, i));
    depot.sealed = made_as("depot::Parcel[n]", || (0..100).map(parcel).collect());

    truth::wait();
    let load: usize = depot.fleet.iter().map(|vehicle| vehicle.load()).sum();
    assert!(load > 0);
}
