//! What every way in turns its format into.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::read::{Document, Format, NodeId, Shape};

/// One thing that happens in a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event<'a> {
    /// The tools on offer from here on.
    Tools(Vec<ToolDefinition<'a>>),
    /// A user's turn, in its content parts.
    Request(Vec<Cow<'a, str>>),
    /// Input to the model that is neither a request nor a result.
    Context(Context, Cow<'a, str>),
    /// The model's text and its parallel calls.
    Turn {
        /// What it said.
        text: Cow<'a, str>,
        /// What it wants to call.
        calls: Vec<Call<'a>>,
    },
    /// What a tool returned.
    Result {
        /// The call that it answers.
        call: Cow<'a, str>,
        /// Its text.
        content: Cow<'a, str>,
        /// Whether it is a whole result in text.
        state: ResultState,
    },
    /// A person's answer to a question in the journal.
    Approval {
        /// The question's id.
        question: Cow<'a, str>,
        /// The answer.
        answer: Answer,
    },
}

/// A tool as the model is told of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolDefinition<'a> {
    /// Its name.
    pub name: Cow<'a, str>,
    /// The JSON Schema of its arguments, as JSON text.
    pub schema: Cow<'a, str>,
}

/// A call that the model proposes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call<'a> {
    /// The id by which its result will refer to it.
    pub id: Cow<'a, str>,
    /// The tool's name.
    pub tool: Cow<'a, str>,
    /// The arguments, as the JSON text that the model wrote.
    pub arguments: Cow<'a, str>,
}

impl<'a> Call<'a> {
    /// A call with this id, tool and JSON arguments.
    pub fn new(id: impl Into<Cow<'a, str>>, tool: impl Into<Cow<'a, str>>, arguments: impl Into<Cow<'a, str>>) -> Self {
        Self { id: id.into(), tool: tool.into(), arguments: arguments.into() }
    }
}

/// Who wrote a piece of context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Context {
    /// The system prompt, or facts that the application supplies. Its values are records.
    System,
    /// Text that a harness added, retrieved documents, or a sub-agent's prompt. It is untrusted.
    Harness,
    /// What a provider-hosted tool read. It is untrusted.
    Hosted,
    /// Input that cannot be seen, such as an image or a compacted history.
    Unseen,
}

/// How much of a result can be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResultState {
    /// All of it.
    #[default]
    Whole,
    /// The tool reported an error, whose text anyone may have written.
    Failed,
    /// Part of it is not text.
    Unreadable,
    /// The call was not run, so there is none, and the call has used nothing up.
    NotRun,
}

/// What a person answers to a question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// No.
    Refuse,
    /// Yes, to this call.
    Once,
    /// Yes, and to these values with this tool for the rest of the conversation. Only below grave harm.
    Conversation,
    /// Yes, and to these values with this tool in the caller's later conversations. Only below grave harm.
    Always,
}

impl Event<'_> {
    /// Feeds the event's meaning, not its JSON spelling, to a hash.
    pub fn digest(&self, hash: &mut blake3::Hasher) {
        match self {
            Self::Tools(tools) => {
                hash.update(b"T");
                for tool in tools {
                    text(hash, &tool.name);
                    json(hash, &tool.schema);
                }
            }
            Self::Request(parts) => {
                hash.update(b"U");
                parts.iter().for_each(|part| text(hash, part));
            }
            Self::Context(context, content) => text(hash.update(&[b'C', *context as u8]), content),
            Self::Turn { text: said, calls } => {
                text(hash.update(b"A"), said);
                for call in calls {
                    text(hash, &call.id);
                    text(hash, &call.tool);
                    json(hash, &call.arguments);
                }
            }
            Self::Result { call, content, state } => {
                text(hash.update(&[b'R', *state as u8]), call);
                // Hashed apart, the content starts on a block boundary, where the hash can use wide instructions.
                hash.update(blake3::hash(content.as_bytes()).as_bytes());
            }
            Self::Approval { question, answer } => text(hash.update(&[b'Y', *answer as u8]), question),
        }
    }
}

fn text(hash: &mut blake3::Hasher, text: &str) {
    hash.update(&(text.len() as u64).to_le_bytes()).update(text.as_bytes());
}

fn json(hash: &mut blake3::Hasher, source: &str) {
    match Document::read(source, &Format::Json) {
        Ok(document) => node(hash, &document, Document::ROOT),
        Err(_) => text(hash.update(b"?"), source),
    }
}

fn node(hash: &mut blake3::Hasher, document: &Document<'_>, id: NodeId) {
    let value = document.node(id);
    text(hash.update(&[value.shape as u8]), &value.key);
    let whole = value.text.strip_suffix(".0").filter(|_| value.shape == Shape::Number);
    text(hash, whole.unwrap_or(&value.text));
    let mut children: Vec<_> = document.children(id).collect();
    if value.shape == Shape::Map {
        children.sort_by_key(|&child| &document.node(child).key);
    }
    hash.update(&(children.len() as u64).to_le_bytes());
    children.into_iter().for_each(|child| node(hash, document, child));
}
