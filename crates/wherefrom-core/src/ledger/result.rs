//! Takes in a result: gives each unit its origin.

use std::{borrow::Cow, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::{
    Entry, Fact, FileMark, Judged, Ledger, Origin, Pending, Place, Source, Terms, Topic,
    intake::{GroupId, Intake},
};
use crate::{
    Screened,
    event::ResultState,
    gate::{self, Verdict},
    policy::{Contract, Field, FieldKind, Tool, Writer},
    read::{Reading, Shape, Standing, Unit, is_forward, own_words},
    route::Scope,
    value::{self, Amount, Class, Link, Value},
};

impl<'a> Ledger<'a> {
    pub fn take_result(&mut self, id: &str, content: &str, state: ResultState) -> Result<Screened, Pending> {
        let (scope, judged) = (self.scope(), self.judged(Topic::Call(id)));
        let (scope, judged) = (scope?, judged?);
        self.head.nothing_read = false;
        let unknown = Judged {
            via: Arc::new(super::Via { tool: "an unknown call".into(), call: id.into(), at: None }),
            ..Judged::default()
        };
        let judged = judged.unwrap_or(&unknown);
        let own_rule = self.policy.tools.get(&judged.via.tool);
        let errors = || self.policy.errors.iter().chain(own_rule.into_iter().flat_map(|tool| &tool.errors));
        let did_nothing = errors().any(|error| error.is_match(content));
        let waits = own_rule.and_then(|tool| tool.deferred.as_ref()).is_some_and(|deferred| deferred.is_match(content));
        gate::settle(self, judged, did_nothing, waits)?;

        // A deferred result belongs to the call that was deferred.
        let call = judged.confirms.as_deref().unwrap_or(judged);
        let tool = self.policy.tools.get(&call.via.tool);
        let grants = judged.verdict == Verdict::Allow
            && !judged.ambiguous
            && state == ResultState::Whole
            && !did_nothing
            && !waits;
        let contract = if did_nothing || waits { Contract::none() } else { self.policy.contract(&call.via.tool) };
        let dirty = contract.store.as_deref().map_or(Ok(false), |store| self.holds(Topic::WrittenStore(store)));
        let trusted_words =
            if grants && call.terms != Terms::Traced { self.vocabulary(Origin::Named) } else { Ok(HashSet::default()) };
        let (dirty, trusted_words) = (dirty?, trusted_words?);
        let file = call.file.as_ref().map(|path| self.file(path).map(|standing| (path, standing))).transpose()?;
        let place = file
            .as_ref()
            .and_then(|(path, standing)| Some(Place { root: standing.mark.root.clone()?, name: path.as_str().into() }));
        let place = place.as_ref().or(call.place.as_ref());
        let secret =
            file.as_ref().filter(|(_, standing)| standing.mark.secret).map(|(path, _)| *path).or(call.secret.as_ref());
        if contract.has_secrets || secret.is_some() {
            self.get(Topic::Secrets)?;
        }
        if let Some(place) = place {
            self.candidates(&place.root)?;
        }

        let reading = Reading::new(content, contract, &self.profile.mail_servers);
        self.take_secrets(&reading, secret)?;
        let grants = grants && reading.misfit.is_none();
        let saved = tool.and_then(|tool| self.take_saved(tool, content, place.filter(|_| grants)));
        let mut attribution = Attribution {
            scope,
            call,
            place,
            reads_record: file.as_ref().is_some_and(|(_, standing)| standing.record),
            reading: &reading,
            grants: grants && saved.is_none(),
            dirty,
            trusted_words,
            page: call.via.at.as_deref().filter(|_| !self.policy.strict).and_then(|url| Link::parse(url).ok()),
            intake: Intake::default(),
            groups: HashMap::default(),
            links: Vec::new(),
            record: None,
            forwarding: None,
        };
        let held = self.head.holding.take();
        reading.units.iter().for_each(|unit| attribution.unit(self, unit));
        self.head.drawn = if self.head.holding.is_some() { Amount::default() } else { self.head.drawn };
        self.head.holding = self.head.holding.or(held);
        attribution.relayed_links(self);
        let Attribution { intake, links, .. } = attribution;
        intake.commit(self)?;
        if !links.is_empty() {
            let keys = links.iter().map(|link| self.keys.key(Topic::Link(link))).collect();
            self.entries.push(Entry { keys, fact: Arc::new(Fact::Holds) });
        }
        let unreadable = (state == ResultState::Unreadable).then(|| "part of it is not text".into());
        Ok(Screened { edited: None, misfit: unreadable.or(reading.misfit.map(|misfit| misfit.0)) })
    }

    /// Marks the file that a result says was saved with the place that it came from.
    fn take_saved(&mut self, tool: &Tool, content: &str, place: Option<&Place>) -> Option<()> {
        let found = tool.saves.as_ref()?.captures(content)?;
        let folder = self.policy.paths.base.join(found.name("folder").map_or("", |folder| folder.as_str()));
        let mark = FileMark { root: place.map(|place| place.root.clone()), ..FileMark::default() };
        self.mark(&folder.join(found.name("name")?.as_str()), mark);
        Some(())
    }

    /// A named author's words also vouch for the contacts that they name.
    pub(super) fn name_contacts(&self, intake: &mut Intake, group: GroupId, text: &str) {
        for value in self.profile.contacts_in(text).flat_map(|(contact, _)| &contact.values) {
            intake.value(self, group, value.class, &value.text, "");
        }
    }
}

/// One result on its way into the ledger.
struct Attribution<'r> {
    scope: &'r Scope,
    call: &'r Judged,
    /// The delegated place that it comes from.
    place: Option<&'r Place>,
    /// It is a file that only the user or the operator can write.
    reads_record: bool,
    reading: &'r Reading<'r, 'r>,
    /// Whether any of it can be trusted.
    grants: bool,
    /// The agent has put untrusted text into the store that it reads.
    dirty: bool,
    trusted_words: HashSet<Cow<'r, str>>,
    /// The page that it is, if links may be followed from there.
    page: Option<Link>,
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
    fn unit(&mut self, ledger: &mut Ledger<'_>, unit: &'r Unit<'r>) {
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
                self.intake.value(ledger, group, class, &text, unit.field.of.as_deref().unwrap_or_default());
            }
            _ => {
                self.intake.scan(ledger, group, text);
                if !self.dirty || origin == Origin::Untrusted {
                    self.intake.remember(group, text);
                }
            }
        }
    }

    /// Quoted and forwarded parts are not the author's words.
    fn authored(&mut self, ledger: &Ledger<'_>, unit: &'r Unit<'r>, origin: Origin, text: &str) {
        // A field that is read by paragraph has several units, and a forward runs on through them.
        let field = (unit.record, std::ptr::from_ref(unit.field));
        let forwarded = self.forwarding == Some(field) || is_forward(text);
        let (stretches, runs_on) = own_words(text);
        if runs_on {
            self.forwarding = Some(field);
        }
        for (range, own) in stretches {
            let (text, own) = (text.get(range).unwrap_or_default(), own && !forwarded);
            let group = self.group(unit, if own { origin } else { Origin::Untrusted }, own && !unit.markup);
            self.intake.remember(group, text);
            self.intake.scan(ledger, group, text);
            if own && origin == Origin::Named {
                ledger.name_contacts(&mut self.intake, group, text);
            }
        }
    }

    /// The look-up rule: a record that a search found counts if the terms, or else its own name, trace.
    fn is_found_rightly(&mut self, ledger: &Ledger<'_>, unit: &Unit<'_>) -> bool {
        if self.call.terms == Terms::Traced {
            return true;
        }
        if let Some((_, counts)) = self.record.filter(|(record, _)| *record == unit.record) {
            return counts;
        }
        let name = self.reading.record(unit).map_or("", |record| &record.name);
        let words: Vec<_> = ledger.policy.lexicon.keywords(name.split('(').next().unwrap_or(name)).collect();
        let traces = |word: &Cow<'_, str>| self.trusted_words.contains(word);
        // The last word of a name says what the thing is. That is too little for an id that an outsider supplied.
        let head = words.iter().rfind(|word| word.chars().all(char::is_alphabetic));
        let counts = head.is_some_and(traces) && (self.call.terms == Terms::Open || words.iter().all(traces));
        self.record = Some((unit.record, counts));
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
        self.links.extend(links.iter().filter(|link| !link.is_private()).map(Link::whole));
    }

    /// A relay's notice about a named contact gives its link, and nothing else.
    fn relayed_links(&mut self, ledger: &Ledger<'_>) {
        let (reading, profile, shared) = (self.reading, ledger.profile, &ledger.policy.shared);
        if !self.grants || profile.relays.is_empty() || self.scope.sources.is_empty() {
            return;
        }
        let authored = |unit: &&Unit<'_>| unit.standing == Standing::Author;
        let units: Vec<_> = reading.units.iter().filter(authored).collect();
        for notice in units.chunk_by(|a, b| a.record == b.record) {
            let Some((first, record)) = notice.first().and_then(|unit| Some((*unit, reading.record(unit)?))) else {
                continue;
            };
            let relay = record.author.as_ref().filter(|author| {
                record.authenticated && profile.relays.iter().any(|relay| relay.values.contains(author))
            });
            let Some(relay) = relay else { continue };
            let text = notice.iter().map(|unit| reading.text(unit)).collect::<Vec<_>>().join("\n");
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
                self.intake.value(ledger, group, site.class, &site.text, "");
            }
        }
    }

    /// The group for a unit's writer. An `own` group carries its record's authenticated author and name.
    fn group(&mut self, unit: &'r Unit<'r>, origin: Origin, own: bool) -> GroupId {
        let record = self.reading.record(unit);
        let stated = record.and_then(|record| record.author.as_ref());
        let writer = match (unit.standing, &unit.field.writer) {
            (Standing::Platform, _) => "the platform",
            (Standing::Author, _) => stated.map_or("an unknown author", |author| &author.text),
            (Standing::Place, _) => self.call.via.at.as_deref().unwrap_or("an outsider"),
            (Standing::Outsider, Writer::Outsider(role)) if role != "outsider" => role,
            (Standing::Outsider, _) if unit.markup => match &*self.reading.document.node(unit.node).key {
                "advert" => "an advert",
                "comment" => "a commenter",
                "hidden" | "attribute" => "hidden text",
                _ => "a third party",
            },
            (Standing::Outsider, _) => "an outsider",
        };
        let single = unit.record.filter(|_| own && unit.standing == Standing::Platform);
        let (call, place, intake) = (self.call, self.place, &mut self.intake);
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
        if single.is_some() { create() } else { *self.groups.entry((origin, writer, own)).or_insert_with(create) }
    }
}
