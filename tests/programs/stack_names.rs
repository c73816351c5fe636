// Waits under functions whose names need qualifying.
mod shop {
    pub struct Cart;

    impl Cart {
        pub fn pay(&self) {
            println!("ready");
            std::io::stdin().read_line(&mut String::new()).unwrap();
        }
    }
}

fn main() {
    shop::Cart.pay();
}
