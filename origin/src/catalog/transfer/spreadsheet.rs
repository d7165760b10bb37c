//! Text that a spreadsheet will not run, and that trimming will not change.
//!
//! An apostrophe goes before text that starts like a formula or with a space, and around text that
//! is empty or ends with a space. The tests look past apostrophes that the text has of its own, so
//! `'=1` gains another and comes back whole, while `'90s lamp` is left as it is both ways.

use std::borrow::Cow;

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn guard(text: &str) -> Cow<'_, str> {
    if needs_wrapping(text) {
        format!("'{text}'").into()
    } else if needs_prefix(text) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

pub fn unguard(cell: &str) -> &str {
    let Some(rest) = cell.strip_prefix('\'') else { return cell };
    match rest.strip_suffix('\'') {
        Some(wrapped) if needs_wrapping(wrapped) => wrapped,
        _ if needs_prefix(rest) => rest,
        _ => cell,
    }
}

fn needs_prefix(text: &str) -> bool {
    text.trim_start_matches('\'')
        .starts_with(|first: char| FORMULA_STARTS.contains(&first) || first.is_whitespace())
}

fn needs_wrapping(text: &str) -> bool {
    text.trim_end_matches('\'').chars().next_back().is_none_or(char::is_whitespace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_text_is_inert_and_comes_back() {
        const ALPHABET: [char; 4] = ['\'', '=', ' ', 'a'];
        for length in 0..=6 {
            for number in 0..4_usize.pow(length) {
                let text: String =
                    (0..length).map(|place| ALPHABET[(number >> (2 * place)) % 4]).collect();
                let cell = guard(&text);
                assert!(!cell.starts_with(['=', ' ']), "{cell:?}");
                assert_eq!(unguard(cell.trim()), text);
            }
        }
    }
}
