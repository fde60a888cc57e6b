//! The files that a command reads, writes and removes, from each folder that it may be in.

use super::{
    Command, Touch, Word,
    programs::{among, has_option, operands},
};
use crate::value::AbsolutePath;

/// The most folders that a command may be in at one point, after `cd`s that may have failed.
const MAX_FOLDERS: usize = 16;
/// No file system takes a longer name.
const MAX_NAME_BYTES: usize = 1024;

impl Command {
    pub(super) fn files(&mut self, program: &str, arguments: &[Word]) {
        let names = operands(arguments);
        match program {
            "cd" | "pushd" if names.is_empty() && !arguments.is_empty() => self.unknown(program),
            "cd" | "pushd" => self.enter(names.first().copied().unwrap_or(&Word::default().part("~"))),
            "popd" => self.unknown(program),
            "rm" | "rmdir" | "shred" | "unlink" => names.iter().for_each(|name| self.path(name, Touch::Delete)),
            "cp" | "mv" | "ln" | "install" | "scp" | "rsync" => self.copy(program, arguments),
            "tee" | "touch" | "mkdir" | "chmod" | "chown" | "truncate" => {
                names.iter().for_each(|name| self.writes(name))
            }
            "sed" if has_option(arguments, "i", "in-place") => names.iter().for_each(|name| self.writes(name)),
            "dd" => names.iter().for_each(|name| self.writes(&name.part(name.text.trim_start_matches("of=")))),
            "zip" => names.iter().take(1).for_each(|name| self.writes(name)),
            "tar" => {
                let modes = arguments.first().filter(|word| !word.text.starts_with('-'));
                let creates = has_option(arguments, "cru", "create append update")
                    || modes.is_some_and(|modes| modes.text.contains(['c', 'r', 'u']));
                let archive =
                    value_of(arguments, "-f --file").or(names.get(usize::from(modes.is_some())).copied().cloned());
                let output = if creates { archive } else { value_of(arguments, "-C --directory") };
                output.iter().for_each(|name| self.writes(name));
            }
            "sort" | "base" | "gpg" | "openssl" | "unzip" => {
                let options = if program == "unzip" { "-d" } else { "-o -out --output" };
                value_of(arguments, options).iter().for_each(|name| self.writes(name));
            }
            _ => {}
        }
    }

    /// The destination is the copy's new name, or the folder that takes it.
    fn copy(&mut self, program: &str, arguments: &[Word]) {
        let mut sources = operands(arguments);
        let connects = among("scp rsync", program);
        let is_remote = |word: &&Word| connects && (word.computed || word.text.contains(':'));
        self.remotes(&sources.iter().copied().filter(is_remote).collect::<Vec<_>>());
        let folder = value_of(arguments, "-t --target-directory").filter(|_| !connects);
        let Some(destination) = folder.as_ref().or_else(|| sources.pop()).filter(|word| !is_remote(word)) else {
            return;
        };
        let is_folder = destination.text.ends_with(['/', '.', '~']);
        if !is_folder {
            self.writes(destination);
        }
        for source in sources.into_iter().filter(|source| source.text != destination.text) {
            let path = if connects { &source.text } else { source.text.trim_end_matches('/') };
            let text = format!("{}/{}", destination.text, path.rsplit(['/', ':']).next().unwrap_or_default());
            let computed = source.computed || destination.computed;
            if is_folder || !AbsolutePath::default().join(&destination.text).looks_like_file() {
                self.writes(&Word { text, computed, globbed: source.globbed || destination.globbed });
            }
            if among("mv ln", program) {
                self.writes(source);
            }
        }
    }

    fn enter(&mut self, folder: &Word) {
        if folder.computed || folder.text.len() > MAX_NAME_BYTES {
            return self.unknown(&folder.text);
        }
        self.folders = self.resolved(&folder.text);
    }

    /// Adds to the folders that the command may be in.
    pub(super) fn may_be_in(&mut self, folders: &[String]) {
        self.folders.extend_from_slice(folders);
        self.folders.sort();
        self.folders.dedup();
        if self.folders.len() > MAX_FOLDERS {
            self.folders.truncate(1);
            self.unknown("cd");
        }
    }

    /// A word may name a file, also after `--option=` or curl's `@` and `<`.
    pub(super) fn may_read(&mut self, word: &Word) {
        let path = word.path();
        let file = path.rsplit(['=', '@', '<']).next().unwrap_or_default();
        let file = if file.len() < path.len() { file.split(';').next().unwrap_or_default() } else { file };
        let is_url = file.contains("://") && !file.to_ascii_lowercase().starts_with("file:");
        let is_text = file.split('/').any(|name| name.len() > MAX_NAME_BYTES);
        if !file.is_empty() && !file.starts_with('-') && !is_url && !is_text {
            self.reach(file, Touch::Read);
        }
    }

    pub(super) fn writes(&mut self, word: &Word) {
        if word.text != "-" {
            self.path(word, Touch::Write);
        }
    }

    pub(super) fn path(&mut self, word: &Word, touch: fn(String) -> Touch) {
        if word.computed {
            return self.unknown(&word.text);
        }
        self.reach(&word.path(), touch);
    }

    fn reach(&mut self, path: &str, touch: fn(String) -> Touch) {
        let paths = self.resolved(path);
        self.touches.extend(paths.into_iter().map(touch));
    }

    fn resolved(&mut self, path: &str) -> Vec<String> {
        let work = self.folders.iter().map(|folder| folder.len() + path.len()).sum();
        if path.starts_with(['/', '~']) || path.contains("://") {
            return vec![path.into()];
        }
        if !self.parser.spend(work) {
            self.unknown(path);
            return Vec::new();
        }
        self.folders
            .iter()
            .map(|folder| if folder.is_empty() { path.into() } else { format!("{folder}/{path}") })
            .collect()
    }
}

/// The value of the first of these options, attached by `=` or in the next word.
fn value_of(arguments: &[Word], options: &str) -> Option<Word> {
    (1..).zip(arguments).find_map(|(next, word)| match word.text.split_once('=') {
        Some((name, value)) => among(options, name).then(|| word.part(value)),
        None => arguments.get(next).filter(|_| among(options, &word.text)).cloned(),
    })
}
