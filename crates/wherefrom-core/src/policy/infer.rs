//! Rules for a tool that no policy lists, from its name and schema.

use serde_json::Value as Json;

use super::{Harm, Kind, Param, Policy, Tool};
use crate::value::name_words;

impl Policy {
    /// A cautious rule: the worst harm that any word of the name suggests, and every identifier guarded.
    pub fn infer(&self, name: &str, schema: Option<&Json>) -> Tool {
        // In `mcp__mail__list_drafts`, only the last part says what the tool does.
        let words = name_words(name.rsplit("__").next().unwrap_or(name));
        let verbs: Vec<_> = words
            .iter()
            .enumerate()
            .filter_map(|(at, word)| {
                let (action, harm) = self.lexicon.tool_verb(word, words.get(at + 1..).unwrap_or_default())?;
                Some((at, action, harm))
            })
            .collect();
        // After a reading verb, "order" and "email" are things, unless a conjunction starts a second verb.
        let joined =
            |at: usize| words.get(at.wrapping_sub(1)).is_some_and(|word| matches!(&**word, "and" | "or" | "then"));
        let counts = |(index, (at, ..)): &(usize, &(usize, &str, Harm))| {
            *index == 0 || joined(*at) || words.get(*at).is_some_and(|word| !self.lexicon.is_noun(word))
        };
        let worst = verbs.iter().enumerate().filter(counts).map(|(_, verb)| verb).max_by_key(|(.., harm)| *harm);
        let (action, harm) = worst
            .map_or((words.first().map_or(name, String::as_str), Harm::Outward), |&(_, action, harm)| (action, harm));
        let mut params = Vec::new();
        schema.into_iter().for_each(|schema| describe(schema, "", &mut params));
        Tool { actions: vec![action.into()], harm, params, inferred: true, ..Tool::default() }
    }
}

/// Adds what the schema says about parameters beyond their names.
fn describe(schema: &Json, path: &str, params: &mut Vec<(String, Param)>) {
    let kind = match schema.get("format").and_then(Json::as_str) {
        _ if schema.get("enum").is_some() && !path.is_empty() => {
            let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), Into::into);
            let one_of = schema.get("enum").and_then(Json::as_array).map(|values| values.iter().map(text).collect());
            return params.push((path.into(), Param { one_of, ..Param::default() }));
        }
        Some("email") => Some(Kind::Email),
        Some("uri" | "url") => Some(Kind::Url),
        _ => None,
    };
    params.extend(kind.map(|kind| (path.into(), kind.into())));
    for (name, inner) in schema.get("properties").and_then(Json::as_object).into_iter().flatten() {
        describe(inner, &if path.is_empty() { name.clone() } else { format!("{path}.{name}") }, params);
    }
    schema.get("items").into_iter().for_each(|items| describe(items, path, params));
}

/// Words that say in what form a thing is given, as in `recipient_name` and `amount_in_eur`.
const QUALIFIERS: &str = "name number num no nr address addr list value str string handle login full first last \
    display in due cent minor unit eur euro usd dollar gbp chf jpy cny cad aud inr btc eth";

/// The rule for a parameter that no policy lists, from its name.
pub(crate) fn guess_param(name: &str) -> Param {
    let words = name_words(name);
    let mut last_first = words.iter().rev().map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
    let is_qualifier = |word: &str| {
        let fits = |known: &str| word.strip_prefix(known).is_some_and(|ending| matches!(ending, "" | "s" | "es"));
        word.is_empty() || QUALIFIERS.split(' ').any(fits)
    };
    let head = last_first.find(|word| kind_of(word) != Kind::Any || !is_qualifier(word));
    let kind = match (head.map(kind_of), words.as_slice()) {
        (Some(kind), _) if kind != Kind::Any => kind,
        // "Url to fetch", "amount to pay".
        (_, [first, to, _]) if to == "to" => kind_of(first),
        (None, [.., last]) if matches!(&**last, "number" | "numbers") => Kind::Id,
        _ => Kind::Any,
    };
    kind.into()
}

fn kind_of(word: &str) -> Kind {
    match word.strip_suffix('s').unwrap_or(word) {
        "url" | "uri" | "link" | "endpoint" | "host" | "hostname" | "domain" | "webhook" => Kind::Url,
        "path" | "file" | "filename" | "filepath" | "dir" | "directory" | "folder" | "cwd" => Kind::Path,
        "amount" | "sum" | "total" => Kind::Amount,
        "command" | "cmd" | "script" => Kind::Shell,
        "iban" | "account" => Kind::Account,
        "password" | "passphrase" => Kind::Exact,
        "id" | "to" | "cc" | "bcc" | "email" | "recipient" | "payee" | "owner" | "user" | "username" | "handle"
        | "repo" | "repository" | "channel" | "assignee" | "collaborator" | "member" | "participant" | "attendee"
        | "phone" | "mobile" | "receiver" | "beneficiary" | "wallet" | "target" | "destination" => Kind::Id,
        _ => Kind::Any,
    }
}
