//! Splits a call's arguments into scalars, each with its rule.

use std::borrow::Cow;

use foldhash::HashSet;

use crate::{
    policy::{Kind, Param, Paths, Tool, guess_param},
    read::{Document, Format, NodeId, Shape},
};

/// The most bytes of arguments that one call may have.
pub const MAX_ARGUMENT_BYTES: usize = 4 << 20;
/// The most scalars that one call's arguments may have.
pub const MAX_ARGUMENTS: usize = 10_000;

/// One scalar among a call's arguments.
#[derive(Clone)]
pub(super) struct Argument<'p> {
    /// Its dotted path. Lists add nothing to a path.
    pub path: String,
    pub param: Cow<'p, Param>,
    pub text: String,
    pub shape: Shape,
    /// The policy does not list it.
    pub guessed: bool,
}

/// The error says what is wrong, without repeating any of the text.
pub(super) fn split<'p>(tool: &'p Tool, paths: &Paths, json: &str) -> Result<Vec<Argument<'p>>, String> {
    if json.len() > MAX_ARGUMENT_BYTES {
        return Err(format!("the arguments have {} bytes, and the limit is {MAX_ARGUMENT_BYTES}", json.len()));
    }
    let json = if json.trim().is_empty() { "{}" } else { json };
    let document = Document::read(json, &Format::Json).map_err(|_| "the arguments are not valid JSON")?;
    if !matches!(document.node(Document::ROOT).shape, Shape::Map | Shape::Null) {
        return Err("the arguments are not a JSON object".into());
    }
    let mut splitter = Splitter { tool, document, arguments: Vec::new() };
    splitter.node(Document::ROOT, "", None, false)?;
    let mut arguments = splitter.arguments;
    // Under whatever name an unlisted parameter takes a protected file, it is a path as well.
    let files = arguments.iter().filter(|argument| names_protected(argument, paths));
    let files: Vec<_> = files.map(|file| Argument { param: Cow::Owned(Kind::Path.into()), ..file.clone() }).collect();
    arguments.extend(files);
    Ok(arguments)
}

fn names_protected(argument: &Argument<'_>, paths: &Paths) -> bool {
    let text = argument.text.trim();
    let file_like = || {
        let url = text.contains("://") && !text.starts_with("file:");
        text.contains(['.', '/', '\\', '_'])
            && text.contains(char::is_alphabetic)
            && !text.contains(char::is_whitespace)
            && !url
    };
    argument.guessed && matches!(argument.param.kind, Kind::Any | Kind::Id) && file_like() && {
        let path = paths.base.join(text);
        !path.is_overlong() && paths.is_protected(&path)
    }
}

struct Splitter<'p, 'j> {
    tool: &'p Tool,
    document: Document<'j>,
    arguments: Vec<Argument<'p>>,
}

impl<'p> Splitter<'p, '_> {
    fn node(&mut self, id: NodeId, path: &str, outer: Option<&'p Param>, nested: bool) -> Result<(), String> {
        let param =
            self.tool.params.iter().find(|(pattern, _)| matches(pattern, path)).map(|(_, param)| param).or(outer);
        let node = self.document.node(id);
        let shape = node.shape;
        if node.is_scalar() {
            // Frameworks turn a list or object that was sent as a string back into one, so it is judged as one.
            let text_kind = param.is_some_and(|param| {
                matches!(param.kind, Kind::Prose | Kind::Free | Kind::Shell | Kind::Phrase | Kind::Exact)
            });
            if shape == Shape::Text && !text_kind && !nested && node.text.trim_start().starts_with(['[', '{']) {
                let inner = self.document.nest(id, &Format::Json).or_else(|_| self.document.nest(id, &Format::Python));
                if let Ok(inner) = inner {
                    return self.node(inner, path, outer, true);
                }
            }
            return self.push(path, param, self.document.node(id).text.to_string(), shape);
        }
        let elements = || self.document.children(id).map(|child| &self.document.node(child).text);
        let is_shell = || param.map_or_else(|| guess_param(path).kind, |param| param.kind) == Kind::Shell;
        // A list is a program with its arguments, or several commands. It is judged as both.
        if shape == Shape::List
            && is_shell()
            && elements().next().is_some_and(|first| !first.contains(char::is_whitespace))
        {
            let command = elements().map(|word| format!("'{}' ", word.replace('\'', "'\\''"))).collect();
            self.push(path, param, command, Shape::Text)?;
        }
        let mut keys = HashSet::default();
        for child in self.document.children(id).collect::<Vec<_>>() {
            let key = self.document.node(child).key.to_string();
            // Some decoders match keys without regard to case, so those count as repeated too.
            if shape == Shape::Map && !keys.insert(key.to_uppercase().to_lowercase()) {
                return Err("the arguments repeat a key".into());
            }
            // A key can be data as well, in a map from accounts to sums, say.
            if !key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_') && id != Document::ROOT {
                self.push(path, param.filter(|param| param.is_unguarded()), key.clone(), Shape::Text)?;
            }
            let inner = match (shape, path) {
                (Shape::List, _) => path.to_owned(),
                (_, "") => key,
                _ => format!("{path}.{key}"),
            };
            self.node(child, &inner, param, nested)?;
        }
        Ok(())
    }

    fn push(&mut self, path: &str, param: Option<&'p Param>, text: String, shape: Shape) -> Result<(), String> {
        if self.arguments.len() >= MAX_ARGUMENTS {
            return Err(format!("the arguments hold more than the limit of {MAX_ARGUMENTS} values"));
        }
        if shape != Shape::Null && (!text.trim().is_empty() || param.is_some_and(|param| param.one_of.is_some())) {
            let (guessed, param) =
                (param.is_none(), param.map_or_else(|| Cow::Owned(guess_param(path)), Cow::Borrowed));
            self.arguments.push(Argument { path: path.into(), param, text, shape, guessed });
        }
        Ok(())
    }
}

/// Whether a policy's dotted pattern, in which `*` is any key, names this path.
pub(super) fn matches(pattern: &str, path: &str) -> bool {
    let mut keys = path.split('.');
    let fits = |wanted: &str| keys.next().is_some_and(|key| wanted == "*" || wanted.eq_ignore_ascii_case(key));
    !path.is_empty() && pattern.split('.').all(fits) && keys.next().is_none()
}
