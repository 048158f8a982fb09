// Ranks the players of a tournament and reports the quartiles. It sorts the whole table after
// adding each player, although nobody looks at it until the end.
// Kind: none

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Standing {
    points: u32,
    player: u32,
}

fn play_season(player: u32) -> Standing {
    let mut state = u64::from(player) * 2654435761 + 1;
    let mut points = 0;
    let mut streak = 0;
    for _ in 0..500 {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        streak = if state % 3 == 0 { 0 } else { streak + 1 };
        points += streak;
    }
    Standing { points, player }
}

fn rank(players: u32) -> Vec<Standing> {
    let mut table = Vec::new();
    for player in 0..players {
        table.push(play_season(player));
        table.sort(); // guilty
    }
    table
}

fn rank_mended(players: u32) -> Vec<Standing> {
    let mut table: Vec<_> = (0..players).map(play_season).collect();
    table.sort_unstable();
    table
}

fn print_quartiles(table: &[Standing]) {
    for quarter in 0..=4 {
        let standing = &table[(table.len() - 1) * quarter / 4];
        println!("player {}: {} points", standing.player, standing.points);
    }
}

fn main() {
    let mended = std::env::args().nth(1).as_deref() == Some("mended");
    let repeats = if mended { 24 } else { 1 };
    let players = 32_000;
    let mut table = Vec::new();
    for _ in 0..repeats {
        table = if mended {
            rank_mended(players)
        } else {
            rank(players)
        };
    }
    print_quartiles(&table);
}
