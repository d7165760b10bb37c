//! Text that a spreadsheet will not run, and that trimming will not change.
//!
//! An apostrophe goes before text that starts like a formula or with a space, or looks damaged, and
//! around text that is empty or ends with a space. The tests look past apostrophes that the text has
//! of its own, so `'=1` gains another and comes back whole, while `'90s lamp` is left as it is.

use std::borrow::Cow;

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
const ERRORS: [&str; 7] = ["#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"];

/// White space, and what is pasted in unseen.
pub fn is_padding(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}')
}

/// What is wrong with a cell that a spreadsheet wrote in place of its text.
pub fn damage(cell: &str) -> Option<&'static str> {
    if ERRORS.contains(&cell) {
        return Some("is a spreadsheet's error; if it is meant, put an apostrophe before it");
    }
    let (mantissa, exponent) = cell.split_once("E+")?;
    let is_number = mantissa.replace(',', ".").parse::<f64>().is_ok() && is_digits(exponent);
    is_number.then_some(
        "has been rounded by a spreadsheet; format the column as text and enter it again",
    )
}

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
        // This is how spreadsheets mark digits as text, and files keep it.
        _ if needs_prefix(rest) || is_digits(rest) => rest,
        _ => cell,
    }
}

fn needs_prefix(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    bare.starts_with(|first| FORMULA_STARTS.contains(&first) || is_padding(first))
        || damage(bare).is_some()
        || (bare != text && is_digits(bare))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn needs_wrapping(text: &str) -> bool {
    text.trim_end_matches('\'').chars().next_back().is_none_or(is_padding)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_text_is_inert_and_comes_back() {
        const ALPHABET: [char; 4] = ['\'', '=', ' ', '7'];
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
