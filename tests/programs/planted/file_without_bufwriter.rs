// Simulates a pendulum and saves its track as text. It formats straight into a File, with no
// BufWriter, so every piece of every line is a system call.
// Kind: small-io

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};

const PATH: &str = "file_without_bufwriter.txt";
const POINTS: u32 = 200_000;

struct Pendulum {
    angle: f64,
    speed: f64,
}

impl Pendulum {
    fn new() -> Self {
        Pendulum {
            angle: 1.2,
            speed: 0.0,
        }
    }

    /// Advances by a hundredth of a second and returns the angle in microradians.
    fn advance(&mut self) -> i64 {
        for _ in 0..20 {
            self.speed -= 9.81 * self.angle.sin() * 0.0005;
            self.angle += self.speed * 0.0005;
        }
        (self.angle * 1e6) as i64
    }
}

fn save_track() -> io::Result<()> {
    let mut file = File::create(PATH)?;
    let mut pendulum = Pendulum::new();
    for tick in 0..POINTS {
        let angle = pendulum.advance();
        writeln!(file, "{tick} {angle}")?; // guilty
    }
    Ok(())
}

fn save_track_mended() -> io::Result<()> {
    let mut file = BufWriter::with_capacity(1 << 16, File::create(PATH)?);
    let mut pendulum = Pendulum::new();
    for tick in 0..POINTS {
        let angle = pendulum.advance();
        writeln!(file, "{tick} {angle}")?;
    }
    file.flush()
}

fn main() -> io::Result<()> {
    let mended = std::env::args().nth(1).as_deref() == Some("mended");
    let repeats = if mended { 7 } else { 1 };
    let mut size = 0;
    for _ in 0..repeats {
        if mended {
            save_track_mended()?;
        } else {
            save_track()?;
        }
        size = fs::metadata(PATH)?.len();
        fs::remove_file(PATH)?;
    }
    println!("{POINTS} points, {size} bytes");
    Ok(())
}
