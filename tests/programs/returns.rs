// Prints the argument and the result of each call of `risky` that returns. After a panic, the
// optimised caller goes on at the same address as after a return.
#[inline(never)]
#[no_mangle]
pub fn risky(request: i64) -> i64 {
    if request % 3 != 0 {
        panic!();
    }
    println!("{} {}", request, request * 7);
    request * 7
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let function = unsafe { std::ptr::read_volatile(&(risky as fn(i64) -> i64)) };
    for request in 0..12 {
        let _ = std::panic::catch_unwind(|| function(request));
    }
}
