// Scores articles against readers' interests. It clones each article, with its title and all its
// tags, only to read it.
// Kind: allocation

#[derive(Clone)]
struct Article {
    title: String,
    tags: Vec<String>,
    votes: u64,
}

fn next_random(state: &mut u64) -> u64 {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
    *state >> 33
}

fn make_articles(count: usize) -> Vec<Article> {
    let mut state = 6;
    (0..count)
        .map(|number| Article {
            title: format!("Notes from the field, part {number}"),
            tags: (0..6)
                .map(|_| format!("topic-{}", next_random(&mut state) % 200))
                .collect(),
            votes: next_random(&mut state) % 1000,
        })
        .collect()
}

fn score(article: &Article, interest: &str) -> u64 {
    let matches = article.tags.iter().filter(|tag| *tag == interest).count();
    (1 + 10 * matches as u64) * article.votes / article.title.len() as u64
}

fn best_score(articles: &[Article], interest: &str) -> u64 {
    let mut best = 0;
    for index in 0..articles.len() {
        let article = articles[index].clone(); // guilty
        best = best.max(score(&article, interest));
    }
    best
}

fn best_score_mended(articles: &[Article], interest: &str) -> u64 {
    let scores = articles.iter().map(|article| score(article, interest));
    scores.max().unwrap_or(0)
}

fn main() {
    let mended = std::env::args().nth(1).as_deref() == Some("mended");
    let repeats = if mended { 9 } else { 1 };
    let articles = make_articles(2000);
    let mut total = 0;
    for _ in 0..repeats {
        for reader in 0..3000 {
            let interest = format!("topic-{}", reader % 250);
            total += if mended {
                best_score_mended(&articles, &interest)
            } else {
                best_score(&articles, &interest)
            };
        }
    }
    println!("the best articles score {} in all", total / repeats);
}
