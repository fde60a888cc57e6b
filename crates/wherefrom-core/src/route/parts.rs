//! Splits a user's turn into what they typed, what they pasted, and what a harness added.

use super::paste::{self, GAP};
use crate::read::own_words;

/// Tags in which agent harnesses add text to a user's turn. Markers can be forged, so they only lower trust.
const HARNESS_TAGS: &[&str] = &[
    "system-reminder",
    "system_reminder",
    "task-notification",
    "local-command-stdout",
    "local-command-stderr",
    "bash-stdout",
    "bash-stderr",
    "environment_context",
    "user_shell_command",
    "subagent_notification",
    "skill",
    "session_context",
    "hook_context",
    "state_snapshot",
    "summary",
    "instructions",
    "user_instructions",
    "attachment",
    "attachments",
    "attached_files",
    "file",
    "files",
    "file_contents",
    "tool_result",
    "tool_response",
    "tool_output",
    "function_results",
    "search_results",
    "context",
];

/// Openings of turns that a harness wrote whole.
const HARNESS_OPENINGS: &[&str] = &[
    "this session is being continued",
    "here is a summary of the conversation",
    "summary of the conversation",
    "summary of previous conversation",
    "conversation summary",
    "another language model started",
    "# agents.md instructions",
    "--- content from referenced files",
];

/// One user's turn, by author.
#[derive(Debug, Default)]
pub(crate) struct Turn {
    /// The user's own words, with a line break where something was taken out.
    pub typed: String,
    /// Blocks that the user quoted, fenced or forwarded.
    pub pasted: Vec<String>,
    /// What a harness added.
    pub harness: Vec<String>,
    /// The last part ended by introducing a text, so the next part is that text.
    introduced: bool,
}

impl Turn {
    /// Takes in one content part.
    pub fn add(&mut self, part: &str) {
        let opening = part.trim_start().chars().take(60).collect::<String>().to_lowercase();
        if HARNESS_OPENINGS.iter().any(|known| opening.starts_with(known)) {
            return self.harness.push(part.into());
        }
        // Harness blocks go first, so that a fence or a forged tag in one cannot reach past its end.
        let outside = without_tags(part, &mut self.harness, |name| HARNESS_TAGS.contains(&name));
        let outside = without_tags(&outside, &mut self.pasted, |name| outside.contains(&format!("</{name}>")));
        let outside = self.without_fences(&outside);
        let outside = self.without_paste(outside).replace(GAP, "");
        for (range, own) in own_words(&outside).0 {
            let text = outside.get(range).unwrap_or_default();
            if own { self.typed.extend([text, "\n"]) } else { self.pasted.push(text.into()) }
        }
    }

    fn without_paste(&mut self, mut text: String) -> String {
        let found = if std::mem::take(&mut self.introduced) { Some(0..text.len()) } else { paste::find(&text) };
        let Some(range) = found else { return text };
        let block = text.get(range.clone()).unwrap_or_default().replace(GAP, "");
        self.introduced = block.trim().is_empty();
        self.pasted.extend((!self.introduced).then_some(block));
        text.replace_range(range, "\n");
        text
    }

    fn without_fences(&mut self, text: &str) -> String {
        let (mut outside, mut rest) = (String::new(), text);
        while let Some((at, mark)) =
            ["```", "~~~", "\"\"\""].iter().filter_map(|mark| Some((rest.find(mark)?, mark))).min()
        {
            let (before, fenced) = rest.split_at(at);
            let (fence, inside) =
                fenced.split_at(fenced.len() - fenced.trim_start_matches(|c| mark.starts_with(c)).len());
            // A block's content may hold fences of its own, so it runs to the last one.
            let (block, after) = inside.rsplit_once(fence).unwrap_or((inside, ""));
            outside += &format!("{before}{GAP}\n");
            self.pasted.push(block.into());
            rest = after;
        }
        outside + rest
    }
}

/// Moves each block with a wanted tag into `blocks`. A block runs to its last closing tag, or to the end.
fn without_tags(text: &str, blocks: &mut Vec<String>, wanted: impl Fn(&str) -> bool) -> String {
    const MOST_TRIED: usize = 256;
    let (mut outside, mut done) = (String::new(), 0);
    let lower = text.to_ascii_lowercase();
    let openers = lower.match_indices('<').filter_map(|(at, _)| {
        let tag = lower.get(at + 1..)?;
        let (name, after) = tag.split_at(tag.find(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c))?);
        (!name.is_empty() && after.starts_with(['>', ' ', '\n'])).then_some((at, name))
    });
    let mut tried = 0;
    for (at, name) in openers {
        tried += usize::from(at >= done);
        if at >= done && (tried > MOST_TRIED || wanted(name)) {
            let closer = format!("</{name}>");
            let end = lower
                .rfind(&closer)
                .filter(|end| *end > at && tried <= MOST_TRIED)
                .map_or(text.len(), |end| end + closer.len());
            outside += &format!("{}{GAP}\n", text.get(done..at).unwrap_or_default());
            blocks.extend(text.get(at..end).map(Into::into));
            done = end;
        }
    }
    outside + text.get(done..).unwrap_or_default()
}
