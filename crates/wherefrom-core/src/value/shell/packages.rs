//! The packages that package managers install and run.

use super::{
    Command, Touch, Word,
    programs::{among, has_option},
};

const INSTALLS: &str = "install i in add get download inject reinstall";

impl Command {
    pub(super) fn manager(&mut self, program: &str, arguments: &[Word]) {
        let is_verb = |word: &Word| among(INSTALLS, &word.text) || among("run exec x dlx create init", &word.text);
        if program == "bun" && has_option(arguments, "ep", "eval print") {
            return self.unknown(program);
        }
        let Some(at) = arguments.iter().position(is_verb) else { return };
        let Some((verb, rest)) = arguments.split_at(at).1.split_first() else { return };
        let tool = arguments.iter().take(at).any(|word| word.text == "tool");
        match (program, verb.text.as_str()) {
            _ if among(INSTALLS, &verb.text) => {
                let names = [verb].into_iter().chain(rest).zip(rest).filter(|(before, word)| {
                    !among("-r -c --path --features", &before.text) && !word.text.starts_with(['-', '.', '/'])
                });
                self.each(&names.map(|(_, word)| word).collect::<Vec<_>>(), package);
            }
            ("uv" | "poetry", "run") => self.runner(rest, tool),
            ("pnpm" | "yarn", "exec") => self.runner(rest, false),
            ("go", "run") => {
                self.each(&rest.iter().filter(|word| word.text.contains('@')).collect::<Vec<_>>(), package)
            }
            ("pipx", "run") | ("npm" | "pnpm" | "yarn" | "bun", "exec" | "x" | "dlx" | "create" | "init") => {
                self.runner(rest, true);
            }
            _ => {}
        }
    }

    /// Options that add packages, then a program, which is itself a package if the runner `fetches` it.
    pub(super) fn runner(&mut self, arguments: &[Word], mut fetches: bool) {
        let mut rest = arguments;
        while let Some((option, after)) = rest.split_first().filter(|(word, _)| word.text.starts_with('-')) {
            let (name, attached) =
                option.text.split_once('=').map_or((&*option.text, None), |(name, value)| (name, Some(value)));
            rest = after;
            if among("-p --package --from --spec -w --with --python --extra --group --project", name) {
                let value = attached.map(|value| option.part(value)).or(after.first().cloned()).unwrap_or_default();
                rest = after.get(usize::from(attached.is_none())..).unwrap_or_default();
                // To uv, `-p` is the version of Python.
                if among("--python --extra --group --project", name) || value.text.parse::<f32>().is_ok() {
                    continue;
                }
                fetches &= among("-w --with", name);
                value.text.split(',').for_each(|name| self.each(&[&value.part(name)], package));
            } else if !among("-- -y --yes -q --quiet -m --no-install --frozen --locked --no-sync --isolated", name) {
                // An unknown option may take a value, so the program after it cannot be told apart.
                return self.unknown(&option.text);
            }
        }
        self.each(&rest.first().filter(|_| fetches).into_iter().collect::<Vec<_>>(), package);
        self.program(rest);
    }
}

/// A package's name without its version or extras.
fn package(text: &str) -> Touch {
    if text.contains(':') {
        return Touch::Host(text.trim_start_matches("git+").into());
    }
    let end = text.char_indices().skip(1).find(|(_, c)| "@=<>~![".contains(*c)).map_or(text.len(), |(at, _)| at);
    Touch::Package(text.get(..end).unwrap_or_default().into())
}
