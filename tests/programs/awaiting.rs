// The code that drops a finished future's variables comes before that of its last statement.
use std::future::Future;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

struct Idle;
impl Wake for Idle {
    fn wake(self: Arc<Self>) {}
}

#[rustfmt::skip]
async fn measure(text: String) {
    let size = text.len();
    std::future::ready(()).await;
    println!("{}", size); }

fn main() {
    let waker = Waker::from(Arc::new(Idle));
    let mut future = Box::pin(measure("four".to_string()));
    let _ = future.as_mut().poll(&mut Context::from_waker(&waker));
}
