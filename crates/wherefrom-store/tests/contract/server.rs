//! A PostgreSQL server of one test's own, in a temporary folder.

use std::{
    fs,
    io::Write,
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;
use wherefrom_store::Postgres;

pub struct Server {
    programs: PathBuf,
    folder: TempDir,
    /// PostgreSQL refuses to run as root.
    user: Option<(u32, u32)>,
}

impl Server {
    /// A running server that listens on a Unix socket, unless PostgreSQL is not installed.
    pub fn new() -> Option<Self> {
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let Some(programs) =
            versions.map(|entry| entry.path().join("bin")).filter(|bin| bin.join("initdb").exists()).max()
        else {
            skip("PostgreSQL is not installed in /usr/lib/postgresql");
            return None;
        };
        let folder = tempfile::tempdir().unwrap();
        let id = |which| output(Command::new("id").args([which, "postgres"])).parse().unwrap();
        let user = (folder.path().metadata().unwrap().uid() == 0).then(|| (id("-u"), id("-g")));
        chown(folder.path(), user.map(|user| user.0), None).unwrap();
        let server = Self { programs, folder, user };
        server.run("initdb", "-D data -U test --auth-local=trust --auth-host=scram-sha-256 -E UTF8 --no-locale -N");
        server.configure(&format!("listen_addresses = ''\nunix_socket_directories = '{}'", server.path().display()));
        server.configure("port = 5432\nfsync = off\nshared_buffers = 16MB");
        server.start();
        Some(server)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn url(&self) -> String {
        format!("postgres:///postgres?user=test&host={}", self.path().display())
    }

    pub fn journal(&self) -> Postgres {
        Postgres::connect(&self.url()).unwrap()
    }

    /// Adds settings for the next start.
    pub fn configure(&self, lines: &str) {
        let file = fs::OpenOptions::new().append(true).open(self.path().join("data/postgresql.conf"));
        writeln!(file.unwrap(), "{lines}").unwrap();
    }

    pub fn start(&self) {
        self.run("pg_ctl", "-D data -l log -w start");
    }

    /// Stops it as a crash would.
    pub fn stop(&self) {
        self.run("pg_ctl", "-D data -m immediate -w stop");
    }

    pub fn sql(&self, statement: &str) -> String {
        output(self.command("psql").args(["-XAt", &self.url(), "-c", statement]))
    }

    /// Runs one of PostgreSQL's programs, or one by its full path, as the server's user and in its folder.
    pub fn run(&self, program: &str, arguments: &str) {
        output(self.command(program).args(arguments.split_whitespace()));
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.current_dir(self.path()).env_clear();
        if let Some((user, group)) = self.user {
            command.uid(user).gid(group);
        }
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl").args(["-D", "data", "-m", "immediate", "-w", "stop"]).output();
    }
}

/// Writes past the test harness, which captures only what the printing macros say.
pub fn skip(why: &str) {
    let line = format!("skipped {}: {why}\n", std::thread::current().name().unwrap_or("a test"));
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}
