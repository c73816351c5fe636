// Large arguments whose addresses come on the stack, and one that C's convention passes there.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct Big(u64, u64, u64);

#[inline(never)]
#[no_mangle]
pub fn take_many(first: Big, a: &str, b: &str, c: &str, d: &str, last: Big) {
    println!("{:?} {} {} {} {}", first, a, b, c, d);
    println!("{:?}", last);
}

#[inline(never)]
#[no_mangle]
pub extern "C" fn take_as_c(whole: Big) {
    println!("{:?}", whole);
}

fn main() {
    let one = std::env::args().count() as u64;
    take_many(Big(one, 2, 3), "a", "b", "c", "d", Big(one, 5, 6));
    take_as_c(Big(one, 8, 9));
}
