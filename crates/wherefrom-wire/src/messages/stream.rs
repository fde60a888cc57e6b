//! The events of a streamed message.

use serde_json::{Map, Value};

use crate::{
    Result, Role,
    json::{self, Object},
    stream::{Accumulator, Step, merge},
};

#[derive(Default)]
pub(super) struct Events {
    message: Map<String, Value>,
    blocks: Vec<Block>,
    done: bool,
    irregular: bool,
}

struct Block {
    fields: Map<String, Value>,
    /// The JSON text of its input as it opened, and as the deltas gave it. Parsing would hide a repeated key.
    input: (Option<String>, String),
    role: Role,
    open: bool,
}

impl Block {
    fn new(json: &str, open: bool) -> Result<Self> {
        let block = Object::parse(json)?;
        let part = super::part(&block);
        let role = match (part.call, part.hosted) {
            (Some(_), _) => Role::Guarded,
            (_, true) => Role::Hosted,
            _ => Role::Content,
        };
        Ok(Self { fields: json::parse(json)?, input: (block.get("input").map(Into::into), String::new()), role, open })
    }

    fn finish(self) -> Result<String> {
        let block = Value::Object(self.fields).to_string();
        let input = match self.input {
            (opened, given) if given.is_empty() => opened,
            (_, given) if json::parse::<serde::de::IgnoredAny>(&given).is_ok() => Some(given),
            // The gate denies arguments that are not an object.
            (_, broken) => Some(json::quote(&broken)),
        };
        input.map_or(Ok(block.clone()), |input| json::with(&block, &[("input", &input)]))
    }
}

impl Accumulator for Events {
    fn take(&mut self, data: &str) -> Result<Step> {
        let event = Object::parse(data)?;
        let (index, next) = (event.number("index"), self.blocks.len() as u64);
        let block = index.and_then(|index| self.blocks.get_mut(index as usize));
        Ok(match (&*event.text("type"), block) {
            ("message_start", _) => {
                let message = Object::parse(event.need("message")?)?;
                let blocks = message.list("content")?;
                // A message can open with whole blocks in it, calls included.
                self.irregular |= !blocks.is_empty() || !self.message.is_empty();
                self.blocks = blocks.into_iter().map(|block| Block::new(block, false)).collect::<Result<_>>()?;
                self.message = json::parse(message.json)?;
                if self.irregular { Role::Guarded } else { Role::Opening }.into()
            }
            ("content_block_start", _) if index == Some(next) => {
                let block = self.blocks.push_mut(Block::new(event.need("content_block")?, true)?);
                Step {
                    text: block.fields.get("text").and_then(Value::as_str).map(Into::into),
                    index,
                    ..block.role.into()
                }
            }
            ("content_block_delta", Some(block)) => {
                let mut delta: Map<String, Value> = json::parse(Object::parse(event.need("delta")?)?.json)?;
                delta.remove("type");
                block.input.1.extend(delta.remove("partial_json").as_ref().and_then(Value::as_str));
                if let Some(citation) = delta.remove("citation") {
                    delta.insert("citations".into(), vec![citation].into());
                }
                let text = delta.get("text").and_then(Value::as_str).map(Into::into);
                merge(&mut block.fields, delta);
                Step { text, index, ..block.role.into() }
            }
            ("content_block_stop", Some(block)) => {
                block.open = false;
                Step { ends_text: true, index, ..block.role.into() }
            }
            ("content_block_start" | "content_block_delta" | "content_block_stop", _) => {
                return Err("its blocks are out of order".into());
            }
            ("message_delta", _) => {
                self.message.extend(json::parse::<Map<String, Value>>(event.need("delta")?)?);
                if let (Some(Value::Object(usage)), Some(more)) = (self.message.get_mut("usage"), event.get("usage")) {
                    usage.extend(
                        json::parse::<Map<String, Value>>(more)?.into_iter().filter(|(_, count)| !count.is_null()),
                    );
                }
                Role::Guarded.into()
            }
            ("message_stop", _) => {
                self.done = true;
                Role::Guarded.into()
            }
            ("error", _) => Role::Failure.into(),
            _ => Step::default(),
        })
    }

    fn is_done(&self) -> bool {
        self.done
    }

    fn finish(&mut self) -> Result<(String, bool)> {
        let cut_short = self.message.get("stop_reason").is_some_and(|reason| reason == "max_tokens");
        if !self.done
            || self.message.is_empty()
            || !cut_short && self.blocks.iter().any(|block| block.open && block.role == Role::Guarded)
        {
            return Err("the stream broke off".into());
        }
        let blocks = self.blocks.drain(..).map(Block::finish).collect::<Result<Vec<_>>>()?;
        let message = Value::Object(std::mem::take(&mut self.message)).to_string();
        Ok((json::with(&message, &[("content", &json::list(blocks.iter().map(String::as_str)))])?, !self.irregular))
    }
}
