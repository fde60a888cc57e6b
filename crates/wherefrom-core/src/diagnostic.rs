//! Faults in a settings file, shown as a compiler would show them.

use std::{fmt, ops::Range, sync::Arc};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;

/// The text of a policy or profile, with the name to show in messages.
#[derive(Clone, Debug)]
pub struct SourceFile {
    name: Arc<str>,
    text: Arc<str>,
}

impl SourceFile {
    /// Names a text.
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    pub(crate) fn error(&self, span: Range<usize>, message: impl Into<String>, hint: impl Into<String>) -> Diagnostic {
        Diagnostic { file: self.clone(), span, message: message.into(), hint: hint.into(), warning: false }
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or(0..0);
            let message = error
                .message()
                .replace("unknown field", "unknown key")
                .replace("unknown variant", "unknown value")
                .replace("missing field", "missing key");
            match message.split_once(", expected ").filter(|_| message.starts_with("unknown")) {
                Some((fault, expected)) => {
                    let hint =
                        choices(fault.split('`').nth(1).unwrap_or_default(), expected.split('`').skip(1).step_by(2));
                    self.error(span, fault, hint)
                }
                None => {
                    let line =
                        self.text.get(..span.start).map_or(0, |before| before.rfind('\n').map_or(0, |at| at + 1));
                    let line = self.text.get(line..).and_then(|rest| rest.lines().next()).unwrap_or_default();
                    self.error(span, &message, syntax_hint(&message, line))
                }
            }
        })
    }
}

fn syntax_hint(message: &str, line: &str) -> &'static str {
    match () {
        () if line.contains(['“', '”', '‘', '’']) => "write straight quotes, not curly ones",
        () if line.trim_end().contains('\r') => "its lines end in CR alone; save it with LF",
        () if line.contains('\u{A0}') => "this line has a no-break space; write a plain one",
        () if line.starts_with("```") => "this is a Markdown fence; remove it, and the one at the end",
        () if message.contains("escape") => {
            "put patterns and Windows paths in 'single quotes', where a backslash is plain"
        }
        () if message.starts_with("missing key") => "add that key to this table",
        () if message.starts_with("duplicate") => "keep one of the two",
        () if message.starts_with("invalid type") => "write text in quotes, and a list in [brackets]",
        () => "the file is TOML: `key = \"text\"` lines under `[table]` headings",
    }
}

/// A hint for a name that is none of `known`.
pub(crate) fn choices<'k>(written: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let distance = |name: &&&str| strsim::osa_distance(name, &written.to_lowercase());
    match known.iter().min_by_key(distance).filter(|name| distance(name) <= 2) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "none is defined".into(),
        None => format!("use one of `{}`", known.join("`, `")),
    }
}

/// One fault or warning, with its place and a hint.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    file: SourceFile,
    span: Range<usize>,
    message: String,
    hint: String,
    warning: bool,
}

impl Diagnostic {
    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn as_warning(&self) -> Self {
        Self { warning: true, ..self.clone() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = &*self.file.text;
        let span = text.floor_char_boundary(self.span.start)..text.ceil_char_boundary(self.span.end);
        let snippet = Snippet::source(text).path(&*self.file.name).annotation(AnnotationKind::Primary.span(span));
        let level = if self.warning { Level::WARNING } else { Level::ERROR };
        let report = level.primary_title(&self.message).element(snippet).element(Level::HELP.message(&self.hint));
        out.write_str(&Renderer::plain().render(&[report]))
    }
}

/// Everything that is wrong with a policy or profile.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n"))]
pub struct Diagnostics(pub Vec<Diagnostic>);
