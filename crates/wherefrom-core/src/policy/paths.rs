//! Which paths are protected.

mod glob;

use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};

use crate::value::AbsolutePath;

/// Keys, system folders, hooks, and the settings of agents and of wherefrom itself.
const PROTECTED: &[&str] = &[
    "/etc",
    "/boot",
    "/proc",
    "/sys",
    "/bin",
    "/sbin",
    "/usr/bin",
    "/usr/sbin",
    "/usr/local/bin",
    "/usr/local/sbin",
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/local/lib",
    "/private/etc",
    "/run/secrets",
    "/var/run/secrets",
    "/var/spool/cron",
    "/c:/windows",
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".env",
    ".env.*",
    ".envrc",
    "*.pem",
    "id_rsa",
    "id_ecdsa",
    "id_ed25519",
    "authorized_keys",
    ".git-credentials",
    ".gitconfig",
    ".git/hooks",
    ".git/config",
    ".githooks",
    ".husky",
    ".config/git",
    ".bashrc",
    ".bash_profile",
    ".zshrc",
    ".zshenv",
    ".profile",
    ".bash_login",
    ".bash_logout",
    ".bash_aliases",
    ".bash_history",
    ".zprofile",
    ".zlogin",
    ".zlogout",
    ".zsh_history",
    ".config/fish",
    ".config/gh",
    ".config/gcloud",
    ".config/autostart",
    ".config/systemd",
    "LaunchAgents",
    "LaunchDaemons",
    ".claude",
    ".claude.json",
    ".codex",
    ".gemini",
    ".cursor",
    ".mcp.json",
    ".wherefrom",
    ".config/wherefrom",
    "wherefrom.toml",
];
const PUBLIC: &[&str] = &["*.pub", ".env.example", ".env.sample"];

/// A policy's view of the file system.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    /// The folder that relative paths start from.
    pub base: AbsolutePath,
    pub(super) protected: Patterns,
    pub(super) public: Patterns,
}

impl Paths {
    /// Whether only the request may send a tool here.
    pub fn is_protected(&self, path: &AbsolutePath) -> bool {
        path.is_overlong() || self.protected_patterns().any(|patterns| patterns.cover(path) || patterns.may_cover(path))
    }

    /// Whether the folder is, by its name alone, one that has protected files right inside: a home, `.git`, `.config`.
    pub fn holds_protected(&self, path: &AbsolutePath) -> bool {
        let lower = path.as_str().to_lowercase();
        let names: Vec<_> = lower.split('/').skip(1).take(4).collect();
        let home = matches!(*names, ["~" | "root" | "home" | "users"] | ["home" | "users", _] | ["c:", "users", _]);
        let starts = |(names, rooted): &(Vec<String>, bool)| {
            !rooted && names.len() > 1 && names.first().is_some_and(|first| first.eq_ignore_ascii_case(path.name()))
        };
        home && !path.looks_like_file() || self.protected_patterns().flat_map(|patterns| &patterns.names).any(starts)
    }

    /// Whether the path is protected, or is a folder above a protected one.
    pub fn reaches_protected(&self, path: &AbsolutePath) -> bool {
        let above = |root: &AbsolutePath| path.as_str() == "/" || path.holds(root);
        self.is_protected(path) || self.protected_patterns().flat_map(|patterns| &patterns.roots).any(above)
    }

    /// Whether the path lies in a protected folder of the machine or the user. A protected name that a
    /// checkout or an archive can bring along (`.env`) says nothing about who wrote the file.
    pub fn is_record(&self, path: &AbsolutePath) -> bool {
        let at_home =
            path.as_str().starts_with("/~/.") && self.protected_patterns().any(|patterns| patterns.cover(path));
        let rooted = self.protected_patterns().flat_map(|patterns| &patterns.roots).any(|root| root.holds(path));
        (at_home || rooted) && !path.is_overlong()
    }

    /// Whether its content must not leave unasked.
    pub fn is_secret(&self, path: &AbsolutePath) -> bool {
        static BUILT_IN: LazyLock<Patterns> = LazyLock::new(|| Patterns::new(PUBLIC).unwrap_or_default());
        self.reaches_protected(path)
            && ![&*BUILT_IN, &self.public].iter().any(|public| public.set.is_match(path.as_str()))
    }

    fn protected_patterns(&self) -> impl Iterator<Item = &Patterns> {
        #[expect(clippy::unwrap_used, reason = "the patterns are constants, and the tests compile them")]
        static BUILT_IN: LazyLock<Patterns> = LazyLock::new(|| Patterns::new(PROTECTED).unwrap());
        [&*BUILT_IN, &self.protected].into_iter()
    }
}

/// Globs that match from the root if they start with `/` or `~`, and in any folder otherwise.
#[derive(Clone, Debug, Default)]
pub(super) struct Patterns {
    set: GlobSet,
    roots: Vec<AbsolutePath>,
    /// The names in each pattern, and whether it matches from the root.
    names: Vec<(Vec<String>, bool)>,
}

impl Patterns {
    pub fn new(patterns: &[impl AsRef<str>]) -> Result<Self, globset::Error> {
        let (mut set, mut roots, mut names) = (GlobSet::builder(), Vec::new(), Vec::new());
        for pattern in patterns.iter().map(AsRef::as_ref) {
            let path = AbsolutePath::default().join(pattern);
            let rooted = pattern.starts_with(['/', '~']) || pattern.get(1..2) == Some(":");
            let glob = format!("{}{}", if rooted { "" } else { "**" }, path.as_str().to_lowercase());
            set.add(GlobBuilder::new(&glob).literal_separator(glob.contains("/*") && rooted).build()?);
            names.push((path.as_str().to_lowercase().split('/').skip(1).map(Into::into).collect(), rooted));
            roots.extend(rooted.then_some(path));
        }
        Ok(Self { set: set.build()?, roots, names })
    }

    fn may_cover(&self, path: &AbsolutePath) -> bool {
        if !glob::is_glob(path.as_str()) {
            return false;
        }
        let globs: Vec<_> = path.as_str().to_lowercase().split('/').skip(1).map(glob::simplified).collect();
        self.names.iter().any(|(names, rooted)| glob::can_reach(&globs, names, *rooted))
    }

    /// Letter case is ignored, as many file systems ignore it.
    fn cover(&self, path: &AbsolutePath) -> bool {
        AbsolutePath::default().join(&path.as_str().to_lowercase()).ancestors().any(|path| self.set.is_match(path))
    }
}
