//! What well-known programs do with their arguments, and which of them run other code.

use super::{Command, MAX_DEPTH, Touch, Word};

const WRAPPERS: &str = "sudo doas env nohup time timeout nice command exec builtin setsid busybox stdbuf ionice strace \
    ltrace caffeinate unbuffer proxychains torsocks";
/// Programs that run a command which cannot be told from their own arguments.
const LAUNCHERS: &str = "eval xargs parallel su runuser flock chroot nsenter unshare taskset script trap alias at \
    crontab tmux screen systemd-run";
const SHELLS: &str = "sh bash zsh dash ksh ash fish csh tcsh";
const INTERPRETERS: &str = "python pypy py node nodejs perl ruby php deno pwsh powershell lua rscript osascript";
const CLIENTS: &str = "curl wget http https nc ncat netcat socat telnet ssh sftp ftp ping dig nslookup host";
const MANAGERS: &str = "pip pipx uv poetry npm pnpm yarn bun cargo gem go apt apt-get brew";

/// Whether a list of names, separated by spaces, has this one.
pub(super) fn among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// The words that are no options.
pub(super) fn operands(arguments: &[Word]) -> Vec<&Word> {
    arguments.iter().filter(|word| !word.text.starts_with('-')).collect()
}

/// Whether any word is one of the long options, or a cluster of short ones with one of the letters.
pub(super) fn has_option(arguments: &[Word], letters: &str, long: &str) -> bool {
    arguments.iter().any(|word| match word.text.strip_prefix("--") {
        Some(option) => !option.is_empty() && among(long, option.split('=').next().unwrap_or_default()),
        None => word.text.starts_with('-') && word.text.contains(|c| letters.contains(c)),
    })
}

impl Command {
    /// Takes in one program with its arguments.
    pub(super) fn program(&mut self, words: &[Word]) {
        let Some((name, arguments)) = self.unwrapped(words).split_first() else { return };
        if self.depth >= MAX_DEPTH || name.computed || name.text.contains(['*', '?']) {
            return self.unknown(&name.text);
        }
        self.depth += 1;
        self.arguments(arguments);
        self.run(&program_name(name), arguments);
        self.depth -= 1;
    }

    fn run(&mut self, program: &str, arguments: &[Word]) {
        let has = |options: &str| arguments.iter().any(|word| among(options, &word.text));
        let holds = |code: &str| arguments.iter().any(|word| word.text.contains(code));
        match program {
            _ if among(LAUNCHERS, program) || has("-exec -execdir -ok -okdir -delete") => self.unknown(program),
            _ if among(SHELLS, program) || matches!(program, "source" | ".") => self.shell(program, arguments),
            _ if among(INTERPRETERS, program) => self.interpreter(program, arguments),
            _ if among(CLIENTS, program) => self.client(program, arguments),
            _ if among(MANAGERS, program) => self.manager(program, arguments),
            "npx" | "uvx" | "bunx" | "pnpx" => self.runner(arguments, true),
            "awk" | "gawk" | "mawk" if holds("system") || holds("getline") || holds("/inet") => self.unknown(program),
            "watch" => {
                let own = |word: &&Word| word.text.starts_with(|c: char| c == '-' || c.is_ascii_digit());
                self.joined(arguments.iter().skip_while(own));
            }
            "printenv" | "set" | "export" | "declare" if operands(arguments).is_empty() => {
                self.computes |= !has_option(arguments, "eux", "");
            }
            "printenv" => self.computes = true,
            "git" => self.git(arguments),
            _ => self.files(program, arguments),
        }
    }

    /// Takes in words that a program joins and hands to a shell.
    pub(super) fn joined<'w>(&mut self, words: impl Iterator<Item = &'w Word>) {
        let words: Vec<_> = words.collect();
        let script = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        if words.iter().any(|word| word.computed) { self.unknown(&script) } else { self.script(&script) }
    }

    fn shell(&mut self, program: &str, arguments: &[Word]) {
        // `-o pipefail` puts a word before the script.
        let valued = |word: &Word| word.text.starts_with(['-', '+']) && word.text.ends_with(['o', 'O']);
        let first = (0..).zip(arguments).find(|(at, word): &(usize, _)| {
            !word.text.starts_with(['-', '+']) && !arguments.get(at.wrapping_sub(1)).is_some_and(valued)
        });
        match first {
            Some((_, script)) if has_option(arguments, "c", "command") => self.joined([script].into_iter()),
            Some((at, file)) if is_file(file) && !has_option(arguments.split_at(at).0, "s", "") => {}
            _ => self.unknown(program),
        }
    }

    fn interpreter(&mut self, program: &str, arguments: &[Word]) {
        let python = program.starts_with("py");
        let letters = if python { "c" } else { "cCeErp" };
        let mut rest = arguments;
        while let Some((word, after)) = rest.split_first() {
            let short = word.text.strip_prefix('-').filter(|short| !short.starts_with('-'));
            let module = short.and_then(|short| short.split_once('m'));
            if let Some((_, name)) = module.filter(|(flags, _)| python && !flags.contains(['c', 'W', 'X'])) {
                let name = (!name.is_empty()).then(|| word.part(name));
                return self.program(&name.into_iter().chain(after.iter().cloned()).collect::<Vec<_>>());
            }
            if has_option(std::slice::from_ref(word), letters, "eval print import require") || word.text == "eval" {
                break;
            }
            if among("-V -v --version -h --help --test", &word.text) && after.is_empty() {
                return;
            }
            if !word.text.starts_with('-') {
                // This may be an option's value and not the script, so code can still follow.
                let follows_option = rest.len() < arguments.len();
                if is_file(word) && !(follows_option && has_option(after, letters, "eval print")) {
                    return;
                }
                break;
            }
            rest = if python && among("-W -X", &word.text) { after.get(1..).unwrap_or_default() } else { after };
            if word.text == "-" {
                break;
            }
        }
        self.unknown(program);
    }

    /// Any word may hold a link, name a file or change a setting.
    pub(super) fn arguments(&mut self, words: &[Word]) {
        let mut previous = "";
        for word in words {
            self.may_read(word);
            if word.text.contains(['@', ':']) && !word.text.starts_with("file:") {
                self.touches.push(Touch::Text(word.text.clone()));
            }
            if let Some((name, value)) = word.text.split_once('=') {
                self.setting(name, &word.part(value));
            } else if previous.starts_with("--") && !previous.contains('=') {
                self.setting(previous, word);
            }
            previous = &word.text;
        }
    }

    /// Skips `sudo`, `env` and the like, to reach the program that they start.
    fn unwrapped<'w>(&mut self, words: &'w [Word]) -> &'w [Word] {
        let wraps = |word: &Word| !word.computed && among(WRAPPERS, &program_name(word));
        if !words.first().is_some_and(wraps) {
            return words;
        }
        let setting = |word: &Word| {
            !word.text.starts_with('-') && word.text.contains('=')
                || word.text.starts_with(|c: char| c.is_ascii_digit())
        };
        let skipped = words.iter().take_while(|word| wraps(word) || setting(word)).count();
        let (before, rest) = words.split_at(skipped);
        self.arguments(before.get(1..).unwrap_or_default());
        match rest.first() {
            // `env` with no program prints the environment.
            None => self.computes = true,
            Some(option) if option.text == "-v" && before.last().is_some_and(|word| word.text == "command") => {}
            // A wrapper's own options may take values, so the program after them cannot be told apart.
            Some(option) if option.text.starts_with('-') => self.unknown(&option.text),
            Some(_) => {}
        }
        rest
    }
}

/// A program's name without its folder or version: `python` for `/usr/bin/python3.12`.
fn program_name(word: &Word) -> String {
    let name = word.text.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    let bare = name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if bare.is_empty() { name } else { bare.into() }
}

/// Whether a script comes from a file, and not from a pipe.
fn is_file(word: &Word) -> bool {
    !word.computed && !word.text.starts_with("/dev/") && !word.text.contains("://")
}
