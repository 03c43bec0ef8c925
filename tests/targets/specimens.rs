// An object to look into, with enums, strings and the standard library's types.
#![allow(dead_code)]
use std::cell::Cell;

#[derive(Clone, Copy)]
enum Stage {
    Open,
    Paid,
}

enum Shape {
    Dot,
    Circle { radius: f32 },
    Line(i16, i16),
}

struct Parcel {
    id: u64,
    offset: i32,
    weight: f64,
    fragile: bool,
    mark: char,
    stage: Stage,
    shape: Shape,
    other_shape: Shape,
    insured: Option<u32>,
    returned: Option<u32>,
    sender: String,
    kind: &'static str,
    stops: Vec<u16>,
    scans: Cell<u8>,
    pair: (i8, u16),
    inner: Box<u128>,
}

static mut PARCEL: Option<Box<Parcel>> = None;

fn main() {
    let parcel = Box::new(Parcel {
        id: u64::MAX,
        offset: -77,
        weight: 2.25,
        fragile: true,
        mark: 'z',
        stage: Stage::Paid,
        shape: Shape::Circle { radius: 0.5 },
        other_shape: Shape::Line(-4, 9),
        insured: Some(500),
        returned: None,
        sender: String::from("a sender's name"),
        kind: "letter",
        stops: vec![1, 2, 3],
        scans: Cell::new(250),
        pair: (-8, 60000),
        inner: Box::new(1 << 100),
    });
    println!("specimen {:p}", &*parcel);
    unsafe { PARCEL = Some(parcel) };
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}
