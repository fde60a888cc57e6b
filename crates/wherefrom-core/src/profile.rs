//! The user's own facts: addresses, resources, contacts and relays.

use aho_corasick::AhoCorasick;
use serde::Deserialize;
use toml::Spanned;

use crate::{
    diagnostic::{Diagnostics, SourceFile},
    value::{self, Class, Value},
};

/// What the user has told wherefrom about themselves. No outsider may be able to write it.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub(crate) me: Person,
    pub(crate) owns: Vec<Value>,
    pub(crate) mail_servers: Vec<String>,
    pub(crate) contacts: Vec<Person>,
    pub(crate) relays: Vec<Person>,
    /// Finds first names, so that a long address book costs one pass over a text.
    first_names: Option<AhoCorasick>,
}

/// Someone, with the values that stand for them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Person {
    pub name: String,
    /// The words of the name, in lower case.
    pub words: Vec<String>,
    /// Addresses, handles and accounts.
    pub values: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    me: Me,
    contacts: Vec<Entry>,
    relays: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Me {
    name: String,
    emails: Vec<Spanned<String>>,
    handles: Vec<String>,
    accounts: Vec<String>,
    owns: Vec<String>,
    mail_servers: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    #[serde(default)]
    emails: Vec<Spanned<String>>,
    #[serde(default)]
    handles: Vec<String>,
    #[serde(default)]
    accounts: Vec<String>,
}

impl Profile {
    /// Reads a profile.
    pub fn parse(file: &SourceFile) -> Result<Self, Diagnostics> {
        let File { me, contacts, relays } = file.parse().map_err(|fault| Diagnostics(vec![fault]))?;
        let Me { name, emails, handles, accounts, owns, mail_servers } = me;
        let mut faults = Vec::new();
        let mut person = |entry: Entry| {
            let mut values = Vec::new();
            for email in entry.emails {
                match value::sender(email.get_ref()).filter(|value| value.class == Class::Email) {
                    Some(address) => values.push(address),
                    None => faults.push(file.error(
                        email.span(),
                        "this is not one mail address",
                        "write it as \"name@host.example\"",
                    )),
                }
            }
            values.extend(entry.handles.iter().map(|handle| Value::id(handle)));
            values.extend(entry.accounts.iter().map(|account| Value::account(account)));
            Person {
                words: value::words(&entry.name).map(Into::into).collect(),
                name: entry.name.trim().into(),
                values,
            }
        };
        let me = person(Entry { name, emails, handles, accounts });
        let contacts: Vec<_> = contacts.into_iter().map(&mut person).collect();
        let relays = relays.into_iter().map(person).collect();
        let first_names = contacts.iter().map(|contact| contact.name.split_whitespace().next().unwrap_or("\0"));
        let first_names =
            AhoCorasick::builder().match_kind(aho_corasick::MatchKind::LeftmostLongest).build(first_names).ok();
        let owns = owns.iter().map(|owned| Value::id(owned)).collect();
        if faults.is_empty() {
            Ok(Self { me, owns, mail_servers, contacts, relays, first_names })
        } else {
            Err(Diagnostics(faults))
        }
    }

    /// The one contact whom `first`, followed by the word `next`, means, and whether `next` is part of the name.
    /// A name that two contacts share, or one with another surname, means nobody.
    pub(crate) fn contact(&self, first: &str, next: &str) -> Option<(&Person, bool)> {
        let folded = value::folded(next);
        let namesakes =
            || self.contacts.iter().filter(|contact| contact.words.first().is_some_and(|word| word == first));
        let only = |mut matching: Vec<_>| matching.pop().filter(|_| matching.is_empty());
        match only(namesakes().filter(|contact| contact.words.iter().skip(1).any(|word| *word == folded)).collect()) {
            Some(contact) => Some((contact, true)),
            None if next.starts_with(char::is_uppercase) && next.chars().nth(1).is_some_and(char::is_lowercase) => None,
            None => only(namesakes().collect()).map(|contact| (contact, false)),
        }
    }

    /// The contacts whose names stand in a text, each with whether the full name does.
    pub(crate) fn contacts_in<'p>(&'p self, text: &'p str) -> impl Iterator<Item = (&'p Person, bool)> {
        self.first_names.iter().flat_map(move |names| names.find_iter(text)).filter_map(move |found| {
            let (before, after) = (text.get(..found.start())?, text.get(found.end()..)?);
            if before.ends_with(|c: char| c.is_ascii_alphanumeric())
                || after.starts_with(|c: char| c.is_ascii_alphanumeric())
            {
                return None;
            }
            let next = after.strip_prefix(' ').and_then(|after| after.split(|c: char| !c.is_alphabetic()).next());
            self.contact(&value::words(text.get(found.range())?).next()?, next.unwrap_or_default())
        })
    }

    /// The contact who has this address or handle.
    pub(crate) fn owner(&self, value: &Value) -> Option<&Person> {
        self.contacts.iter().find(|contact| contact.values.contains(value))
    }

    /// Whether the address is a relay's.
    pub(crate) fn is_relay(&self, value: &Value) -> bool {
        self.relays.iter().any(|relay| relay.values.contains(value))
    }

    /// Whether the value is one of the user's own.
    pub(crate) fn is_mine(&self, value: &Value) -> bool {
        self.me.values.contains(value) || self.owns.contains(value)
    }
}
