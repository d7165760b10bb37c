//! Strings that cross into JS on most requests. An interned one is not decoded again each time.

use freshet_shared::header::{
    CACHE_GROUPS, CACHE_STATUS, INSPECT, MIN_POSITION, REQUEST_ID, SERVER_TIMING,
};

use crate::policy::fields::{FOR_THE_EDGE, HOP_BY_HOP};
use crate::policy::forwarding::{CONDITIONS, CREDENTIALS, FORWARDED, REROUTING};

const OWN_HEADERS: [&str; 6] =
    [CACHE_GROUPS, CACHE_STATUS, INSPECT, MIN_POSITION, REQUEST_ID, SERVER_TIMING];
const USUAL_HEADERS: &str = "accept-encoding age cache-control cf-connecting-ip cf-ray \
    content-encoding content-length content-type date etag host last-modified vary";
const USUAL_VALUES: &str = "GET application/json gzip http https identity manual no-cache no-store";
const OPTIONS: &str =
    "body cache encodeBody encodeResponseBody headers method redirect signal status";

pub fn intern_the_usual_strings() {
    let lists: [&[&str]; _] = [
        &OWN_HEADERS,
        &HOP_BY_HOP,
        &FOR_THE_EDGE,
        &CONDITIONS,
        &CREDENTIALS,
        &FORWARDED,
        &REROUTING,
    ];
    let words = [USUAL_HEADERS, USUAL_VALUES, OPTIONS].into_iter().flat_map(str::split_whitespace);
    for text in words.chain(lists.concat()) {
        wasm_bindgen::intern(text);
    }
}
