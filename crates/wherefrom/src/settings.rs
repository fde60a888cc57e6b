//! Loads policies and profiles.

use std::{fs::File, io, path::Path};

use encoding_rs_io::DecodeReaderBytesBuilder;
use wherefrom_core::{diagnostic::SourceFile, policy, profile};

use crate::Error;

/// What each tool does, and who writes its results. The default lists no tool, so every rule is inferred.
#[derive(Clone, Debug, Default)]
pub struct Policy(pub(crate) policy::Policy);

impl Policy {
    /// Loads policy files as layers: a later file's tools and contracts replace an earlier one's.
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        let files = paths.into_iter().map(|path| read(path.as_ref())).collect::<Result<Vec<_>, _>>()?;
        Ok(Self(policy::Policy::parse(&files)?))
    }

    /// Reads a policy from TOML text.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Ok(Self(policy::Policy::parse(&[SourceFile::new("policy", text)])?))
    }

    /// The write-then-read audit: a warning for each record field that an unguarded parameter can reach.
    pub fn audit(&self) -> Vec<String> {
        self.0.audit().iter().map(ToString::to_string).collect()
    }

    /// The names of the tools that it lists.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        self.0.tool_names()
    }
}

/// The user's own facts: addresses, resources, contacts and relays. The default is empty.
#[derive(Clone, Debug, Default)]
pub struct Profile(pub(crate) profile::Profile);

impl Profile {
    /// Loads a profile file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self(profile::Profile::parse(&read(path.as_ref())?)?))
    }

    /// Reads a profile from TOML text.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Ok(Self(profile::Profile::parse(&SourceFile::new("profile", text))?))
    }
}

fn read(path: &Path) -> Result<SourceFile, Error> {
    let decode =
        |file| io::read_to_string(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file));
    // A file that a failed save has left empty must not switch its rules off.
    let filled =
        |text: String| if text.trim().is_empty() { Err(io::Error::other("the file is empty")) } else { Ok(text) };
    let text =
        File::open(path).and_then(decode).and_then(filled).map_err(|cause| Error::Read { path: path.into(), cause })?;
    Ok(SourceFile::new(&path.display().to_string(), &text))
}
