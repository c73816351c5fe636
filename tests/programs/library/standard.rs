// Every type of the standard library that has a printer. Each fact is an expression and its text,
// which is what Debug prints unless the fact says otherwise.
#![allow(dead_code)]
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ffi::{CString, OsString};
use std::fmt::Debug;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

#[derive(Debug, Clone, Copy)]
struct Point {
    x: i32,
    y: i32,
}

#[derive(Debug)]
struct Meters(u8);

#[derive(Debug)]
struct Unit;

#[derive(Debug)]
#[repr(align(64))]
struct Wide(u16);

#[derive(Debug)]
struct Tailed<T: ?Sized> {
    id: u8,
    tail: T,
}

#[derive(Debug)]
enum Shape {
    Circle { radius: u8 },
    Rectangle(u32, u32),
    Nothing,
}

#[derive(Default)]
struct Collections {
    text: String,
    vec: Vec<i32>,
    deque: VecDeque<i32>,
    hash_map: HashMap<String, Point>,
    hash_set: HashSet<i32>,
    tree_map: BTreeMap<i32, Point>,
    tree_set: BTreeSet<i32>,
}

fn filled(count: i32) -> Collections {
    let mut all = Collections::default();
    for i in 0..count {
        let n = i * 7919 % 10007;
        all.text.push('é');
        all.vec.push(n);
        if i % 2 == 0 { all.deque.push_front(n) } else { all.deque.push_back(n) }
        all.hash_map.insert(format!("key{}", i), Point { x: i, y: n });
        all.hash_set.insert(n);
        all.tree_map.insert(n, Point { x: i, y: n });
        all.tree_set.insert(n);
    }
    all
}

macro_rules! facts {
    ($($e:expr),*) => { $(println!("{}\t{:?}", stringify!($e), &($e));)* };
}

macro_rules! collections {
    ($($c:ident),*) => { $(
        facts!($c.vec, $c.deque, $c.hash_map, $c.hash_set, $c.tree_map, $c.tree_set, $c.text.len(),
               $c.vec.len(), $c.deque.len(), $c.hash_map.len(), $c.tree_set.is_empty());
    )* };
}

#[inline(never)]
fn wait_with(addresses: &[*const u8]) {
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    println!("{:?}", addresses);
}

// The optimiser may lose a small local, so `all` refers to each and stays in memory.
macro_rules! locals {
    ($all:ident: $($name:ident = $value:expr;)* => $body:block) => {
        #[allow(non_camel_case_types)]
        struct All<$($name),*> { $($name: $name),* }
        $(let $name = $value;)*
        $body
        let $all = All { $($name: &$name),* };
        wait_with(&[&$all as *const _ as *const u8]);
    };
}

#[inline(never)]
fn hold() {
    locals! {
        all:
        empty = filled(0);
        small = filled(3);
        large = filled(3000);
        text = "né\n\"";
        os = OsString::from("os");
        path = PathBuf::from("/usr/é");
        borrowed_path = path.as_path();
        c_text = CString::new("see").unwrap();
        borrowed_c = c_text.as_c_str();
        boxed_c = Box::<std::ffi::CStr>::from(borrowed_c);
        slice = &small.vec[1..];
        boxed_slice = vec![1u8, 2].into_boxed_slice();
        boxed_text = Box::<str>::from("boxed");
        units = vec![(), ()];
        unit_deque = VecDeque::from(vec![(), ()]);
        unit_map = BTreeMap::from([(1, Unit)]);
        by_text = BTreeMap::from([("a", 1), ("a\0b", 2)]);
        shapes = [Shape::Circle { radius: 9 }, Shape::Rectangle(2, 3), Shape::Nothing];
        tuple = (-1i8, (true, 2.5f32), 'é', (7u8,), Meters(3), Unit);
        some = Some(5);
        none = None::<String>;
        nested = Some(vec![Ok(1), Err("no")]);
        boxed = Box::new(Point { x: 1, y: 2 });
        reference = &small.tree_map;
        rc = Rc::new(vec![1, 2]);
        second = Rc::clone(&rc);
        weak = Rc::downgrade(&rc);
        gone = Rc::downgrade(&Rc::new(1));
        arc = Arc::new(Point { x: 3, y: 4 });
        shared_text = Arc::<str>::from("shared");
        shared_slice = Rc::<[u64]>::from(vec![5, 6]);
        cell = Cell::new(4);
        ref_cell = RefCell::new(String::from("in"));
        mutex = Mutex::new(Point { x: 5, y: 6 });
        lock = RwLock::new(8);
        cells = (RefCell::new(vec![1, 2]), RefCell::new(Point { x: 9, y: 8 }));
        borrowed = ref_cell.borrow();
        borrowed_text = std::cell::Ref::map(ref_cell.borrow(), |text| text.as_str());
        borrowed_slice = std::cell::RefMut::map(cells.0.borrow_mut(), |all| &mut all[..]);
        borrowed_point = cells.1.borrow_mut();
        locks = (Mutex::new(1), RwLock::new(2), RwLock::new(3));
        guards = (locks.0.lock().unwrap(), locks.1.read().unwrap(), locks.2.write().unwrap());
        no_bytes = [0u8; 0];
        atomic = AtomicI32::new(-9);
        flag = AtomicBool::new(true);
        times = [Duration::new(2, 0), Duration::new(1, 500_000_001), Duration::from_micros(1500),
                 Duration::from_nanos(7)];
        object = &shapes[1] as &dyn Debug;
        boxed_object = Box::new(Point { x: 7, y: 8 }) as Box<dyn Debug + Send>;
        shared_object = Rc::new(Wide(9)) as Rc<dyn Debug>;
        tailed = Box::new(Tailed { id: 1, tail: Tailed { id: 2, tail: Wide(3) } })
            as Box<Tailed<Tailed<dyn Debug>>>;
        shared_cell = Rc::new(RefCell::new(Wide(4))) as Rc<RefCell<dyn Debug>>;
        shared_mutex = Arc::new(Mutex::new(Point { x: 1, y: 2 })) as Arc<Mutex<dyn Debug>>;
        object_guard = shared_mutex.lock().unwrap();
        shared_path = Rc::<std::path::Path>::from(borrowed_path);
        shared_c = Arc::<std::ffi::CStr>::from(borrowed_c);
        cows = (Cow::from("a"), Cow::from(String::from("b")), Cow::from(slice), Cow::from(vec![1]),
                Cow::from(borrowed_path), Cow::from(c_text.clone()));
        => {
            facts!(tailed, tailed.tail, tailed.tail.id, tailed.tail.tail, object_guard, *shared_path,
                   *shared_c, cows, cows.0 == "a", cows.1 == "a", cows.2[1]);
            collections!(empty, small, large);
            facts!(small.text, empty.text, text, os, path, borrowed_path, c_text, borrowed_c, slice,
                   boxed_c,
                   boxed_slice, boxed_text, units, shapes, tuple, some, none, nested, boxed,
                   reference, atomic, flag, times, object, boxed_object, *rc, *arc);
            facts!(borrowed, borrowed_text, borrowed_slice, borrowed_point, borrowed_point.y, guards,
                   no_bytes);
            facts!(tuple.2 == 'é', tuple.2 == '😀');
            facts!(unit_deque, unit_map, by_text["a\0b"], by_text.contains_key("a\0c"));
            facts!(large.vec[2999], large.deque[2999], large.hash_map["key2999"].y,
                   large.tree_map[&7919].x, large.hash_set.contains(&7919), slice[1], rc[1],
                   small.hash_map.contains_key("key"), some.is_some(), none.is_none(),
                   some.unwrap(), boxed.y, arc.y, rc.len(), cell.get() + 1, reference.len(),
                   shared_slice[1]);
            for (text, shown) in [
                ("rc", "[1, 2] (strong 2, weak 1)"), ("weak", "(Weak) (strong 2, weak 1)"),
                ("gone", "(Weak) (strong 0, weak 0)"), ("arc", "Point { x: 3, y: 4 } (strong 1, weak 0)"),
                ("shared_text", "\"shared\" (strong 1, weak 0)"), ("cell", "Cell(4)"),
                ("ref_cell", "RefCell(\"in\")"), ("mutex", "Mutex(Point { x: 5, y: 6 })"),
                ("mutex.y", "6"), ("lock", "RwLock(8)"), ("shared_object", "Wide(9) (strong 1, weak 0)"),
                ("shared_cell", "RefCell(Wide(4)) (strong 1, weak 0)"),
                ("*shared_mutex", "Mutex(Point { x: 1, y: 2 }) (locked)"),
            ] {
                println!("{}\t{}", text, shown);
            }
        }
    }
}

fn main() {
    hold();
}
