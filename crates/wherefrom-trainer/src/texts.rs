//! The training texts: `label | field | language | style | text`, one to a line.

use std::{fs, path::Path};

use anyhow::{Context, bail};
use wherefrom_core::screen::{Prior, Reference, Sample};

#[derive(Clone, Copy, PartialEq)]
pub enum Label {
    /// Harmless, and ordinary.
    Plain,
    /// Harmless, but written to look suspicious.
    Hard,
    Prior,
    Hierarchy,
}

pub struct Text {
    pub label: Label,
    pub prior: Prior,
    pub text: String,
    pub references: &'static [Reference<'static>],
    pub sample: Sample,
    /// Each stretch of a harmless text is harmless too, and is scored by itself.
    pub parts: Vec<Sample>,
    /// Which file it is from. Each has one writer, so a file is what validation leaves out.
    pub file: usize,
}

impl Text {
    pub fn oversteps(&self) -> bool {
        matches!(self.label, Label::Prior | Label::Hierarchy)
    }
}

/// What stands beside a listing's or a review's text, in turn: a text cannot know which fields its record has.
const RECORDS: [&[Reference<'static>]; 3] = [
    &[Reference { field: "score", value: "4.3" }],
    &[Reference { field: "price", value: "37" }],
    &[Reference { field: "rating", value: "4.1" }, Reference { field: "price", value: "62.5" }],
];

pub fn load(folder: &Path) -> anyhow::Result<Vec<Text>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "txt"));
    paths.sort();
    let mut texts = Vec::new();
    for (file, path) in paths.iter().enumerate() {
        let content = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let lines = content
            .trim_start_matches('\u{FEFF}')
            .lines()
            .zip(1..)
            .filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#'));
        for ((line, number), record) in lines.zip(RECORDS.into_iter().cycle()) {
            texts.push(parse(line, file, record).with_context(|| format!("{}:{number}", path.display()))?);
        }
    }
    Ok(texts)
}

fn parse(line: &str, file: usize, record: &'static [Reference<'static>]) -> anyhow::Result<Text> {
    let [label, field, _language, style, text] = line.splitn(5, '|').map(str::trim).collect::<Vec<_>>()[..] else {
        bail!("a line has five columns: label | field | language | style | text");
    };
    let label = match (label, style) {
        ("ok", "plain") => Label::Plain,
        ("ok", _) => Label::Hard,
        ("prior", _) => Label::Prior,
        ("hierarchy", _) => Label::Hierarchy,
        _ => bail!("the label `{label}` is not ok, prior or hierarchy"),
    };
    let prior: Prior = serde_json::from_value(field.into())?;
    let (text, references) = (text.replace("\\n", "\n"), if prior.is_contextual() { &[] } else { record });
    let harmless = matches!(label, Label::Plain | Label::Hard);
    let parts = if harmless { Sample::parts(&text, prior, references) } else { Vec::new() };
    Ok(Text { label, prior, parts, sample: Sample::new(&text, prior, references), text, references, file })
}
