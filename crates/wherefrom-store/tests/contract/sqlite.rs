//! What only SQLite promises.

use std::{
    fs,
    thread::sleep,
    time::{Duration, Instant},
};

use wherefrom_core::ledger::Key;
use wherefrom_store::{Journal, Sqlite};

use crate::drafts::{append, note, question};

#[test]
fn purged_text_is_in_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let journal = Sqlite::open(folder.path()).unwrap();
    let count = |word: &str| {
        let files = fs::read_dir(folder.path()).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
        files.map(|bytes| String::from_utf8_lossy(&bytes).matches(word).count()).sum::<usize>()
    };
    let root = append(&journal, None, 0, &[]);
    let write = |number: u128, word: &str| {
        let text = word.repeat(1 + (number * number % 97) as usize * if number.is_multiple_of(50) { 40 } else { 1 });
        let node = append(&journal, Some(&root), number, &[(2, &text)]);
        journal.keep(&[(Key(number), note(number, &text))]).unwrap();
        node
    };
    // The dead lie between the living, so that pages are rearranged and not just freed.
    let living: Vec<_> = (1..1000).map(|n| (write(3 * n, "erased"), write(3 * n + 1, "living")).1).collect();
    journal.enqueue(&question("erased", 3, 0)).unwrap();
    sleep(Duration::from_secs(1));
    let since = Instant::now();
    for (number, node) in (10_000..).zip(&living) {
        append(&journal, Some(node), number, &[]);
    }
    assert_eq!(journal.purge(since.elapsed() + Duration::from_millis(900)).unwrap(), 999);
    assert_eq!((count("erased"), count("living") > 0), (0, true));
    journal.purge(Duration::ZERO).unwrap();
    assert_eq!(count("living"), 0);
}
