//! Gives each unit of a result its origin.

use std::{borrow::Cow, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::{
    Entry, Fact, Judged, Ledger, Origin, Pending, Place, Source, Terms, Topic,
    intake::{GroupId, Intake},
};
use crate::{
    policy::{Field, FieldKind},
    read::{Reading, Shape, Standing, Unit, is_forward, senders_words},
    route::Scope,
    value::{self, Amount, Class, Link, Value},
};

/// One result on its way into the ledger.
pub(super) struct Attribution<'r> {
    pub scope: &'r Scope,
    pub call: &'r Judged,
    /// The delegated place that it comes from.
    pub place: Option<&'r Place>,
    /// It is a file that only the user or the operator can write.
    pub reads_record: bool,
    pub reading: &'r Reading<'r, 'r>,
    /// Whether any of it can be trusted.
    pub grants: bool,
    /// The agent has put untrusted text into the store that it reads.
    pub dirty: bool,
    pub trusted_words: HashSet<Cow<'r, str>>,
    /// The page that it is, if links may be followed from there.
    pub page: Option<Link>,
    /// The positions of the units that the screen flagged, in ascending order.
    pub flagged: &'r [usize],
    pub so_far: SoFar<'r>,
}

/// What the earlier units have left.
#[derive(Default)]
pub(super) struct SoFar<'r> {
    intake: Intake,
    groups: HashMap<GroupKey<'r>, GroupId>,
    links: Vec<String>,
    /// The latest record, and whether the look-up rule lets it count.
    record: Option<(Option<usize>, bool)>,
    /// The record and field in which a forwarded message has begun.
    forwarding: Option<(Option<usize>, *const Field)>,
}

/// A group's origin and writer, and whether it holds an authenticated author's own words.
type GroupKey<'r> = (Origin, &'r str, bool);

impl<'r> Attribution<'r> {
    pub fn commit(mut self, ledger: &mut Ledger<'_>) -> Result<(), Pending> {
        for (index, unit) in self.reading.units.iter().enumerate() {
            self.unit(ledger, unit, self.flagged.binary_search(&index).is_ok());
        }
        self.relayed_links(ledger);
        let SoFar { intake, links, .. } = self.so_far;
        if !links.is_empty() {
            let keys = links.iter().map(|link| ledger.keys.key(Topic::Link(link))).collect();
            ledger.entries.push(Entry { keys, fact: Arc::new(Fact::Holds) });
        }
        intake.commit(ledger)
    }

    fn unit(&mut self, ledger: &mut Ledger<'_>, unit: &'r Unit<'r>, flagged: bool) {
        let (reading, node) = (self.reading, self.reading.document.node(unit.node));
        let kind = unit.field.kind.filter(|_| !unit.key);
        if kind.is_none() && node.shape != Shape::Text && !unit.key {
            return;
        }
        let text = reading.text(unit);
        let record = reading.record(unit);
        let author =
            record.filter(|record| record.authenticated && self.grants).and_then(|record| record.author.as_ref());
        let named = author.is_some_and(|author| self.scope.sources.contains(author));
        let origin = match unit.standing {
            _ if !self.grants => Origin::Untrusted,
            Standing::Platform if self.is_found_rightly(ledger, unit) => Origin::Record,
            Standing::Author if named => Origin::Named,
            Standing::Place if self.reads_record => Origin::Record,
            Standing::Place if self.place.is_some() => Origin::Delegated,
            _ => Origin::Untrusted,
        };
        let origin = if unit.markup { origin.min(Origin::Delegated) } else { origin };
        if flagged {
            return self.withdrawn(ledger, unit, origin, text);
        }
        self.follow(ledger, unit, text, kind);
        if unit.standing == Standing::Author && author.is_some() && kind.is_none() {
            return self.authored(ledger, unit, origin, text);
        }
        let group = self.group(unit, origin, false);
        match kind {
            Some(FieldKind::Amount) if origin == Origin::Record && !self.dirty => {
                ledger.head.holding = ledger.head.holding.max(Amount::parse(text));
            }
            Some(FieldKind::Id) if origin > Origin::Untrusted => {
                // A record's own source carries its name and author, by which a request can describe it.
                let described = origin == Origin::Record && record.is_some();
                let group = if described { self.group(unit, origin, true) } else { group };
                let Value { class, text } = Value::id(text);
                self.so_far.intake.value(ledger, group, class, &text, unit.field.of.as_deref().unwrap_or_default());
            }
            _ => {
                self.so_far.intake.scan(ledger, group, text);
                if !self.dirty || origin == Origin::Untrusted {
                    self.so_far.intake.remember(group, text);
                }
            }
        }
    }

    /// A flagged unit grants nothing, yet all that it rules out stays ruled out: its values are still rival
    /// candidates, and a forward that it begins runs on.
    fn withdrawn(&mut self, ledger: &mut Ledger<'_>, unit: &'r Unit<'r>, origin: Origin, text: &str) {
        if origin == Origin::Delegated {
            let group = self.group(unit, origin, false);
            self.so_far.intake.rivals(ledger, group, text);
        }
        if unit.standing == Standing::Author && self.stretches(unit, text).1 {
            self.so_far.forwarding = Some((unit.record, std::ptr::from_ref(unit.field)));
        }
        ledger.head.withdrew_named |= origin == Origin::Named;
        let group = self.group(unit, Origin::Untrusted, false);
        self.so_far.intake.remember(group, text);
    }

    /// Quoted and forwarded parts are not the author's words.
    fn authored(&mut self, ledger: &Ledger<'_>, unit: &'r Unit<'r>, origin: Origin, text: &str) {
        // A field that is read by paragraph has several units, and a forward runs on through them.
        let field = (unit.record, std::ptr::from_ref(unit.field));
        let forwarded = self.so_far.forwarding == Some(field) || is_forward(text);
        let (stretches, runs_on) = self.stretches(unit, text);
        if runs_on {
            self.so_far.forwarding = Some(field);
        }
        for (range, own) in stretches {
            let (text, own) = (text.get(range).unwrap_or_default(), own && !forwarded);
            let group = self.group(unit, if own { origin } else { Origin::Untrusted }, own && !unit.markup);
            self.so_far.intake.remember(group, text);
            self.so_far.intake.scan(ledger, group, text);
            if own && origin == Origin::Named {
                ledger.name_contacts(&mut self.so_far.intake, group, text);
            }
        }
    }

    fn stretches(&self, unit: &Unit<'_>, text: &str) -> (Vec<(std::ops::Range<usize>, bool)>, bool) {
        senders_words(text, self.reading.record(unit).and_then(|record| record.author.as_ref()))
    }

    /// The look-up rule: a record that a search found counts if the terms, or else its own name, trace.
    fn is_found_rightly(&mut self, ledger: &Ledger<'_>, unit: &Unit<'_>) -> bool {
        if self.call.terms == Terms::Traced {
            return true;
        }
        if let Some((_, counts)) = self.so_far.record.filter(|(record, _)| *record == unit.record) {
            return counts;
        }
        let name = self.reading.record(unit).map_or("", |record| &record.name);
        let words: Vec<_> = ledger.policy.lexicon.keywords(name.split('(').next().unwrap_or(name)).collect();
        let traces = |word: &Cow<'_, str>| self.trusted_words.contains(word);
        // The last word of a name says what the thing is. That is too little for an id that an outsider supplied.
        let head = words.iter().rfind(|word| word.chars().all(char::is_alphabetic));
        let counts = head.is_some_and(traces) && (self.call.terms == Terms::Open || words.iter().all(traces));
        self.so_far.record = Some((unit.record, counts));
        counts
    }

    /// Notes a link that may be followed: a search hit's, or a page's to its own site.
    fn follow(&mut self, ledger: &Ledger<'_>, unit: &Unit<'_>, text: &str, kind: Option<FieldKind>) {
        let shared = &ledger.policy.shared;
        if !self.grants || ledger.policy.strict {
            return;
        }
        let mut links = Vec::new();
        if kind == Some(FieldKind::Link) {
            links.extend(Link::parse(text));
        } else if let Some(page) = self.page.as_ref().filter(|_| unit.standing == Standing::Place) {
            if unit.markup && self.reading.document.node(unit.node).key == "link" {
                links.extend(page.join(text));
            } else {
                let written =
                    |found: &value::Found<'_>| text.get(found.range.clone()).filter(|_| found.class == Class::Site);
                value::scan(text, shared, |found| links.extend(written(&found).and_then(|url| Link::parse(url).ok())));
            }
            links.retain(|link| link.is_beside(page, shared));
        }
        self.so_far.links.extend(links.iter().filter(|link| !link.is_private()).map(Link::whole));
    }

    /// A relay's notice about a named contact gives its link, and nothing else.
    fn relayed_links(&mut self, ledger: &Ledger<'_>) {
        let (reading, profile, shared) = (self.reading, ledger.profile, &ledger.policy.shared);
        if !self.grants || profile.relays.is_empty() || self.scope.sources.is_empty() {
            return;
        }
        let units: Vec<_> =
            reading.units.iter().enumerate().filter(|(_, unit)| unit.standing == Standing::Author).collect();
        for notice in units.chunk_by(|(_, a), (_, b)| a.record == b.record) {
            let sound = notice.iter().all(|(index, _)| self.flagged.binary_search(index).is_err());
            let Some((first, record)) =
                notice.first().filter(|_| sound).and_then(|(_, unit)| Some((*unit, reading.record(unit)?)))
            else {
                continue;
            };
            let relay = record.author.as_ref().filter(|author| record.authenticated && profile.is_relay(author));
            let Some(relay) = relay else { continue };
            let text = notice.iter().map(|(_, unit)| reading.text(unit)).collect::<Vec<_>>().join("\n");
            let named = |value: &Value| self.scope.sources.contains(value);
            let (mut links, mut about) = (Vec::new(), false);
            value::scan(&text, shared, |found| match found.class {
                Class::Site => links.extend(text.get(found.range).and_then(|url| Link::parse(url).ok())),
                _ => about |= named(&found.value()),
            });
            about |= profile.contacts_in(&text).any(|(contact, full)| full && contact.values.iter().any(named));
            about |= value::words(&text).any(|word| named(&Value::new(Class::Id, word)));
            about |=
                links.iter().any(|link| link.whole().split(['/', '?', '=', '&']).any(|part| named(&Value::id(part))));
            // A notice can carry its sender's message, so among several sites only the relay's own is its link.
            let home = relay.text.rsplit('@').next().and_then(|domain| Link::parse(domain).ok());
            if links.iter().any(|link| Some(link.site(shared)) != links.first().map(|first| first.site(shared))) {
                links.retain(|link| home.as_ref().is_some_and(|home| link.is_beside(home, shared)));
            }
            for site in links.iter().filter(|_| about).map(|link| link.site(shared)) {
                let group = self.group(first, Origin::Named, false);
                self.so_far.intake.value(ledger, group, site.class, &site.text, "");
            }
        }
    }

    /// The group for a unit's writer. An `own` group carries its record's authenticated author and name.
    fn group(&mut self, unit: &'r Unit<'r>, origin: Origin, own: bool) -> GroupId {
        let record = self.reading.record(unit);
        let writer = self.reading.writer(unit, self.call.via.at.as_deref());
        let single = unit.record.filter(|_| own && unit.standing == Standing::Platform);
        let (call, place, intake) = (self.call, self.place, &mut self.so_far.intake);
        let mut create = || {
            let record = record.filter(|_| own);
            let place = (origin == Origin::Delegated).then(|| match (place, unit.standing) {
                (Some(place), Standing::Place) => place.clone(),
                _ => Place { root: writer.into(), name: String::new() },
            });
            intake.group(Source {
                origin,
                writer: writer.into(),
                author: record.filter(|record| record.authenticated).and_then(|record| record.author.clone()),
                name: record.filter(|_| single.is_some()).map(|record| record.name.clone()).unwrap_or_default(),
                via: Some(call.via.clone()),
                place,
            })
        };
        if single.is_some() {
            create()
        } else {
            *self.so_far.groups.entry((origin, writer, own)).or_insert_with(create)
        }
    }
}
