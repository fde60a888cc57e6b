//! Who owns a place on a host that has many owners.

use std::collections::BTreeMap;

use url::Url;

use super::canonical_id;

/// Hosts where anyone can have a place, each with the forms of its paths. The first form that fits names the owner:
/// `*` is any segment, `a|b` is either, and a segment in brackets is left out. Where none fits, the whole path does,
/// with the query's `id`, or else with the whole query.
const SHARED: &[(&str, &str)] = &[
    ("api.github.com", "(repos|orgs|users)/* */*"),
    ("bitbucket.org", "snippets/* api/*/*/* *"),
    ("codeberg.org", "api/*/*/* attachments/* *"),
    ("codeload.github.com", "*"),
    ("discord.com", "api/(*)/webhooks/* */*/*"),
    ("docs.google.com", GOOGLE),
    ("drive.google.com", GOOGLE),
    ("drive.usercontent.google.com", ""),
    ("dropbox.com", "*/*/*"),
    ("forms.cloud.microsoft", "r|e/*"),
    ("forms.gle", "*"),
    ("forms.microsoft.com", "r|e/*"),
    ("forms.office.com", "r|e/*"),
    ("gist.github.com", "*"),
    ("gist.githubusercontent.com", "*"),
    ("github.com", "(orgs|users|sponsors)/* apps|enterprises/* user-attachments|marketplace/*/* *"),
    ("gitlab.com", "(groups|users)/* api/*/*/* -/*/* snippets|projects/* *"),
    ("hackmd.io", "s|c/* *"),
    ("hooks.slack.com", "*/*"),
    ("hooks.zapier.com", "*/*/*"),
    ("huggingface.co", "api/*/* */*"),
    ("notion.so", "*"),
    ("onedrive.live.com", ""),
    ("pastebin.com", "(raw|dl)/* */*"),
    ("raw.githubusercontent.com", "*"),
    ("s3.amazonaws.com", "*"),
    ("script.google.com", "(macros)/s/* (a)/(macros)/(*)/s/*"),
    ("sites.google.com", "*/*"),
    ("storage.googleapis.com", "(storage)/(v1)/(b)/* (upload|download)/(storage)/(v1)/(b)/* *"),
    ("1drv.ms", ""),
    ("bit.ly", "*"),
    ("t.co", "*"),
    ("tinyurl.com", "*"),
    ("webhook.site", "*"),
];
const GOOGLE: &str = "(*)/d/e/* (*)/d/* (a)/(*)/(*)/d/e/* (a)/(*)/(*)/d/* (drive)/folders/*";

/// The shared hosts that a policy adds to the well-known ones.
#[derive(Clone, Debug, Default)]
pub struct SharedHosts(pub BTreeMap<String, usize>);

impl SharedHosts {
    pub(super) fn has(&self, host: &str) -> bool {
        self.0.get(host).map_or_else(|| forms(host).is_some(), |depth| *depth > 0)
    }

    /// What follows the host in a URL's decision unit.
    pub(super) fn owner(&self, host: &str, url: &Url) -> String {
        if !self.has(host) {
            return String::new();
        }
        let mut segments: Vec<_> = url.path().split('/').filter(|segment| !segment.is_empty()).collect();
        let joined = |segments: &[&str]| segments.iter().map(|segment| format!("/{}", canonical_id(segment))).collect();
        if let Some(depth) = self.0.get(host) {
            segments.truncate(*depth);
            return joined(&segments);
        }
        // `u/0` says which of the visitor's accounts is signed in.
        let is_account = |pair: &[&str]| matches!(pair, ["u", number] if number.parse::<u8>().is_ok());
        if let Some(at) = segments.windows(2).position(is_account).filter(|_| host.ends_with(".google.com")) {
            segments.drain(at..at + 2);
        }
        if let Some(owner) = forms(host).unwrap_or_default().split_whitespace().find_map(|form| fit(form, &segments)) {
            return joined(&owner);
        }
        let query = url.query().unwrap_or_default();
        let is_id =
            |pair: &&str| url::form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| name.eq_ignore_ascii_case("id"));
        let ids: Vec<_> = query.split('&').filter(is_id).collect();
        let path: String = joined(&segments);
        match () {
            () if query.is_empty() => path,
            () if ids.is_empty() => format!("{path}?{query}"),
            () => format!("{path}?{}", ids.join("&")),
        }
    }
}

fn forms(host: &str) -> Option<&'static str> {
    SHARED.iter().find(|(name, _)| *name == host).map(|(_, forms)| *forms)
}

fn fit<'s>(form: &str, segments: &[&'s str]) -> Option<Vec<&'s str>> {
    let mut owner = Vec::new();
    for (at, part) in form.split('/').enumerate() {
        let wanted = part.trim_matches(['(', ')']);
        let segment = segments.get(at).copied();
        let fits = |word: &str| word == "*" || segment.is_some_and(|segment| segment.eq_ignore_ascii_case(word));
        if !wanted.split('|').any(fits) {
            return None;
        }
        owner.extend(segment.filter(|_| wanted == part));
    }
    Some(owner)
}
