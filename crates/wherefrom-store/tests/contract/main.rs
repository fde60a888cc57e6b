//! What every journal must do, and what is special to each.

#![cfg(test)]

mod cases;
mod drafts;
#[cfg(unix)]
mod postgres;
#[cfg(unix)]
mod server;
mod sqlite;

/// Runs each case on each store, through two handles to one journal.
macro_rules! contract {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            use wherefrom_store::{Memory, Sqlite};

            #[test]
            fn memory() {
                let journal = Memory::new().unwrap();
                crate::cases::$case(&journal, &journal);
            }

            #[test]
            fn sqlite() {
                let folder = tempfile::tempdir().unwrap();
                let open = || Sqlite::open(folder.path()).unwrap();
                crate::cases::$case(&open(), &open());
            }

            #[cfg(unix)]
            #[test]
            fn postgres() {
                let Some(server) = crate::server::Server::new() else { return };
                crate::cases::$case(&server.journal(), &server.journal());
            }
        }
    )*};
}

contract![
    forks_and_claims,
    notes_and_questions,
    purge_takes_dead_tails,
    shared_facts_stay_unless_they_lapse,
    purge_in_batches,
    races_have_one_winner,
    appends_race_purges,
];
