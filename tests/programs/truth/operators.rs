// Rust's operators, names, enums and results. truth.h describes the output.
#![allow(dead_code, stable_features, unused_parens, unused_variables)]
#![feature(arbitrary_enum_discriminant, bench_black_box)] // Stable since 1.66.
use std::convert::Infallible;
use std::fmt::Debug;
use std::hint::black_box as k;

#[inline(never)]
fn tell(place: &str, text: &str, value: &dyn Debug, duty: &str) {
    println!("{place}\t{text}\t{value:?}\t{duty}");
}

// Calling one of these gives a line code of its own, before any value is computed.
#[inline(never)]
fn must() -> &'static str {
    k("must")
}

#[inline(never)]
fn may() -> &'static str {
    k("may")
}

macro_rules! told {
    ($duty:expr, $($e:expr),*) => {{
        let duty = $duty;
        $(tell(concat!("operators.rs:", line!()), stringify!($e), &$e, duty);)*
    }};
}

static LEVEL: i32 = -1;
static FLAGS: u8 = 6;

#[inline(never)]
fn numbers(flags: u8, signed: i8, wide: u64, ratio: f32, yes: bool, letter: char) {
    told!(must(), flags + 1, !flags, flags & 4 == 4, flags | 1 != 7, flags ^ 2 > 3, flags & !4);
    told!(must(), flags << 6, flags << 6 >> 6, -signed, signed >> 1, signed / 8, signed == -100);
    told!(must(), wide & (1 << 40), wide + 1_000, !wide, wide > 017, flags == 0o6, !0u8, 2usize+1);
    told!(must(), ratio == 0.1, ratio * 2.0, -ratio, 1f32 / 3.0, !yes, yes & (flags > 9), yes || !yes);
    told!(must(), signed as u8, flags as i32 - 7, -signed as u16 * 300, (wide) as u8, yes as i32);
    told!(must(), letter == 'z', letter as u32, 200u8 as char as u32, FLAGS & 4 == 4);
    told!(may(), 1e20f64 as i32);
}

struct Point {
    x: i32,
    y: i32,
}

#[inline(never)]
fn references(v: &Vec<i32>, slice: &[i32], array: &[u8; 3], one: &i32, same: &i32, point: &&Point,
              boxed: Box<Point>, raw: *const i32) {
    told!(must(), v[1], v.len(), (*v)[2], slice[1], (*slice)[1], array[2], array.len(), *one);
    told!(must(), one + 1, one == same, one * same, -one, &point.x == &boxed.x, raw == same);
    told!(must(), point.y, boxed.y, (*boxed).x, raw == one, one as *const i32 == raw);
    told!(may(), *array == *array, slice == slice);
}

mod inner {
    pub static LEVEL: i32 = 2;
    pub struct Holder(pub i32);

    impl Holder {
        #[inline(never)]
        pub fn names(&self, x: i32) {
            use super::{k, must, tell};
            told!(must(), LEVEL, super::LEVEL, crate::inner::LEVEL, self::LEVEL, self.0, x);
            let x = k(x + 1);
            told!(must(), x);
            let x = k(x as u8 * 2);
            told!(must(), x);
            let add = |y: u8| {
                told!(must(), x + y, LEVEL);
            };
            add(k(3));
        }
    }
}

mod importer {
    use super::inner::LEVEL;
    use super::{may, tell};

    #[inline(never)]
    pub fn names() {
        told!(may(), LEVEL);
    }
}

#[derive(Debug)]
#[repr(i64)]
enum Step {
    Back(u8) = -2,
    Stay(u8) = 0,
    Leap(u8) = 254,
    Far(u8) = -40000,
}

#[derive(Debug)]
enum Sparse {
    Never(Infallible),
    Number(u32),
    Nothing,
}

#[inline(never)]
fn variants(steps: &[Step; 4], sure: &Result<u32, Infallible>, failed: &Result<Infallible, i8>,
            sparse: &[Sparse; 2], nested: &[Option<Option<bool>>; 3]) {
    told!(must(), steps[0], steps[1], steps[2], steps[3], *sure, *failed, sparse[0], sparse[1]);
    told!(must(), nested[0], nested[1], nested[2]);
}

#[inline(never)]
fn triple(number: i64) -> i64 {
    k(number * 3)
}

#[inline(never)]
fn decode(key: i32) -> Result<i32, i32> {
    if key > 0 { Ok(key) } else { Err(key - 5) }
}

#[inline(never)]
fn around_nested(count: i32) {
    #[inline(always)]
    fn nested(count: i32) -> i32 {
        k(count) * 2
    }
    k(nested(count + 5));
    told!(must(), count);
}

fn main() {
    around_nested(k(2));
    numbers(k(6), k(-100), k(3 << 40), k(0.1), k(true), k('z'));
    let rows = [vec![10, 20, 30], vec![40, 50, 60]];
    let twins = [5, 5];
    k(&FLAGS);
    references(k(&rows[0]), k(&rows[1]), k(&[1, 2, 3]), k(&twins[0]), k(&twins[1]),
               k(&&Point { x: 1, y: 2 }), k(Box::new(Point { x: 1, y: 4 })), k(&twins[0]));
    inner::Holder(k(7)).names(k(8));
    importer::names();
    variants(k(&[Step::Back(1), Step::Stay(2), Step::Leap(3), Step::Far(4)]), k(&Ok(5)), k(&Err(-6)),
             k(&[Sparse::Number(7), Sparse::Nothing]), k(&[None, Some(None), Some(Some(true))]));
    tell("triple%return", "$retval", &triple(k(-14)), "must");
    tell("decode%return", "$retval", &decode(k(-2)), "may");
}
