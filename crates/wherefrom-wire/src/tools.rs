//! Tool definitions, in any of the APIs' shapes.

use wherefrom_core::event::{Event, ToolDefinition};

use crate::{Result, json::Object};

/// The event for a list of tools.
pub(crate) fn event(list: &[&str]) -> Result<Event<'static>> {
    let mut definitions = Vec::new();
    for tool in list {
        let tool = Object::parse(tool)?;
        // A namespace holds tools of its own.
        let inner = tool.list("tools")?.into_iter().map(Object::parse).collect::<Result<Vec<_>>>()?;
        for tool in inner
            .into_iter()
            .chain([tool.object("function")?.unwrap_or(tool)])
            .filter(|tool| tool.get("name").is_some())
        {
            let schema = tool.get("parameters").or(tool.get("input_schema")).unwrap_or("{}");
            definitions.push(ToolDefinition { name: tool.text("name").into(), schema: schema.to_owned().into() });
        }
    }
    Ok(Event::Tools(definitions))
}
