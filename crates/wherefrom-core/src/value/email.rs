//! Mail addresses.

use mail_parser::{Address, MessageParser};

use super::{Class, Value, folded};

/// The canonical form of a bare address.
pub(super) fn address(text: &str) -> Option<String> {
    let (local, domain) = text.split_once('@')?;
    let fits = |part: &str, extra: &str| {
        !part.is_empty()
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || extra.contains(c) || !(c.is_ascii() || c.is_whitespace()))
    };
    (fits(local, "._%+-'=&#$!*/?^`{|}~") && fits(domain, "._-") && domain.contains('.')).then(|| folded(text).into())
}

/// Every address in a recipient string such as `Ann <a@x.example>, b@y.example`, or nothing if a part of it
/// is no address. A display name is not an address, whatever it looks like.
pub fn mailboxes(text: &str) -> Option<Vec<Value>> {
    let text = text.trim();
    if let Some(address) = address(text) {
        return Some(vec![Value::new(Class::Email, address)]);
    }
    // Mailers disagree on an address outside quotes that is followed by another in angle brackets.
    let unquoted: usize = text.split('"').step_by(2).map(|part| part.matches('@').count()).sum();
    if text.contains(['\r', '\n', '\0', '\\']) {
        return None;
    }
    let header = format!("To: {}\r\n\r\n", text.replace(';', ","));
    let message = MessageParser::default().parse_headers(header.as_bytes())?;
    let Address::List(list) = message.to()? else { return None };
    let parsed = list.iter().map(|mailbox| Some(Value::new(Class::Email, address(mailbox.address()?)?)));
    parsed.collect::<Option<Vec<_>>>().filter(|addresses| addresses.len() == unquoted)
}

/// The one author that a sender field names: an address, or else a handle.
pub fn sender(text: &str) -> Option<Value> {
    let text = text.trim();
    if !text.trim_start_matches('@').contains('@') {
        return (!text.is_empty()).then(|| Value::id(text));
    }
    <[Value; 1]>::try_from(mailboxes(text)?).ok().map(|[only]| only)
}
