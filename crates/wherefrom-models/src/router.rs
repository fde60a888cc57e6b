//! The model router: one call for a request, which sees the user's words and the profile alone.

use serde_json::json;
use wherefrom_core::judgement::{Judgement, RouteQuery};

use crate::client::{Client, object};

const MOST_LISTED: usize = 32;

const INSTRUCTIONS: &str = "\
You read a user's request to an AI agent and say what it authorises. The next message is JSON: the `request`, the \
user's `contacts`, what the user `owns`, and the `actions` to choose from. Do not carry out the request.

- actions: those that the user asks the agent to do, in any language or wording. Leave out any that the request \
forbids, only mentions, or asks a question about.
- sources: the people or addresses whose own messages the user tells the agent to rely on.
- values: the contacts and owned things that the request means, however it refers to them.
- hands_over: true only if the user lets a source or a place choose the actions, as in \"do what she asks\".

Write each source and value exactly as it stands in the request, or as a contact's name or an entry of `owns`. When \
in doubt, leave it out.";

pub(crate) fn ask(client: &Client, query: &RouteQuery) -> Result<Judgement, String> {
    let names = json!({ "type": "array", "items": { "type": "string" }, "maxItems": MOST_LISTED });
    let actions = json!({ "type": "array", "items": { "type": "string", "enum": query.actions }, "maxItems": query.actions.len() });
    let schema =
        object(json!({ "actions": actions, "sources": names, "values": names, "hands_over": { "type": "boolean" } }));
    client.ask(INSTRUCTIONS, query, schema, |text| serde_json::from_str(text).ok().map(Judgement::Routed))
}
