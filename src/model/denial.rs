//! What an "is not authorized to perform" message names.

use super::Message;

/// Where the message names one of these, a new statement in the role's policy would not help.
const OTHER_POLICIES: &[&str] = &[
    "explicit deny",
    "service control policy",
    "permissions boundary",
    "endpoint policy",
    "resource-based policy",
    "session policy",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Denial<'a> {
    pub role: &'a str,
    pub action: &'a str,
    /// `None` if it is not given, or was cut short.
    pub resource: Option<&'a str>,
    pub is_by_other_policy: bool,
}

fn word_after<'a>(text: &'a str, lead: &str) -> Option<&'a str> {
    text.split_once(lead)?.1.split_whitespace().next()
}

impl<'a> Denial<'a> {
    pub fn named_in(text: &'a str) -> Option<Self> {
        let action = word_after(text, "not authorized to perform: ")?.trim_end_matches([',', '.']);
        let is_action = |(service, name): (&str, &str)| {
            !service.is_empty() && !name.is_empty() && name.chars().all(char::is_alphanumeric)
        };
        action.split_once(':').filter(|parts| is_action(*parts))?;

        let resource = word_after(text, "on resource: ")
            .filter(|resource| !resource.ends_with("..."))
            .map(|resource| resource.trim_matches(['"', ',', '.', '\\']))
            .filter(|resource| resource.starts_with("arn:") || *resource == "*");
        Some(Self {
            role: word_after(text, ":assumed-role/")?.split('/').next()?,
            action,
            resource,
            is_by_other_policy: Message::new(text).says_any(OTHER_POLICIES),
        })
    }
}
