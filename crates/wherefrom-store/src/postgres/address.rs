//! Reads a connection URL. No error repeats any of it, since a mistyped one may have its password anywhere.

use percent_encoding::percent_decode_str;
use tokio_postgres::{Config, config::SslMode};

use super::tls::Check;

const MALFORMED: &str = "the URL is malformed or has an unknown parameter; write \
    postgres://user:password@host:port/database?sslmode=verify-full, with special characters percent-encoded";

/// Where the server is, and how to know it. The driver knows neither `sslrootcert` nor the modes that verify.
pub(super) fn parse(url: &str) -> Result<(Config, Check), &'static str> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(MALFORMED);
    }
    // The driver ends the password at the first `@`, and would send the rest of it out as a host's name.
    let (user, place) = url.split_at(url.find('@').unwrap_or(0));
    let (place, query) = place.split_once('?').unwrap_or((place, ""));
    if place.matches('@').count() > 1 {
        return Err(MALFORMED);
    }
    let (mut mode, mut roots, mut others) = (None, None, Vec::new());
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        match parameter.split_once('=') {
            Some(("sslmode", value)) => mode = Some(value),
            Some(("sslrootcert", value)) => roots = Some(percent_decode_str(value).decode_utf8_lossy().into_owned()),
            _ => others.push(parameter),
        }
    }
    let mut config: Config = format!("{user}{place}?{}", others.join("&")).parse().map_err(|_| MALFORMED)?;
    let system = roots.take_if(|roots| roots == "system").is_some();
    let (mode, check) = match (mode.unwrap_or(if system { "verify-full" } else { "prefer" }), roots) {
        ("verify-full", roots) => (SslMode::Require, Check::Name(roots)),
        _ if system => return Err("sslrootcert=system needs sslmode=verify-full"),
        ("verify-ca", None) => return Err("sslmode=verify-ca needs sslrootcert"),
        ("verify-ca" | "require", roots) => (SslMode::Require, roots.map_or(Check::Nothing, Check::Issuer)),
        ("prefer" | "allow", roots) => (SslMode::Prefer, roots.map_or(Check::Nothing, Check::Issuer)),
        ("disable", _) => (SslMode::Disable, Check::Nothing),
        _ => return Err("sslmode must be disable, allow, prefer, require, verify-ca or verify-full"),
    };
    config.ssl_mode(mode);
    if config.get_application_name().is_none() {
        config.application_name("wherefrom");
    }
    Ok((config, check))
}
