//! What only PostgreSQL must cope with.

use std::{
    fs,
    net::TcpListener,
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use wherefrom_store::{Appended, Journal, Postgres};

use crate::{
    drafts::{append, question, race, see, try_append},
    server::{Server, skip},
};

fn refusal(url: &str) -> String {
    let error = Postgres::connect(url).err().unwrap();
    assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    error.to_string()
}

#[test]
fn replicas_migrate_once_and_refuse_a_newer_format() {
    let Some(server) = Server::new() else { return };
    let secrets = race(6, |_| *server.journal().secret());
    assert!(secrets.iter().all(|secret| *secret == secrets[0]));
    assert_eq!(server.sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"), "0");
    server.sql("UPDATE wherefrom.journal SET format = 99");
    let newer = refusal(&server.url());
    assert!(newer.contains("format 99") && newer.contains("upgrade"), "{newer}");
}

#[test]
fn a_crashed_server_gives_errors_and_loses_nothing() {
    let Some(server) = Server::new() else { return };
    server.sql("ALTER DATABASE postgres SET synchronous_commit = off");
    let journal = server.journal();
    let root = append(&journal, None, 1, &[(2, "root")]);
    race(4, |_| journal.enqueue(&question("q", 1, 0)).unwrap());
    try_append(&journal, Some(&root), 2, &[], Some(9)).unwrap();
    server.stop();
    assert!(journal.ping().is_err() && try_append(&journal, Some(&root), 3, &[], None).is_err());
    server.start();
    assert_eq!(see(&journal, &root, &[2]), "root");
    assert!(journal.question("q").unwrap().is_some());
    assert!(matches!(try_append(&journal, Some(&root), 3, &[], Some(9)), Ok(Appended::Claimed)));
    server.stop();
    server.start();
    journal.ping().unwrap();
}

#[test]
fn a_frozen_server_gives_errors_in_time() {
    let Some(server) = Server::new() else { return };
    let journal = server.journal();
    let backend = server.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'wherefrom'");
    let postmaster = fs::read_to_string(server.path().join("data/postmaster.pid")).unwrap();
    let signal = |name| {
        let kill = format!("kill -{name} {backend} {}", postmaster.lines().next().unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    };
    signal("STOP");
    let started = Instant::now();
    let answers = race(20, |_| journal.ping());
    let waited = started.elapsed();
    signal("CONT");
    assert!(answers.iter().all(Result::is_err) && waited < Duration::from_secs(8), "{waited:?}");
    journal.ping().unwrap();
}

#[test]
fn it_can_be_used_and_dropped_in_a_runtime() {
    let Some(server) = Server::new() else { return };
    let url = server.url();
    let runtime = tokio::runtime::Builder::new_multi_thread().build().unwrap();
    let task = runtime.spawn(async move {
        let (first, second) = (Postgres::connect(&url).unwrap(), Postgres::connect(&url).unwrap());
        tokio::task::block_in_place(move || first.ping()).unwrap();
        (0..300).for_each(|_| second.ping().unwrap());
    });
    runtime.block_on(task).unwrap();
}

#[test]
fn tls_is_checked_as_sslmode_says() {
    const OPENSSL: &str = "/usr/bin/openssl";
    if !Path::new(OPENSSL).exists() {
        return skip("openssl is not installed");
    }
    let Some(server) = Server::new() else { return };
    server.sql("ALTER ROLE test PASSWORD 'hunter2'");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let restart = |settings: &str| {
        server.stop();
        server.configure(settings);
        server.start();
    };
    let folder = server.path().display();
    let url = |host, rest: &str| format!("postgres://test:hunter2@{host}:{port}/postgres?hostaddr=127.0.0.1&{rest}");
    restart(&format!("listen_addresses = '127.0.0.1'\nport = {port}"));
    Postgres::connect(&url("localhost", "")).unwrap();
    assert!(refusal(&url("localhost", "sslmode=require")).contains("TLS"));
    assert!(refusal(&url("localhost", "password=hunter22")).contains("password authentication failed"));

    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    for name in ["ca", "other"] {
        server.run(OPENSSL, &format!("{new} -subj /CN={name} -keyout {name}.key -out {name}.crt"));
    }
    let leaf = "-CA ca.crt -CAkey ca.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    server.run(OPENSSL, &format!("{new} {leaf} -subj /CN=localhost -keyout data/server.key -out data/server.crt"));
    restart("ssl = on");
    let checked = |host, mode, roots| url(host, &format!("sslmode={mode}&sslrootcert={folder}/{roots}.crt"));
    Postgres::connect(&url("localhost", "sslmode=require")).unwrap();
    Postgres::connect(&checked("localhost", "verify-full", "ca")).unwrap();
    Postgres::connect(&checked("127.0.0.1", "verify-ca", "ca")).unwrap();
    for wrong in [
        checked("127.0.0.1", "verify-full", "ca"),
        checked("localhost", "verify-ca", "other"),
        checked("localhost", "require", "other"),
        url("localhost", "sslmode=verify-full"),
    ] {
        assert!(refusal(&wrong).contains("certificate"), "{wrong}");
    }
}

#[test]
fn a_bad_url_is_refused_without_being_repeated() {
    let folder = tempfile::tempdir().unwrap();
    let host = folder.path().display().to_string().replace('/', "%2F");
    for (url, expected) in [
        (format!("mysql://ann:hunter2@{host}"), "malformed"),
        (format!("postgres://ann:x@hunter2@{host}"), "malformed"),
        (format!("postgres://ann@{host}?password=x&hunter2=1"), "malformed"),
        (format!("postgres://ann:hunter2@{host}?sslmode=sure"), "sslmode must be"),
        (format!("postgres://ann:hunter2@{host}?sslmode=verify-ca"), "needs sslrootcert"),
        (format!("postgres://ann:hunter2@{host}"), "error connecting"),
    ] {
        assert!(refusal(&url).contains(expected), "{url}");
    }
}
