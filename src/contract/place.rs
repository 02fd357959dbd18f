//! A finding's `file_line`, in the forms that reviewers really write.

use std::fmt;

use super::terms::{UNKNOWN, is_text};
use super::{ManifestEntry, Place};

type Reading<'a> = (&'a str, Option<(u32, u32)>);

impl Place {
    /// Reads `a.rs:10`, `a.rs:10-20`, `a.rs:10:5`, `a.rs:L10`, `./a.rs:10` or `a.rs`.
    /// `None` for `unknown` or a blank.
    pub fn parse(text: &str) -> Option<Self> {
        let text = without_dot(text);
        let reading = with_column(text).or_else(|| with_lines(text));
        let known = is_text(text) && text != UNKNOWN;
        known.then(|| Self::from_reading(reading.unwrap_or((text, None))))
    }

    /// The first reading whose path is among the sorted `files`: a path may itself end in `:10`.
    pub(super) fn parse_among(text: &str, files: &[ManifestEntry]) -> Option<Self> {
        let text = without_dot(text);
        let is_listed = |(path, _): &Reading| {
            let found = files.binary_search_by(|file| file.path.as_str().cmp(path));
            found.is_ok()
        };
        let readings = [with_lines(text), with_column(text), Some((text, None))];
        let reading = readings.into_iter().flatten().find(is_listed);
        reading.map(Self::from_reading)
    }

    fn from_reading((path, lines): Reading<'_>) -> Self {
        let path = path.to_owned();
        Self { path, lines }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = &self.path;
        match self.lines {
            None => f.write_str(path),
            Some((first, last)) if last <= first => write!(f, "{path}:{first}"),
            Some((first, last)) => write!(f, "{path}:{first}-{last}"),
        }
    }
}

fn without_dot(text: &str) -> &str {
    text.strip_prefix("./").unwrap_or(text)
}

fn with_lines(text: &str) -> Option<Reading<'_>> {
    let (path, lines) = text.rsplit_once(':')?;
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    let (first, last) = (line(first)?, line(last)?);
    (first <= last).then_some((path, Some((first, last))))
}

fn with_column(text: &str) -> Option<Reading<'_>> {
    let (rest, column) = text.rsplit_once(':')?;
    number(column).and_then(|_| with_lines(rest))
}

fn line(text: &str) -> Option<u32> {
    number(text.strip_prefix('L').unwrap_or(text)).filter(|line| *line > 0)
}

fn number(digits: &str) -> Option<u32> {
    let plain = digits.len() <= 9 && digits.bytes().all(|byte| byte.is_ascii_digit());
    digits.parse().ok().filter(|_| plain)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn among(text: &str, paths: &[&str]) -> Option<String> {
        let entry = |path: &&str| ManifestEntry {
            path: (*path).to_owned(),
            sha256: String::new(),
            bytes: 0,
        };
        let files: Vec<_> = paths.iter().map(entry).collect();
        Place::parse_among(text, &files).map(|place| format!("{} {:?}", place.path, place.lines))
    }

    #[test]
    fn reads_every_form() {
        for (text, shown) in [
            ("a.rs:010", "a.rs:10"),
            ("a.rs:10-20", "a.rs:10-20"),
            ("a.rs:10-10", "a.rs:10"),
            ("a.rs:10:5", "a.rs:10"),
            ("a.rs:L10", "a.rs:10"),
            ("a.rs:L10-L20", "a.rs:10-20"),
            ("./a.rs:10", "a.rs:10"),
            ("a.rs", "a.rs"),
        ] {
            assert_eq!(Place::parse(text).unwrap().to_string(), shown);
        }
        assert_eq!(Place::parse("unknown"), None);
        assert_eq!(Place::parse(" "), None);
    }

    #[test]
    fn refuses_what_is_no_line() {
        for lines in [
            "",
            "0",
            "-1",
            "+1",
            " 2",
            "20-10",
            "1-",
            "L",
            "1:",
            "٣",
            "0000000002",
        ] {
            assert_eq!(among(&format!("a.rs:{lines}"), &["a.rs"]), None, "{lines}");
        }
    }

    #[test]
    fn the_snapshot_settles_a_path_with_a_colon() {
        assert_eq!(
            among("ab:1:5", &["ab", "ab:1"]).unwrap(),
            "ab:1 Some((5, 5))"
        );
        assert_eq!(among("ab:1:5", &["ab"]).unwrap(), "ab Some((1, 1))");
        assert_eq!(among("ab:1:5", &["ab:1:5"]).unwrap(), "ab:1:5 None");
    }

    proptest! {
        #[test]
        fn a_place_survives_being_written(
            path in "[a-z中 #]{1,8}(/[a-z-]{1,8})?\\.rs",
            lines in proptest::option::of((1..9999u32, 0..99u32)),
        ) {
            let place = Place { path, lines: lines.map(|(first, more)| (first, first + more)) };
            prop_assert_eq!(Place::parse(&place.to_string()), Some(place));
        }
    }
}
