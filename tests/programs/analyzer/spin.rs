mod kitchen {
    pub struct Kettle(pub u64);

    impl Kettle {
        #[inline(never)]
        pub fn boil(&mut self) {
            for i in 0..200_000_000u64 {
                self.0 = self.0.wrapping_mul(self.0) ^ i;
            }
        }
    }
}

fn main() {
    let mut kettle = kitchen::Kettle(std::env::args().count() as u64);
    kettle.boil();
    println!("{}", kettle.0);
}
