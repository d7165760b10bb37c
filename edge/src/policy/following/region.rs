//! Which relay is near a request.

/// In degrees east: through the Great Plains, and between Berlin and Vienna.
const MIDDLE_OF_NORTH_AMERICA: f64 = -100.0;
const MIDDLE_OF_EUROPE: f64 = 15.0;
/// Asia west of here is nearer to Europe than to Singapore.
const WESTERN_ASIA: f64 = 65.0;
const NORTH_EAST_ASIA: [&str; 7] = ["CN", "HK", "JP", "KR", "MN", "MO", "TW"];

/// The Durable Object location hint for these members of a request's `cf`. Without one, Cloudflare
/// puts the relay near whoever asks first.
///
/// No objects run in South America, Africa or the Middle East. Hinting at them would only pay for
/// a second relay beside a neighbour's.
pub fn location_hint(continent: &str, country: &str, longitude: &str) -> Option<&'static str> {
    let degrees = longitude.parse::<f64>().unwrap_or(f64::NAN);
    Some(match continent {
        "NA" if degrees < MIDDLE_OF_NORTH_AMERICA => "wnam",
        "NA" | "SA" => "enam",
        "EU" if degrees > MIDDLE_OF_EUROPE => "eeur",
        "EU" | "AF" => "weur",
        "AS" if degrees < WESTERN_ASIA => "eeur",
        "AS" if NORTH_EAST_ASIA.contains(&country) => "apac-ne",
        "AS" => "apac-se",
        "OC" => "oc",
        _ => return None,
    })
}
