//! Lost cycles of Rc and Arc, beside types of the same sizes. Twin and Double cannot be told apart.
#![allow(dead_code)]

mod truth;

use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use truth::{made_as, text};

struct Parent {
    kids: RefCell<Vec<Rc<Kid>>>,
    title: String,
}

struct Kid {
    parent: Rc<Parent>,
    marks: Vec<u64>,
}

struct Node {
    next: Mutex<Option<Arc<Node>>>,
    name: String,
}

struct Twin(RefCell<Option<Rc<Twin>>>, [u64; 20]);
struct Double(RefCell<Option<Rc<Double>>>, [u64; 20]);

#[inline(never)]
fn lose_family(number: u64) {
    let parent = Parent { kids: Default::default(), title: text(number) };
    let parent = made_as("alloc::rc::RcInner<cycles::Parent>", || Rc::new(parent));
    for _ in 0..=number % 3 {
        let kid = Kid { parent: parent.clone(), marks: made_as("u64[n]", || vec![number; 9]) };
        let kid = made_as("alloc::rc::RcInner<cycles::Kid>", || Rc::new(kid));
        made_as("alloc::rc::Rc<cycles::Kid>[n]", || parent.kids.borrow_mut().push(kid));
    }
}

#[inline(never)]
fn lose_ring(length: u64) {
    let node = |next| {
        let node = Node { next: Mutex::new(next), name: text(length) };
        made_as("alloc::sync::ArcInner<cycles::Node>", || Arc::new(node))
    };
    let first = node(None);
    let last = (1..length).fold(first.clone(), |next, _| node(Some(next)));
    *first.next.lock().unwrap() = Some(last);
}

#[inline(never)]
fn lose_twins() {
    let twin = made_as("alloc::rc::RcInner<cycles::Twin>", || Rc::new(Twin(None.into(), [1; 20])));
    *twin.0.borrow_mut() = Some(black_box(twin.clone()));
    black_box(Rc::new(Double(None.into(), [1; 20])));
}

fn main() {
    truth::open();
    // A thread's own record is an Arc of the size of a Node.
    let worker = std::thread::Builder::new().name("worker".into()).spawn(|| loop {
        std::thread::park()
    });
    lose_ring(400);
    for number in 0..300 {
        lose_family(number);
        lose_ring(2);
        lose_twins();
    }
    truth::wait();
    black_box(&worker);
}
