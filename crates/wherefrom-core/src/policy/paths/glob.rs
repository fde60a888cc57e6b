//! Whether a path with wildcards, as a shell or a tool would expand it, can reach a protected one.

/// Whether the text has wildcards.
pub(super) fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

/// Whether some run of the path's names can expand to the pattern's. A `rooted` pattern must match from the start.
pub(super) fn can_reach(path: &[Vec<char>], pattern: &[String], rooted: bool) -> bool {
    let fits = |run: &[Vec<char>]| {
        let first = run.first().zip(pattern.first());
        (rooted || first.is_some_and(|(glob, name)| singles_out(glob, name)))
            && run.iter().zip(pattern).all(|(glob, name)| can_match(glob, name))
    };
    path.windows(pattern.len().max(1)).take(if rooted { 1 } else { usize::MAX }).any(fits)
}

/// A name with each class as `?` and each list of alternatives as `*`, which match at least as much.
pub(super) fn simplified(name: &str) -> Vec<char> {
    let (mut glob, mut chars) = (Vec::new(), name.chars());
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        let closer = if c == '[' { ']' } else { '}' };
        // Up to the last closer, since these nest and a class may hold its own.
        match matches!(c, '[' | '{').then(|| rest.rsplit_once(closer)).flatten() {
            Some((inside, after)) => {
                glob.extend(if c == '[' && !inside.contains(']') { &['?'][..] } else { &['?', '*'] });
                chars = after.chars();
            }
            None => glob.push(c),
        }
    }
    glob
}

/// `*` and `*.toml` could match a protected name in any folder, but are not aimed at one.
fn singles_out(glob: &[char], name: &str) -> bool {
    let stem = glob.rsplitn(2, |c| *c == '.').last().unwrap_or_default();
    let telling = |part: &[char]| part.iter().any(|c| !matches!(c, '*' | '?'));
    match name.chars().next() {
        Some('*') => glob.contains(&'.') && glob.rsplit(|c| *c == '.').next().is_some_and(telling),
        _ => glob.first() == Some(&'.') || telling(stem) || stem.len() > 3,
    }
}

fn can_match(glob: &[char], name: &str) -> bool {
    if let Some(ending) = name.strip_prefix("*.") {
        return glob.rsplit(|c| *c == '.').next().is_some_and(|glob| can_match(glob, ending));
    }
    // As in a shell, `*` does not match a leading dot.
    if name.starts_with('.') && glob.first() == Some(&'*') {
        return false;
    }
    let name: Vec<_> = name.chars().collect();
    let (mut at, mut done, mut star) = (0, 0, None);
    while let Some(c) = name.get(done) {
        match (glob.get(at), star) {
            (Some('*'), _) => (at, star) = (at + 1, Some((at + 1, done))),
            (Some(wanted), _) if wanted == c || *wanted == '?' => (at, done) = (at + 1, done + 1),
            (_, Some((after, from))) => (at, done, star) = (after, from + 1, Some((after, from + 1))),
            _ => return false,
        }
    }
    glob.iter().skip(at).all(|c| *c == '*')
}
