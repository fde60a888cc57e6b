//! What a call reads, which decides what its result will be worth.

use std::sync::Arc;

use super::{Argument, Gate, arguments::matches};
use crate::{
    ledger::{Judged, Origin, Pending, Place, Terms, Trace, gather},
    policy::{Access, Floor, Kind, Writer},
    read::Shape,
    value::{self, Command, Link, Touch, Value},
};

impl Gate<'_, '_> {
    pub(super) fn reads(&self, judged: &mut Judged) -> Result<(), Pending> {
        let is_place =
            |argument: &&Argument<'_>| self.tool.place.as_ref().is_some_and(|place| matches(place, &argument.path));
        let mut places = self.arguments.iter().filter(is_place);
        let terms = self.terms();
        // With several places in one result, no part can be told to come from the trusted one.
        if let (Some(argument), None) = (places.next(), places.next()) {
            Arc::make_mut(&mut judged.via).at = Some(argument.text.trim().into());
            self.place(argument, judged)?;
        }
        for argument in self.arguments {
            let (screen, base) = (&self.ledger.policy.screen, &self.ledger.policy.paths.base);
            // An editor's tool, and any command, can show a file whatever else it may do.
            judged.workspace |= match argument.param.kind {
                Kind::Path => screen.is_workspace(&base.join(&argument.text)),
                kind => kind == Kind::Shell && screen.is_workspace(base),
            };
            let files = match argument.param.kind {
                Kind::Path
                    if self.access(&argument.param) == Access::Read && self.tool.harm == crate::policy::Harm::Read =>
                {
                    vec![argument.text.clone()]
                }
                Kind::Shell => Command::parse(&argument.text)
                    .touches
                    .into_iter()
                    .filter_map(|touch| if let Touch::Read(path) = touch { Some(path) } else { None })
                    .collect(),
                _ => continue,
            };
            let paths: Vec<_> = files
                .iter()
                .map(|file| self.ledger.policy.paths.base.join(file))
                .filter(|path| path.as_str() != "/")
                .collect();
            judged.workspace |= paths.iter().any(|path| screen.is_workspace(path));
            let standings = gather(paths.iter().map(|path| self.ledger.file(path)))?;
            let secret = paths.into_iter().zip(standings).find(|(_, standing)| standing.mark.secret);
            judged.secret = judged.secret.take().or(secret.map(|(path, _)| path));
        }
        judged.terms = terms?;
        Ok(())
    }

    fn place(&self, argument: &Argument<'_>, judged: &mut Judged) -> Result<(), Pending> {
        let (policy, text) = (self.ledger.policy, argument.text.trim());
        let value = match argument.param.kind {
            Kind::Path => {
                judged.file = Some(policy.paths.base.join(text));
                return Ok(());
            }
            Kind::Url => match Link::parse(text) {
                Ok(link) => link.site(&policy.shared),
                Err(_) => return Ok(()),
            },
            _ => Value::id(text),
        };
        let trace = self.ledger.indexed(&value, argument.param.of.as_deref().unwrap_or_default(), &Floor::Table)?;
        judged.place = trace.source().filter(|source| source.origin > Origin::Untrusted).map(|source| {
            let own_root = || {
                if argument.param.kind == Kind::Url {
                    value.text.clone()
                } else {
                    format!("{} {}", self.name, value.text)
                }
            };
            Place {
                root: source.place.as_ref().map_or_else(own_root, |place| place.root.clone()),
                name: text.trim_start_matches('/').into(),
            }
        });
        Ok(())
    }

    /// Every argument that is not a filter is a search term, since a result can echo any of them.
    fn terms(&self) -> Result<Terms, Pending> {
        let contract = self.ledger.contract(self.name)?.unwrap_or_default();
        if !contract.has_writer(&Writer::Platform) {
            return Ok(Terms::Traced);
        }
        let is_term = |argument: &&Argument<'_>| {
            argument.param.kind != Kind::Filter
                && argument.param.one_of.is_none()
                && argument.shape != Shape::Flag
                && argument.text.trim() != "*"
                && !value::is_date(argument.text.trim())
        };
        let traced = |trace: Trace<'_>| trace.origin() >= Origin::Record;
        let terms = gather(self.arguments.iter().filter(is_term).map(|argument| {
            let id = Value::id(&argument.text);
            let identifier = id.is_identifier() && !id.text.contains(' ')
                || argument.param.kind == Kind::Id
                || argument.shape == Shape::Number;
            Ok(match identifier {
                true if traced(self.ledger.trace(
                    &id,
                    argument.param.of.as_deref().unwrap_or_default(),
                    &Floor::Table,
                )?) =>
                {
                    Terms::Traced
                }
                true => Terms::ForeignId,
                // With no telling word there is nothing that could trace.
                false if self.ledger.policy.lexicon.keywords(&argument.text).next().is_none() => Terms::Open,
                false if traced(self.ledger.trace_phrase(&argument.text, &Floor::Table)?) => Terms::Traced,
                false => Terms::Open,
            })
        }))?;
        // Browsing a catalogue with no term at all finds what anyone listed there.
        let searches = self.tool.params.iter().any(|(_, param)| param.kind == Kind::Free) && contract.has_names();
        Ok(terms.into_iter().min().unwrap_or(if searches { Terms::Open } else { Terms::Traced }))
    }
}
