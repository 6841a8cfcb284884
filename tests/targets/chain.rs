// The known call chain in Rust, through a trait, a generic function and a closure.
use std::{thread, time::Duration};

extern "C" {
    fn prctl(option: i32, value: u64) -> i32;
}

trait Step {
    fn middle(&self);
}

struct Job<T>(T);

#[inline(never)]
fn inner<T>(_: &T) {
    println!("ready");
    loop {
        thread::sleep(Duration::from_secs(3600));
    }
}

impl<T> Step for Job<T> {
    #[inline(never)]
    fn middle(&self) {
        inner(&self.0);
    }
}

fn main() {
    unsafe { prctl(0x59616d61, u64::MAX) }; // anybody may trace it
    let outer = || Job(vec![1u8]).middle();
    outer();
}
