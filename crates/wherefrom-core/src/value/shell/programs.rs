//! What well-known programs do with their arguments.

use super::{Command, Touch, Word};

const WRAPPERS: &[&str] =
    &["sudo", "doas", "env", "nohup", "time", "timeout", "nice", "command", "exec", "builtin", "setsid", "busybox"];
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh"];
const INTERPRETERS: &[&str] = &["python", "python3", "node", "perl", "ruby", "php", "deno", "pwsh", "powershell"];
const CLIENTS: &[&str] = &[
    "curl", "wget", "http", "https", "nc", "ncat", "netcat", "socat", "telnet", "ssh", "sftp", "ftp", "ping", "dig",
    "nslookup", "host",
];
const COPIERS: &[&str] = &["scp", "rsync"];
const WRITERS: &[&str] = &["tee", "touch", "mkdir", "chmod", "chown", "ln", "mv", "truncate", "dd", "install"];
const REMOVERS: &[&str] = &["rm", "rmdir", "shred", "unlink"];
const MANAGERS: &[&str] = &[
    "pip", "pip3", "pipx", "uv", "poetry", "npm", "pnpm", "yarn", "bun", "cargo", "gem", "go", "apt", "apt-get", "brew",
];
const RUNNERS: &[&str] = &["npx", "uvx", "bunx"];

/// Options whose next word is data, not a destination.
const DATA_OPTIONS: &[&str] = &[
    "-o",
    "--output",
    "-H",
    "--header",
    "-d",
    "--data",
    "--data-binary",
    "--data-raw",
    "-F",
    "--form",
    "-T",
    "--upload-file",
    "-X",
    "--request",
    "-A",
    "-u",
    "--json",
    "-w",
    "-m",
    "--max-time",
];

impl Command {
    /// Takes in one program with its arguments.
    pub(super) fn program(&mut self, words: &[Word]) {
        let Some((name, arguments)) = self.unwrapped(words).split_first() else { return };
        let program = name.text.rsplit('/').next().unwrap_or_default();
        let has = |options: &[&str]| arguments.iter().any(|word| options.contains(&word.text.as_str()));
        let operands: Vec<&Word> = arguments.iter().filter(|word| !word.text.starts_with('-')).collect();
        let among = |programs: &[&str]| programs.contains(&program);
        arguments.iter().for_each(|word| self.operand(word));
        if name.computed || matches!(program, "eval" | "xargs") || has(&["-exec", "-execdir", "-delete"]) {
            self.unknown(&name.text);
        } else if among(SHELLS) {
            let inline = arguments
                .iter()
                .any(|word| word.text.starts_with('-') && !word.text.starts_with("--") && word.text.contains('c'));
            match operands.first() {
                Some(script) if !script.computed && inline => self.script(&script.text),
                Some(file) if !file.computed && !has(&["-s"]) => {}
                _ => self.unknown(program),
            }
        } else if among(INTERPRETERS) {
            if let [option, rest @ ..] = arguments
                && option.text == "-m"
            {
                self.program(rest);
            } else if has(&["-c", "-e", "-r", "-p", "--eval", "-"]) || arguments.is_empty() {
                self.unknown(program);
            }
        } else if among(CLIENTS) {
            self.client(program, arguments);
        } else if among(COPIERS) || program == "git" {
            self.remotes(program, &operands);
        } else if among(REMOVERS) {
            self.each(&operands, Touch::Delete);
        } else if among(WRITERS) || (program == "sed" && arguments.iter().any(|word| word.text.starts_with("-i"))) {
            self.each(&operands, |text| Touch::Write(text.strip_prefix("of=").map_or(text.clone(), Into::into)));
        } else if program == "cp" {
            self.each(operands.last_chunk::<1>().map_or(&[], |last| last), Touch::Write);
        } else if among(RUNNERS) {
            self.each(operands.first_chunk::<1>().map_or(&[], |first| first), package);
        } else if among(MANAGERS)
            && let Some(verb) =
                arguments.iter().position(|word| matches!(&*word.text, "install" | "i" | "add" | "get" | "dlx"))
        {
            let after = arguments.get(verb..).unwrap_or_default().iter();
            let names = after.clone().zip(after.skip(1)).filter(|(before, word)| {
                !matches!(&*before.text, "-r" | "-c" | "--path" | "--features")
                    && !word.text.starts_with(['-', '.', '/'])
            });
            self.each(&names.map(|(_, word)| word).collect::<Vec<_>>(), package);
        }
    }

    /// Any word may hold a link or name a file, also after `--option=` or curl's `@`.
    pub(super) fn operand(&mut self, word: &Word) {
        let path = word.text.rsplit(['=', '@']).next().unwrap_or_default();
        if !path.is_empty() && !path.starts_with('-') && !path.contains("://") {
            self.touches.push(Touch::Read(path.into()));
        }
        if word.text.contains(['@', ':']) {
            self.touches.push(Touch::Text(word.text.clone()));
        }
    }

    /// Skips `sudo`, `env` and the like, to reach the program that they start.
    fn unwrapped<'w>(&mut self, words: &'w [Word]) -> &'w [Word] {
        let wraps = |word: &Word| WRAPPERS.contains(&word.text.rsplit('/').next().unwrap_or_default());
        if !words.first().is_some_and(wraps) {
            return words;
        }
        let setting = |word: &Word| word.text.contains('=') || word.text.starts_with(|c: char| c.is_ascii_digit());
        let skipped = words.iter().take_while(|word| wraps(word) || setting(word)).count();
        let (before, rest) = words.split_at(skipped);
        before.iter().for_each(|word| self.operand(word));
        // A wrapper's own options may take values, so the program after them cannot be told apart.
        if let Some(option) = rest.first().filter(|word| word.text.starts_with('-') && word.text != "-v") {
            self.unknown(&option.text);
        }
        rest
    }

    fn client(&mut self, program: &str, arguments: &[Word]) {
        let known = self.touches.len();
        let mut previous = "";
        for word in arguments {
            let text = word.text.as_str();
            let data = matches!(program, "curl" | "wget") && DATA_OPTIONS.contains(&previous);
            let listed = matches!((program, text), ("curl", "-K" | "--config") | ("wget", "-i" | "--input-file"));
            if matches!((program, previous), ("curl", "-o" | "--output") | ("wget", "-O" | "-P")) {
                self.each(&[word], Touch::Write);
            } else if listed || (word.computed && !data) {
                self.unknown(text);
            } else if !data && !text.starts_with('-') && text.parse::<u16>().is_err() && previous != "-i" {
                self.touches.push(Touch::Host(if program == "curl" { text.into() } else { host(text) }));
                if program == "ssh" {
                    break;
                }
            }
            previous = if program == "curl" && text == "-i" { "" } else { text };
        }
        if !self.touches.iter().skip(known).any(|touch| matches!(touch, Touch::Host(_))) {
            self.unknown(program);
        }
    }

    fn remotes(&mut self, program: &str, operands: &[&Word]) {
        let connects =
            |word: &&Word| matches!(&*word.text, "clone" | "push" | "pull" | "fetch" | "remote" | "submodule");
        if program == "git" && !operands.iter().any(connects) {
            return;
        }
        let remote = |word: &&&Word| {
            word.computed
                || word
                    .text
                    .split_once(':')
                    .is_some_and(|(host, rest)| program != "git" || host.contains('.') || rest.starts_with("//"))
        };
        self.each(&operands.iter().filter(remote).copied().collect::<Vec<_>>(), |text| Touch::Host(host(&text)));
    }

    fn each(&mut self, words: &[&Word], touch: impl Fn(String) -> Touch) {
        let touches = words
            .iter()
            .map(|word| if word.computed { Touch::Unknown(word.text.clone()) } else { touch(word.text.clone()) });
        self.touches.extend(touches);
    }
}

/// Rewrites `user@host:path` and `ssh://user@host/path` as a URL.
fn host(text: &str) -> String {
    if text.starts_with("http") && text.contains("://") {
        return text.into();
    }
    let text = text.split_once("://").map_or(text, |(_, rest)| rest);
    let text = text.split_once('@').filter(|(user, _)| !user.contains(['/', ':'])).map_or(text, |(_, rest)| rest);
    text.replacen(':', "/", 1)
}

/// A package's name without its version or extras.
fn package(text: String) -> Touch {
    if text.contains(':') {
        return Touch::Host(text.trim_start_matches("git+").into());
    }
    let end = text.char_indices().skip(1).find(|(_, c)| "@=<>~![".contains(*c)).map_or(text.len(), |(at, _)| at);
    Touch::Package(text.get(..end).unwrap_or_default().into())
}
