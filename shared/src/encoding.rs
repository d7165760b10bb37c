//! `Accept-Encoding` (RFC 9110, section 12.5.3).

/// Whether the header names this coding without refusing it. A `*` is not taken as a promise.
pub fn accepts(accept_encoding: &str, coding: &str) -> bool {
    accept_encoding.split(',').any(|member| {
        let (name, weight) = member.split_once(';').unwrap_or((member, ""));
        let is_refused =
            weight.split_once('=').is_some_and(|(_, weight)| weight.trim().parse() == Ok(0.0_f32));
        name.trim().eq_ignore_ascii_case(coding) && !is_refused
    })
}
