// locks mutex|rwlock: two threads take two locks in opposite orders, while a third keeps time.
use std::sync::{Barrier, Mutex, RwLock};

static STOCK: (Mutex<u32>, RwLock<u32>) = (Mutex::new(0), RwLock::new(0));
static ORDERS: (Mutex<u32>, RwLock<u32>) = (Mutex::new(0), RwLock::new(0));

#[inline(never)]
fn move_goods(from: &(Mutex<u32>, RwLock<u32>), to: &(Mutex<u32>, RwLock<u32>), both: &Barrier) {
    if std::env::args().nth(1).unwrap() == "mutex" {
        let held = from.0.lock().unwrap();
        both.wait();
        *to.0.lock().unwrap() += *held;
    } else {
        let held = from.1.read().unwrap();
        both.wait();
        *to.1.write().unwrap() += *held;
    }
}

fn main() {
    let both = Barrier::new(2);
    std::thread::scope(|threads| {
        threads.spawn(|| move_goods(&STOCK, &ORDERS, &both));
        threads.spawn(|| move_goods(&ORDERS, &STOCK, &both));
        println!("ready");
        std::thread::sleep(std::time::Duration::from_secs(600));
    });
}
