//! RFC 5322 messages: a field for each header, by its lower-case name, then `text`, `html` and `attachments`.

use mail_parser::{HeaderValue, MessageParser, MessagePart, MimeHeaders, PartType};

use super::{Misfit, Shape, escape::Encoding, tree::Builder};

pub(super) fn read(tree: &mut Builder<'_>) -> Result<(), Misfit> {
    let source = tree.source;
    let message = MessageParser::default().parse(source).filter(|message| message.from().is_some());
    let message = message.ok_or_else(|| Misfit("it is not a mail message with a sender".into()))?;
    tree.open(Shape::Regions, 0);
    for header in message.headers() {
        let range = header.offset_start as usize..header.offset_end as usize;
        let written = tree.slice(range.clone());
        let start = range.start + written.len() - written.trim_start().len();
        // Only free text is decoded: an encoded display name must not turn into an address.
        let text = match &header.value {
            HeaderValue::Text(text) => text.to_string(),
            _ => written.split_whitespace().collect::<Vec<_>>().join(" "),
        };
        let name = header.name().to_ascii_lowercase();
        let name = if matches!(&*name, "text" | "html" | "attachments") { format!("header-{name}") } else { name };
        tree.key(name, header.offset_field as usize).scalar(
            Shape::Text,
            text,
            start..start + written.trim().len(),
            Encoding::Header,
        );
    }
    for (id, part) in (0..).zip(&message.parts) {
        let range = part.offset_body as usize..part.offset_end as usize;
        let (key, text) = match &part.body {
            PartType::Multipart(_) => continue,
            PartType::Text(text) if !message.attachments.contains(&id) => ("text", text.to_string()),
            PartType::Html(text) if !message.attachments.contains(&id) => ("html", text.to_string()),
            _ => {
                let name = part.attachment_name().unwrap_or_default().to_owned();
                tree.key("attachments", range.start).scalar(
                    Shape::Text,
                    name,
                    range.start..range.start,
                    Encoding::Header,
                );
                tree.region("attached", range);
                continue;
            }
        };
        let encoding = encoding(part, tree.slice(range.clone()) == text);
        tree.key(key, range.start).scalar(Shape::Text, text, range, encoding);
    }
    tree.close(source.len());
    Ok(())
}

fn encoding(part: &MessagePart<'_>, unchanged: bool) -> Encoding {
    match part.encoding {
        mail_parser::Encoding::QuotedPrintable => Encoding::QuotedPrintable,
        mail_parser::Encoding::Base64 => Encoding::Base64,
        mail_parser::Encoding::None if unchanged => Encoding::Verbatim,
        mail_parser::Encoding::None => Encoding::Header,
    }
}

/// Whether an `Authentication-Results` value is the verdict of one of `servers` that the sender's domain passed.
pub(super) fn authenticates(results: &str, sender: &str, servers: &[String]) -> bool {
    // Comments and quoted strings can repeat what the sender wrote, so they are dropped first.
    let (mut plain, mut depth, mut quoted) = (String::new(), 0_usize, false);
    for c in results.to_ascii_lowercase().chars() {
        match c {
            '\\' => return false,
            '"' if depth == 0 => quoted = !quoted,
            '(' if !quoted => depth += 1,
            ')' if !quoted => depth = depth.saturating_sub(1),
            _ if depth == 0 && !quoted => plain.push(c),
            _ => {}
        }
    }
    let domain = sender.rsplit('@').next().unwrap_or_default();
    let mut clauses = plain.split(';').map(|clause| clause.split_whitespace().collect::<Vec<_>>());
    let own = clauses.next().and_then(|words| words.first().copied());
    let passes = |words: &[&str], method: &str, property: &str| {
        words.first() == Some(&method) && words.iter().any(|word| word.strip_prefix(property) == Some(domain))
    };
    own.is_some_and(|own| servers.iter().any(|server| server.eq_ignore_ascii_case(own)))
        && clauses.any(|words| passes(&words, "dmarc=pass", "header.from=") || passes(&words, "dkim=pass", "header.d="))
}
