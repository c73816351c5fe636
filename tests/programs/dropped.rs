// rustc puts the code that drops a value in a panic before the code that drops it otherwise.

fn consume(_size: usize) {}

#[rustfmt::skip]
fn crowded(text: String) {
    consume(text.len());
    consume(text.len()); } // shares its line

fn tidy(text: String) {
    consume(text.len());
} // stands alone

fn main() {
    crowded(String::from("a"));
    tidy(String::from("b"));
}
