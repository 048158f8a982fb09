// Threads that block in Rust's library, below frames of several shapes.
use std::{sync::mpsc, thread, time::Duration};

#[repr(align(128))]
struct Aligned([u8; 128]);

#[inline(never)]
fn sleep_with<T>(local: T) {
    thread::sleep(Duration::from_secs(60));
    unsafe { std::ptr::read_volatile(&local as *const T as *const u8) };
}

fn main() {
    let (_sender, receiver) = mpsc::channel::<u8>();
    thread::spawn(move || receiver.recv());
    thread::spawn(|| sleep_with([1u8; 20000]));
    let last = thread::spawn(|| sleep_with(Aligned([1; 128])));
    thread::sleep(Duration::from_millis(50));
    println!("ready");
    last.join().unwrap();
}
