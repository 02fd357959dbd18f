//! Masks strings shaped like well-known access tokens. Pure.
//!
//! A token keeps its prefix, which says what to revoke. The rest never takes in a quote or half of
//! an escape, so the text of a JSON document is still JSON afterwards.

use std::borrow::Cow;
use std::ops::Range;

const MASK: &str = "[masked]";

#[derive(Clone, Copy)]
enum Body {
    /// At least this many letters and digits.
    Plain(usize),
    /// At least this many letters, digits, `-` and `_`, which do not read as words.
    Dashed(usize),
    /// The same, with dots inside.
    Dotted(usize),
    /// Sixteen capitals and digits.
    AwsKeyId,
    Jwt,
    /// What follows the first line of an armoured private key.
    Armour,
}

const SHAPES: &[(&str, Body)] = &[
    ("ghp_", Body::Plain(20)),
    ("gho_", Body::Plain(20)),
    ("ghu_", Body::Plain(20)),
    ("ghr_", Body::Plain(20)),
    ("ghs_", Body::Dotted(20)),
    ("github_pat_", Body::Dashed(20)),
    ("glpat-", Body::Dotted(20)),
    ("glrt-", Body::Dotted(20)),
    ("gldt-", Body::Dashed(20)),
    ("sk-ant-", Body::Dashed(20)),
    ("sk-proj-", Body::Dashed(20)),
    ("sk-", Body::Dashed(20)),
    ("sk_live_", Body::Plain(16)),
    ("sk_test_", Body::Plain(16)),
    ("rk_live_", Body::Plain(16)),
    ("whsec_", Body::Plain(24)),
    ("xoxb-", Body::Dashed(16)),
    ("xoxp-", Body::Dashed(16)),
    ("xoxa-", Body::Dashed(16)),
    ("xoxr-", Body::Dashed(16)),
    ("xoxs-", Body::Dashed(16)),
    ("xapp-", Body::Dashed(16)),
    ("xai-", Body::Plain(40)),
    ("gsk_", Body::Plain(40)),
    ("hf_", Body::Plain(30)),
    ("npm_", Body::Plain(30)),
    ("pypi-", Body::Dashed(50)),
    ("dckr_pat_", Body::Dashed(20)),
    ("dop_v1_", Body::Plain(40)),
    ("AIza", Body::Dashed(30)),
    ("ya29.", Body::Dotted(30)),
    ("GOCSPX-", Body::Dashed(20)),
    ("SG.", Body::Dotted(60)),
    ("AKIA", Body::AwsKeyId),
    ("ASIA", Body::AwsKeyId),
    ("eyJ", Body::Jwt),
    ("PRIVATE KEY-----", Body::Armour),
    ("PRIVATE KEY BLOCK-----", Body::Armour),
];

/// For each of a prefix's first three bytes and each value, a bit for every shape that has it there.
static OPENINGS: [[u64; 256]; 3] = {
    let mut table = [[0; 256]; 3];
    let mut step = 0;
    while step < SHAPES.len() * 3 {
        let (shape, place) = (step / 3, step % 3);
        table[place][SHAPES[shape].0.as_bytes()[place] as usize] |= 1 << shape;
        step += 1;
    }
    table
};

/// How much of a candidate is read before deciding, which keeps the scan linear.
const WINDOW: usize = 256;

/// `text` with the secret part of each token replaced. Masking twice changes nothing more.
pub fn tokens(text: &str) -> Cow<'_, str> {
    let mut masked = String::new();
    let mut copied = 0;
    while let Some(secret) = next_secret(text.as_bytes(), copied) {
        masked.push_str(&text[copied..secret.start]);
        masked.push_str(MASK);
        copied = secret.end;
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    masked.push_str(&text[copied..]);
    Cow::Owned(masked)
}

fn next_secret(text: &[u8], from: usize) -> Option<Range<usize>> {
    let shapes = |bytes: &[u8], place: usize| OPENINGS[place][usize::from(bytes[place])];
    (text[from..].windows(3).zip(from..))
        .filter(|(bytes, _)| shapes(bytes, 0) & shapes(bytes, 1) & shapes(bytes, 2) != 0)
        .find_map(|(_, at)| secret_at(text, at))
}

fn secret_at(text: &[u8], at: usize) -> Option<Range<usize>> {
    let (before, rest) = text.split_at(at);
    SHAPES.iter().find_map(|&(prefix, body)| {
        let after = rest.strip_prefix(prefix.as_bytes())?;
        // A short prefix is also how words end: `task-`, `disk-`.
        if prefix.len() < 4 && !ends_word(before) {
            return None;
        }
        let start = at + prefix.len();
        Some(start..start + body.length(after)?)
    })
}

fn ends_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', _] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

impl Body {
    fn length(self, text: &[u8]) -> Option<usize> {
        let window = &text[..text.len().min(WINDOW)];
        let random = |least, allowed: fn(&u8) -> bool| {
            let seen = run(window, allowed);
            (seen.len() >= least && !reads_as_words(seen)).then(|| run(text, allowed).len())
        };
        match self {
            Self::Plain(least) => {
                Some(run(text, u8::is_ascii_alphanumeric).len()).filter(|&length| length >= least)
            }
            Self::Dashed(least) => random(least, is_dashed),
            Self::Dotted(least) => random(least, is_dotted),
            Self::AwsKeyId => {
                let id = run(window, |b| b.is_ascii_uppercase() || b.is_ascii_digit());
                (id.len() == 16).then_some(16)
            }
            Self::Jwt => {
                let header = run(window, is_dashed).len();
                let has_claims = header >= 8 && text[header..].starts_with(b".eyJ");
                has_claims.then(|| run(text, is_dotted).len())
            }
            Self::Armour => armour_length(text),
        }
    }
}

fn is_dashed(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

fn is_dotted(byte: &u8) -> bool {
    is_dashed(byte) || *byte == b'.'
}

/// The allowed bytes at the start of `text`, without the full stop of a sentence.
fn run(text: &[u8], allowed: impl Fn(&u8) -> bool) -> &[u8] {
    let mut run = &text[..text.iter().take_while(|byte| allowed(byte)).count()];
    while let [rest @ .., b'.'] = run {
        run = rest;
    }
    run
}

/// `sk-learn-v2-compatible-estimators` is a name: all its parts are short and in one case.
fn reads_as_words(body: &[u8]) -> bool {
    let mut parts = body.split(|byte| !byte.is_ascii_alphanumeric());
    parts.all(|part| {
        let has = |class: fn(&u8) -> bool| part.iter().skip(1).any(class);
        let mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
        part.len() < 16 && !mixed && !(part.len() > 8 && has(u8::is_ascii_digit))
    })
}

/// Up to the end of the last long stretch of base64 or, before an END line, the last of any length.
fn armour_length(text: &[u8]) -> Option<usize> {
    const SHORTEST_LINE: usize = 24;
    let (mut at, mut stretch, mut end) = (0, 0, None);
    loop {
        let (step, is_base64) = match &text[at..] {
            [b'\\', b'/', ..] => (2, true),
            [b'\\', b'n' | b'r' | b't' | b'\\', ..] => (2, false),
            [b'-', b'-', rest @ ..] if rest.starts_with(b"---END") => return end.map(|_| at),
            [b'-', b'-', ..] => return end,
            [b, ..] if b.is_ascii_alphanumeric() || b"+/=".contains(b) => (1, true),
            [b, ..] if b.is_ascii_whitespace() || b":,-".contains(b) => (1, false),
            _ => return end,
        };
        at += step;
        stretch = if is_base64 { stretch + 1 } else { 0 };
        if stretch >= SHORTEST_LINE {
            end = Some(at);
        }
    }
}

/// The same for bytes. They come back untouched, UTF-8 or not, unless they hold a token.
pub fn bytes(bytes: &[u8]) -> Cow<'_, [u8]> {
    // Checking for UTF-8 is several times as fast as the lossy reading.
    let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from);
    match tokens(&text) {
        Cow::Owned(text) => Cow::Owned(text.into_bytes()),
        Cow::Borrowed(_) => Cow::Borrowed(bytes),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Built here, so that no secret scanner takes this file for a leak.
    fn token(prefix: &str, length: usize) -> String {
        let body = "a1B2c3D4".chars().cycle().take(length);
        prefix.chars().chain(body).collect()
    }

    #[test]
    fn each_shape_keeps_only_its_prefix() {
        let sized = SHAPES.iter().filter_map(|&(prefix, body)| match body {
            Body::Plain(least) | Body::Dashed(least) | Body::Dotted(least) => Some((prefix, least)),
            _ => None,
        });
        for (prefix, least) in sized {
            let text = format!("密钥={}. Revoke it.", token(prefix, least + 4));
            assert_eq!(tokens(&text), format!("密钥={prefix}[masked]. Revoke it."));
        }
        assert_eq!(tokens(&format!("AKIA{}", "Q7".repeat(8))), "AKIA[masked]");
    }

    #[test]
    fn an_installation_token_is_masked_past_its_dots() {
        let jwt = format!("{}.{}.x-y_z", token("eyJ", 30), token("eyJ", 400));
        assert_eq!(tokens(&format!("ghs_123_{jwt} ok")), "ghs_[masked] ok");
        assert_eq!(tokens(&format!("Bearer {jwt}")), "Bearer eyJ[masked]");
    }

    #[test]
    fn a_private_key_is_masked_in_text_and_in_json() {
        let (begin, end) = ("-----BEGIN RSA PRIVATE KEY", "END RSA PRIVATE KEY-----");
        let key = format!("{begin}-----\n{0}\n{0}\nAb==\n-----{end}", token("", 64));
        let masked = format!("{begin}-----[masked]-----{end}");
        assert_eq!(tokens(&key), masked);
        assert_eq!(tokens(&format!("{key:?}")), format!("{masked:?}"));
    }

    #[test]
    fn ordinary_words_stay() {
        for text in [
            "task-0123456789abcdef0123456789abcdef",
            "sk-learn-v2-compatible-estimators.py",
            "npm_config_registry and hf_hub_download",
            "ASIAPACIFICREGIONSETTINGS",
            "the file starts with -----BEGIN PRIVATE KEY----- and is committed",
        ] {
            assert!(matches!(tokens(text), Cow::Borrowed(_)), "{text}");
        }
    }

    fn piece() -> impl Strategy<Value = String> {
        let prefixes: Vec<&str> = SHAPES.iter().map(|shape| shape.0).collect();
        prop_oneof![
            prop::sample::select(prefixes).prop_map(String::from),
            "[a-zA-Z0-9]{0,40}",
            "[\"\\\\\n\t\u{1}é ._/-]{1,2}",
            Just("pm_".to_owned()),
        ]
    }

    proptest! {
        #[test]
        fn json_stays_json(pieces in prop::collection::vec(piece(), 0..12)) {
            let text = pieces.concat();
            let json = serde_json::to_string(&[&text, &text]).unwrap();
            let masked = tokens(&json);
            prop_assert!(serde_json::from_str::<[String; 2]>(&masked).is_ok(), "{masked}");
        }

        #[test]
        fn no_neighbour_hides_a_token(before in piece(), after in piece()) {
            let text = format!("{before}\n{}{after}", token("sk-", 48));
            let json = serde_json::to_string(&text).unwrap();
            prop_assert!(!tokens(&json).contains("a1B2c3D4"));
        }
    }
}
