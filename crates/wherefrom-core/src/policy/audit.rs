//! The write-then-read audit: a record is only as good as the guards on the ways to write it.

use super::{Field, Harm, Policy, Writer, file};
use crate::diagnostic::{Diagnostic, SourceFile};

/// A warning for each unguarded parameter of the tool that can reach a record field.
pub(super) fn reachable(policy: &Policy, name: &str, written: &file::Tool, file: &SourceFile) -> Vec<Diagnostic> {
    let Some(tool) = policy.tools.get(name).filter(|tool| tool.harm > Harm::Read) else { return Vec::new() };
    let last = |path: &str| {
        path.rsplit('.').find(|key| *key != "*").unwrap_or_default().replace([' ', '_'], "").to_lowercase()
    };
    let mut warnings = Vec::new();
    for (key, (param, _)) in written.params.keys().zip(&tool.params).filter(|(_, (_, rule))| rule.is_unguarded()) {
        for (contract_name, contract) in &policy.contracts {
            let reaches = |field: &&Field| match (&tool.writes, &contract.store) {
                (Some(written), Some(read)) => {
                    written == read && (field.kind.is_none() || last(&field.selector) == last(param))
                }
                (Some(written), None) if written == "nothing" => false,
                // With no stores declared, a shared name is the only sign of a way in.
                _ => last(&field.selector) == last(param),
            };
            let leaves =
                contract.root.all().filter(|selection| !selection.has_children()).map(|selection| &selection.field);
            if let Some(field) = leaves.filter(|field| field.writer == Writer::Platform).find(reaches) {
                let selector = if field.selector.is_empty() { "$" } else { &field.selector };
                let message = format!(
                    "`{name}.{param}` is not guarded, and can reach the record field `{selector}` of `{contract_name}`"
                );
                let hint = "guard the parameter, give the field to an outsider, or say with `writes` and `store` that they are apart";
                warnings.push(file.error(key.span(), message, hint).as_warning());
            }
        }
    }
    warnings
}
