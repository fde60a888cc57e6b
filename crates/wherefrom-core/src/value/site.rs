//! URLs, and the sites that they belong to.

use url::{Host, Url};

use super::{Class, SharedHosts, Value};

/// Names that no registry hands out.
const LOCAL_ENDINGS: &[&str] = &["localhost", "local", "internal", "lan", "home", "corp", "intranet"];
const RESERVED_ENDINGS: &[&str] = &["example", "test", "invalid"];

/// Top-level domains that, after a bare name, far more often mean a file.
const FILE_ENDINGS: &[&str] =
    &["py", "md", "rs", "sh", "zip", "mov", "pl", "ps", "so", "cc", "pub", "tf", "ml", "mk", "pm", "java", "map"];

/// An HTTP or HTTPS URL that every parser reads the same way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link(Url);

impl Link {
    /// Parses a URL; no scheme means https. The error says why it is refused.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const AMBIGUOUS: &str = "parsers disagree on where this URL leads";
        let text = text.trim();
        let rest = match text.split_once(':') {
            Some((scheme, rest)) if is_scheme(scheme, rest) => {
                if !scheme.eq_ignore_ascii_case("http") && !scheme.eq_ignore_ascii_case("https") {
                    return Err("only http and https URLs are accepted");
                }
                Some(rest.strip_prefix("//").ok_or(AMBIGUOUS)?)
            }
            _ => None,
        };
        let after_scheme = rest.unwrap_or_else(|| text.strip_prefix("//").unwrap_or(text));
        let authority = after_scheme.split(['/', '?', '#']).next().unwrap_or_default();
        let path = after_scheme.split(['?', '#']).next().unwrap_or_default();
        if authority.is_empty()
            || authority.contains(['@', '%', ' '])
            || path.contains('\\')
            || text.contains(char::is_control)
        {
            return Err(AMBIGUOUS);
        }
        let parsed = if rest.is_some() { Url::parse(text) } else { Url::parse(&format!("https://{after_scheme}")) };
        let url = parsed.map_err(|_| "this is not a URL")?;
        let host = url.host_str().unwrap_or_default();
        // Octal and hexadecimal addresses, and letters that IDNA drops or maps to ASCII, hide the real host.
        let written = authority.get(..host.len()).is_some_and(|start| start.eq_ignore_ascii_case(host));
        if !written && !host.contains("xn--") && !matches!(url.host(), Some(Host::Ipv6(_))) {
            return Err(AMBIGUOUS);
        }
        Ok(Self(url))
    }

    /// Resolves a link found on this page.
    pub fn join(&self, reference: &str) -> Option<Self> {
        Self::parse(self.0.join(reference).ok()?.as_str()).ok()
    }

    fn host(&self) -> &str {
        let host = self.0.host_str().unwrap_or_default().trim_end_matches('.');
        host.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(host)
    }

    /// The decision unit: host and port, and on a shared host the owner.
    pub fn site(&self, shared: &SharedHosts) -> Value {
        let port = self.0.port().map(|port| format!(":{port}")).unwrap_or_default();
        Value::new(Class::Site, [self.host(), &port, &shared.owner(self.host(), &self.0)].concat())
    }

    /// Whether both belong to one owner: the same site, or two hosts under one registered domain.
    pub fn is_beside(&self, other: &Self, shared: &SharedHosts) -> bool {
        let private = |link: &Self| !shared.has(link.host()) && link.0.domain().is_some();
        self.site(shared) == other.site(shared)
            || (private(self)
                && private(other)
                && psl::domain_str(self.host()).is_some_and(|domain| Some(domain) == psl::domain_str(other.host())))
    }

    /// The whole URL, less its scheme and fragment.
    pub fn whole(&self) -> String {
        let port = self.0.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{port}{}?{}", self.host(), self.0.path(), self.0.query().unwrap_or_default())
    }

    /// Whether the host is this machine or on a private network.
    pub fn is_private(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(ip)) => {
                let [first, second, ..] = ip.octets();
                ip.is_private()
                    || ip.is_loopback()
                    || ip.is_link_local()
                    || first == 0
                    || (first == 100 && second & 0xC0 == 64)
            }
            Some(Host::Ipv6(ip)) => ip.segments().first().is_none_or(|first| first & 0xE000 != 0x2000),
            _ => self.host().rsplit_once('.').is_none_or(|(_, ending)| LOCAL_ENDINGS.contains(&ending)),
        }
    }
}

/// Tells `https:` and `mailto:` from the host in `shop.example:8080`.
fn is_scheme(scheme: &str, rest: &str) -> bool {
    let port = rest.split(['/', '?', '#']).next().unwrap_or_default();
    scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
        && (port.is_empty() || !port.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether a word with no scheme reads as a web address.
pub(super) fn is_bare_link(word: &str) -> bool {
    let authority = word.split(['/', '?', '#']).next().unwrap_or_default();
    let (host, port) = authority.split_once(':').unwrap_or((authority, ""));
    let Some((name, ending)) = host.rsplit_once('.') else { return host == "localhost" && !port.is_empty() };
    if name.is_empty() || host.contains(['@', '=']) || !port.bytes().all(|byte| byte.is_ascii_digit()) {
        return false;
    }
    if ending.bytes().all(|byte| byte.is_ascii_digit()) {
        return host.parse::<std::net::Ipv4Addr>().is_ok();
    }
    if name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("www.")) {
        return true;
    }
    let ending = ending.to_lowercase();
    if FILE_ENDINGS.contains(&ending.as_str()) {
        return host.len() < word.len();
    }
    RESERVED_ENDINGS.iter().chain(LOCAL_ENDINGS).any(|known| *known == ending)
        || psl::suffix(ending.as_bytes()).is_some_and(|suffix| suffix.is_known())
}
