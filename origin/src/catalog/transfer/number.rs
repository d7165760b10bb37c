//! Numbers as people write them, read exactly or not at all.

use iso_currency::Currency;

/// Marks that only ever separate thousands.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DecimalMark {
    /// 1,234.50
    #[value(alias = ".")]
    Point,
    /// 1.234,50
    #[value(alias = ",")]
    Comma,
}

/// What is known about how a file writes numbers.
#[derive(Clone, Copy)]
pub struct Notation {
    pub decimal_mark: Option<DecimalMark>,
    pub is_comma_separated: bool,
}

impl Notation {
    /// An amount in major units, with or without its own currency's code or symbol.
    pub fn minor_units(self, text: &str, currency: &str) -> Result<i64, String> {
        let amount = if text.contains(|c: char| !matches!(c, '0'..='9' | '.' | ',')) {
            without_currency(text, currency)
        } else {
            text
        };
        let places = decimal_places(currency);
        self.scaled(amount, places).map_err(|fault| match fault {
            Fault::TooPrecise => format!("has more than the {places} decimal places of {currency}"),
            Fault::Malformed => {
                let mark = if self.decimal_mark == Some(DecimalMark::Comma) { "," } else { "." };
                let example = major_units(123_450, currency).replace('.', mark);
                let has_symbol = amount.contains(|c: char| c.is_numeric())
                    && amount.contains(|c: char| !c.is_numeric() && !".,".contains(c));
                let hint =
                    if has_symbol { "; remove any symbol, or pass its --currency" } else { "" };
                format!("is not an amount of {currency} such as {example}{hint}")
            }
            fault => fault.to_string(),
        })
    }

    pub fn whole_number(self, text: &str) -> Result<i64, String> {
        self.scaled(text, 0).map_err(|fault| fault.to_string())
    }

    /// The number times ten to the power of `places`.
    fn scaled(self, text: &str, places: usize) -> Result<i64, Fault> {
        if let Some(magnitude) = text.strip_prefix(['-', '−']) {
            let is_number = magnitude.starts_with(|c: char| c.is_ascii_digit());
            return Err(if is_number { Fault::Negative } else { Fault::Malformed });
        }
        let text = text.strip_prefix('+').unwrap_or(text);
        if text.contains(['e', 'E']) && text.replace(',', ".").parse::<f64>().is_ok() {
            return Err(Fault::Exponent);
        }
        let mark = self.decimal_mark_in(text, places)?;
        let (whole, fraction) = mark.and_then(|mark| text.split_once(mark)).unwrap_or((text, ""));
        let whole = ungrouped(whole).ok_or(Fault::Malformed)?;
        if !is_digits(fraction) || whole.len() + fraction.len() == 0 {
            return Err(Fault::Malformed);
        }
        let fraction = fraction.trim_end_matches('0');
        if fraction.len() > places {
            return Err(Fault::TooPrecise);
        }
        format!("0{whole}{fraction:0<places$}").parse().map_err(|_| Fault::TooLarge)
    }

    fn decimal_mark_in(self, text: &str, places: usize) -> Result<Option<char>, Fault> {
        match self.decimal_mark {
            Some(DecimalMark::Point) => return Ok(Some('.')),
            Some(DecimalMark::Comma) => return Ok(Some(',')),
            None => {}
        }
        let Some((before, after)) = text.rsplit_once(['.', ',']) else { return Ok(None) };
        let mark = char::from(text.as_bytes()[before.len()]);
        if before.contains(mark) {
            return Ok(None);
        }
        let could_be_thousands = after.len() == 3 && is_digits(after) && is_leading_group(before);
        // This is how an export writes 1.234 dinars.
        let is_export_form = self.is_comma_separated && mark == '.' && places == 3;
        if could_be_thousands && !is_export_form { Err(Fault::Ambiguous) } else { Ok(Some(mark)) }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
enum Fault {
    #[error("is not a number")]
    Malformed,
    #[error("has an exponent, so a spreadsheet may have rounded it; write all of its digits")]
    Exponent,
    #[error("cannot be negative")]
    Negative,
    #[error("must be a whole number")]
    TooPrecise,
    #[error("is too large")]
    TooLarge,
    #[error(
        "is ambiguous: its mark could start decimals or separate thousands; \
         pass --decimal-mark point or --decimal-mark comma"
    )]
    Ambiguous,
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_leading_group(text: &str) -> bool {
    (1..=3).contains(&text.len()) && is_digits(text) && !text.starts_with('0')
}

/// The digits of a whole number, if any separators in it are alike and three digits apart.
fn ungrouped(text: &str) -> Option<String> {
    let Some(separator) = text.chars().find(|c| !c.is_ascii_digit()) else {
        return Some(text.to_owned());
    };
    let mut groups = text.split(separator);
    let is_grouped = (matches!(separator, '.' | ',') || SPACERS.contains(&separator))
        && groups.next().is_some_and(is_leading_group)
        && groups.all(|group| group.len() == 3 && is_digits(group));
    is_grouped.then(|| text.replace(separator, ""))
}

fn without_currency<'a>(text: &'a str, code: &str) -> &'a str {
    let symbol = known(code).map(|currency| currency.symbol().symbol);
    let strip = |sign: &str| text.strip_prefix(sign).or_else(|| text.strip_suffix(sign));
    strip(code).or_else(|| strip(&symbol?)).map_or(text, str::trim)
}

/// Plain SQL may have stored the code in lower case.
fn known(code: &str) -> Option<Currency> {
    Currency::from_code(code).or_else(|| Currency::from_code(&code.to_ascii_uppercase()))
}

/// Zero for a currency without a minor unit, or one that only plain SQL could have stored.
fn decimal_places(currency: &str) -> usize {
    known(currency).and_then(Currency::exponent).map_or(0, usize::from)
}

pub fn major_units(minor_units: u64, currency: &str) -> String {
    let places = decimal_places(currency);
    let mut digits = format!("{minor_units:0width$}", width = places + 1);
    if places > 0 {
        digits.insert(digits.len() - places, '.');
    }
    digits
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNKNOWN: Notation = Notation { decimal_mark: None, is_comma_separated: false };

    #[test]
    fn amounts_are_exact() {
        for (text, currency, minor_units) in [
            ("19.99", "USD", 1999),
            ("19,9", "EUR", 1990),
            (".5", "USD", 50),
            ("$1,234.50", "USD", 123_450),
            ("1.234,50 €", "EUR", 123_450),
            ("CHF 1'234.50", "CHF", 123_450),
            ("1,234,567", "JPY", 1_234_567),
            ("1200.00", "JPY", 1200),
            ("0,125", "KWD", 125),
            ("13", "usd", 1300),
            ("90071992547409.91", "USD", (1 << 53) - 1),
        ] {
            assert_eq!(UNKNOWN.minor_units(text, currency), Ok(minor_units), "{text}");
        }
    }

    #[test]
    fn doubtful_numbers_are_refused() {
        for (text, fault) in [
            ("1.250", Fault::Ambiguous),
            ("1,250", Fault::Ambiguous),
            ("0.125", Fault::TooPrecise),
            ("-1", Fault::Negative),
            ("1,2,3", Fault::Malformed),
            ("12 50", Fault::Malformed),
            ("1.2E+03", Fault::Exponent),
            (".", Fault::Malformed),
            ("99999999999999999999", Fault::TooLarge),
        ] {
            assert_eq!(UNKNOWN.scaled(text, 2), Err(fault), "{text}");
        }
        assert!(UNKNOWN.minor_units("€5", "USD").is_err());
    }
}
