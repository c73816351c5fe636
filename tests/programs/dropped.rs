// rustc puts the code that drops a value in a panic before the code that drops it otherwise.
use std::hint::black_box;

#[rustfmt::skip]
fn crowded(text: String) {
    black_box(text.len());
    black_box(text.len()); } // shares its line

fn tidy(text: String) {
    black_box(text.len());
} // stands alone

fn main() {
    crowded(String::from("a"));
    tidy(String::from("b"));
}
