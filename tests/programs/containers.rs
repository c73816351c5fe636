// Strings, vectors, slices, tuples and enums.
#[derive(Debug)]
enum Shape {
    Circle { radius: u8 },
    Rectangle(u32, u32),
}

static mut FLAGS: u8 = 0;

#[inline(never)]
fn hold(name: String, numbers: Vec<i16>, slice: &[u32], pair: (i8, (bool, f32)), shapes: [Shape; 2]) {
    let empty = Vec::<u64>::new();
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    println!("{:?}", (name, numbers, slice, pair, shapes, empty));
}

fn main() {
    unsafe { FLAGS = 6 };
    let shapes = [Shape::Circle { radius: 9 }, Shape::Rectangle(2, 3)];
    hold("né".to_string(), vec![1, -2, 3], &[10, 20], (-1, (true, 2.5)), shapes);
}
