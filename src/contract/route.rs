//! Whether the model that answered is the one that was asked for.

use caseless::default_case_fold_str;

use super::Route;
use super::terms::is_unknown;

/// Their tools take a bare tier, such as `sonnet` or `flash`, for its newest version.
const FAMILIES_WITH_ALIASES: [&str; 2] = ["claude", "gemini"];

/// How providers date an id, with `0` for any digit.
const DATE_SHAPES: [&str; 6] = [
    "-0000-00-00",
    "-00000000",
    "@00000000",
    "-00-0000",
    "-0000",
    "-000",
];

impl Route {
    /// Whether `observed` is what this route asks for.
    pub fn is_answered_by(&self, observed: &Self) -> bool {
        !is_unknown(&observed.provider)
            && caseless::default_caseless_match_str(&self.provider, &observed.provider)
            && route_matches(&self.model, &observed.model)
    }
}

/// True in any letter case, and for an alias or undated id against the id that it resolved to.
/// An unknown model matches nothing.
pub fn route_matches(requested_model: &str, observed_model: &str) -> bool {
    let requested = default_case_fold_str(requested_model);
    let observed = default_case_fold_str(observed_model);
    // `[1m]` chooses a context size, not a model.
    let name = requested.strip_suffix("[1m]").unwrap_or(&requested);
    !is_unknown(name)
        && (requested == observed
            || name == observed
            || is_dated_form(name, &observed)
            || is_alias(name, &observed))
}

fn is_dated_form(requested: &str, observed: &str) -> bool {
    let stems = [
        Some(requested),
        requested.strip_suffix("-latest"),
        requested.strip_suffix("-0"),
    ];
    let mut suffixes = stems
        .into_iter()
        .flatten()
        .filter_map(|stem| observed.strip_prefix(stem));
    suffixes.any(|suffix| {
        let shape = suffix.replace(|character: char| character.is_ascii_digit(), "0");
        DATE_SHAPES.contains(&shape.as_str())
    })
}

fn is_alias(requested: &str, observed: &str) -> bool {
    let is_version = |word: &str| {
        let digits = word.strip_prefix('v').unwrap_or(word);
        digits.bytes().all(|byte| byte.is_ascii_digit()) || matches!(word, "preview" | "latest")
    };
    let tier = observed
        .split(|character: char| !character.is_alphanumeric())
        .skip_while(|word| !FAMILIES_WITH_ALIASES.contains(word))
        .skip(1)
        .filter(|word| !is_version(word));
    tier.eq(requested.split('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_matches_what_it_resolves_to() {
        for (requested, observed) in [
            ("M", "m"),
            ("m", "m-2026-01-15"),
            ("m-latest", "m-20260115"),
            ("gpt-4", "gpt-4-0613"),
            ("claude-sonnet-4-5", "claude-sonnet-4-5@20250929"),
            ("claude-opus-4-0", "claude-opus-4-20250514"),
            ("Sonnet", "claude-3-5-sonnet-20241022"),
            ("sonnet[1m]", "claude-sonnet-4-5-20250929"),
            ("opus", "us.anthropic.claude-opus-4-5-20251101-v1:0"),
            ("pro", "gemini-2.5-pro"),
            ("flash-lite", "gemini-2.5-flash-lite-preview-06-17"),
        ] {
            assert!(route_matches(requested, observed), "{requested} {observed}");
        }
    }

    #[test]
    fn another_model_does_not_match() {
        for (requested, observed) in [
            ("m", "m-mini"),
            ("m", "m-mini-2026-01-15"),
            ("mini", "m-mini"),
            ("m", "m "),
            ("m", "m-2"),
            ("m-2026-01-15", "m"),
            ("m-2026-01-15", "m-2026-02-15"),
            ("gpt-5", "gpt-5.2"),
            ("claude-sonnet-4", "claude-sonnet-4-5-20250929"),
            ("opus", "claude-sonnet-4-5-20250929"),
            ("flash", "gemini-2.5-flash-lite"),
            ("Unknown", "Unknown"),
        ] {
            assert!(
                !route_matches(requested, observed),
                "{requested} {observed}"
            );
        }
    }
}
