//! Where network clients, git and settings send a command.

use super::{
    Command, Touch, Word,
    programs::{among, has_option, operands},
};

/// A client's options that take a value, by what the value is. Any other option's value counts as a host.
#[derive(Default)]
struct Options {
    data: &'static str,
    output: &'static str,
    /// It reroutes the connection, or holds more options.
    opaque: &'static str,
    host: &'static str,
}

fn options(program: &str) -> Options {
    match program {
        "curl" => Options {
            data: "H d F T X A u w m b e r C E U Y y z header data data-binary data-raw data-urlencode form \
                upload-file request user-agent user json write-out max-time connect-timeout cookie referer range \
                cacert cert key proto",
            output: "o c D output output-dir cookie-jar dump-header trace",
            opaque: "K config resolve connect-to unix-socket abstract-unix-socket variable",
            host: "x",
        },
        "wget" => Options {
            data: "U T t w A R header user-agent post-data post-file body-data body-file method progress user password",
            output: "O o a P output-document output-file append-output directory-prefix",
            opaque: "i e input-file execute config use-askpass",
            host: "B",
        },
        "ssh" | "sftp" => Options { data: "i p P l c m", output: "E", opaque: "o F L R D W S", host: "J" },
        "nc" | "ncat" | "netcat" => Options { opaque: "e c l exec sh-exec listen", host: "x", ..Options::default() },
        _ => Options::default(),
    }
}

/// The endings of the names of variables and options that redirect traffic, and of those that load code.
const REDIRECTS: &str = "proxy index_url default_index registry docker_host gh_host";
const LOADERS: &str = "ld_preload ld_audit dyld_insert_libraries bash_env prompt_command node_options perl5opt \
    git_ssh git_ssh_command sshcommand askpass hookspath fsmonitor insteadof upload_pack receive_pack";

impl Command {
    pub(super) fn client(&mut self, program: &str, arguments: &[Word]) {
        let (known, options) = (self.touches.len(), options(program));
        let valued = |name: &str| {
            !name.is_empty()
                && [options.data, options.output, options.opaque, options.host].iter().any(|list| among(list, name))
        };
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let (name, attached) = match word.text.strip_prefix('-') {
                None => ("", Some(word.text.as_str())),
                Some(long) if long.starts_with('-') => {
                    let long = long.trim_start_matches('-');
                    long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)))
                }
                Some(cluster) => cluster
                    .char_indices()
                    .find_map(|(at, _)| {
                        Some((cluster.get(at..=at).filter(|name| valued(name))?, cluster.get(at + 1..)))
                    })
                    .map_or(("", None), |(name, rest)| (name, rest.filter(|rest| !rest.is_empty()))),
            };
            let value = match attached {
                Some(value) => Some(word.part(value)),
                None if valued(name) => words.next().cloned(),
                None => None,
            };
            let Some(value) = value else { continue };
            let is = |list: &str| !name.is_empty() && among(list, name);
            if is(options.opaque) || value.computed {
                self.unknown(&word.text);
            } else if is(options.output) {
                self.writes(&value);
            } else if is(options.data) {
                self.may_read(&value);
            } else if value.text.parse::<u16>().is_err() {
                let url = program == "curl" && !word.text.starts_with('-');
                self.touches.push(Touch::Host(if url { value.text } else { host(&value.text) }));
                if program == "ssh" && !word.text.starts_with('-') {
                    // Options may also follow the host.
                    match words.as_slice().first() {
                        Some(option) if option.text.starts_with('-') => self.unknown(&option.text),
                        _ => self.joined(words),
                    }
                    break;
                }
            }
        }
        if !self.touches.iter().skip(known).any(|touch| matches!(touch, Touch::Host(_))) {
            self.unknown(program);
        }
    }

    /// Takes in a variable or long option with its value.
    pub(super) fn setting(&mut self, name: &str, value: &Word) {
        let name = name.to_ascii_lowercase().replace('-', "_");
        let ends_in = |endings: &str| endings.split(' ').any(|ending| name.ends_with(ending));
        if ends_in(LOADERS) {
            self.unknown(&name);
        } else if ends_in(REDIRECTS) && !ends_in("no_proxy noproxy") && !value.text.is_empty() {
            self.each(&[value], |text| Touch::Host(host(text)));
        }
    }

    pub(super) fn git(&mut self, arguments: &[Word]) {
        let mut rest = arguments;
        while let Some((option, after)) = rest.split_first().filter(|(word, _)| word.text.starts_with('-')) {
            let valued = among("-C -c --git-dir --work-tree --namespace", &option.text);
            if option.text == "-c" && after.first().is_some_and(|setting| setting.text.starts_with("alias.")) {
                self.unknown("git -c");
            }
            rest = after.get(usize::from(valued)..).unwrap_or_default();
        }
        let Some((verb, rest)) = rest.split_first() else { return };
        let names = operands(rest);
        let discards = match verb.text.as_str() {
            _ if verb.computed => return self.unknown("git"),
            "push" => {
                self.touches.push(Touch::Action("push"));
                // Git accepts any unambiguous start of a long option.
                let starts = ["+", ":", "--for", "--mi", "--de", "--pru"];
                has_option(rest, "fd", "")
                    || rest.iter().any(|word| starts.iter().any(|start| word.text.starts_with(start)))
            }
            "reset" => has_option(rest, "", "hard"),
            "clean" => !has_option(rest, "n", "dry-run"),
            "branch" => has_option(rest, "D", ""),
            _ => false,
        };
        self.touches.extend(discards.then_some(Touch::Action("overwrite")));
        if among("clone push pull fetch remote submodule ls-remote archive", &verb.text) {
            let remote = |word: &&Word| {
                let host = word.text.split_once(':').filter(|(host, _)| *host != "file");
                word.computed || host.is_some_and(|(host, rest)| host.contains('.') || rest.starts_with("//"))
            };
            self.remotes(&names.into_iter().filter(remote).collect::<Vec<_>>());
        }
    }

    pub(super) fn remotes(&mut self, words: &[&Word]) {
        self.each(words, |text| Touch::Host(host(text)));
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
