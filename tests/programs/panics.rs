// Panics that are caught, and the library to step through.
use std::panic;

struct Counter {
    count: i32,
}

impl Counter {
    fn plus(&self, more: i32) -> i32 {
        self.count + more
    }
}

fn check(amount: i32) -> i32 {
    if amount > 9 {
        panic!("{} is too many", amount); // formats
    }
    if amount < 0 {
        panic!("negative"); // is fixed
    }
    amount
}

fn main() {
    let counter = Counter { count: 4 };
    let mut numbers = vec![1, 2];
    numbers.push(counter.plus(1)); // pushes
    let first = panic::catch_unwind(|| {
        let amount = check(12); // will panic
        amount + 1
    });
    let second = panic::catch_unwind(|| check(-1)); // goes on
    std::process::exit(first.is_err() as i32 + second.is_err() as i32);
}
