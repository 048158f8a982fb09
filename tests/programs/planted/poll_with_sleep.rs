// Counts primes in blocks, handing each block to a helper thread. It polls for every answer and
// sleeps between polls for far longer than a block takes, so the program is mostly asleep.
// Kind: blocked

use std::ops::Range;
use std::sync::mpsc::{channel, Receiver, TryRecvError};
use std::thread;
use std::time::Duration;

const BLOCKS: u32 = 45;
const BLOCK_SIZE: u32 = 40_000;

fn is_prime(n: u32) -> bool {
    if n < 4 || n % 2 == 0 {
        return n == 2 || n == 3;
    }
    let mut divisors = (3..).step_by(2).take_while(|d| d * d <= n);
    divisors.all(|d| n % d != 0)
}

fn count_primes(block: Range<u32>) -> usize {
    block.filter(|&n| is_prime(n)).count()
}

fn await_answer(answers: &Receiver<usize>) -> usize {
    loop {
        match answers.try_recv() {
            Ok(count) => return count,
            Err(TryRecvError::Empty) => thread::sleep(Duration::from_millis(20)), // guilty
            Err(TryRecvError::Disconnected) => panic!("the helper has gone"),
        }
    }
}

fn await_answer_mended(answers: &Receiver<usize>) -> usize {
    answers.recv().expect("the helper has gone")
}

fn main() {
    let mended = std::env::args().nth(1).as_deref() == Some("mended");
    let repeats = if mended { 6 } else { 1 };
    let (requests, inbox) = channel();
    let (outbox, answers) = channel();
    let helper = thread::spawn(move || {
        for block in inbox {
            outbox.send(count_primes(block)).unwrap();
        }
    });

    let mut primes = 0;
    for _ in 0..repeats {
        for start in (0..BLOCKS).map(|block| block * BLOCK_SIZE) {
            requests.send(start..start + BLOCK_SIZE).unwrap();
            primes += if mended {
                await_answer_mended(&answers)
            } else {
                await_answer(&answers)
            };
        }
    }
    drop(requests);
    helper.join().unwrap();
    println!("{} primes below {}", primes / repeats, BLOCKS * BLOCK_SIZE);
}
