// Rust's enums, tuples and strings. known.h explains the comments.

#[allow(dead_code)]
enum Shape {
    Empty,
    Circle(u32),
    Rectangle { width: i16, height: i64 },
}

#[allow(dead_code)]
enum Colour {
    Red,
    Green,
}

// known enums::show: circle.Circle.__0 = 7; rectangle.Rectangle.height = -3; colour = Green
// known enums::show: some.Some.__0 = 5; niche.Some.__0 = true; pair.__1 = 2.5; text = "héllo"
#[allow(unused_variables)]
fn show(text: &str) {
    let circle = Shape::Circle(7);
    let rectangle = Shape::Rectangle { width: 2, height: -3 };
    let colour = Colour::Green;
    let some = Some(5i32);
    let niche = Some(true);
    let none: Option<&i32> = None;
    let pair = (1u8, 2.5f32);
    let unit = ();
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

fn main() {
    show("héllo");
}
