//! All that one isolate keeps between requests.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use freshet_shared::audit::Sampler;
use freshet_shared::counts::Counts;
use freshet_shared::key::Key;
use freshet_shared::read::Filled;
use freshet_shared::time::Moment;
use js_sys::JSON;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use wasm_bindgen::JsValue;
use worker::console_error;
use xxhash_rust::xxh3::xxh3_64;

use super::entry::Entry;
use super::fill::Failure;
use super::flights::Flights;
use super::follower::Follower;
use super::interning::intern_the_usual_strings;
use super::js;
use crate::policy::settings::{BadSetting, Settings};

const MAX_NOTES: usize = 10_000;
const NOTE_LIFETIME: Duration = Duration::from_secs(120);

/// What is remembered about a URL whose last answer could not be shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// Its readers should not wait for each other. A storable answer ends this.
    Alone,
    /// Its body should not be read here at all, for the given reason.
    Stream(&'static str),
}

pub struct Isolate {
    pub settings: Settings,
    pub follower: Follower,
    pub fills: Flights<Key, Result<Filled<Entry>, Failure>>,
    /// What has happened since the last poll took these to the origin.
    pub counts: RefCell<Counts>,
    pub audits: Sampler,
    memory: RefCell<Cache<Key, Entry, ByBytes>>,
    /// By a hash of the key: a collision only changes who waits for whom.
    notes: RefCell<Cache<u64, (Note, Moment)>>,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Entry> for ByBytes {
    fn weight(&self, key: &Key, entry: &Entry) -> u64 {
        key.as_str().len() as u64 + entry.head.weight()
    }
}

struct Configured {
    env: JsValue,
    variables: String,
    isolate: Result<Rc<Isolate>, BadSetting>,
}

thread_local! {
    static CONFIGURED: RefCell<Option<Configured>> = const { RefCell::new(None) };
}

impl Isolate {
    /// Cloudflare may keep an isolate across a change of variables, so each request checks.
    pub fn for_env(env: JsValue) -> Result<Rc<Self>, BadSetting> {
        CONFIGURED.with_borrow_mut(|configured| {
            if let Some(configured) = configured.as_ref().filter(|configured| configured.env == env)
            {
                return configured.isolate.clone();
            }
            let variables = JSON::stringify(&env).map(String::from).unwrap_or_default();
            let isolate = match configured.take() {
                Some(earlier) if earlier.variables == variables => earlier.isolate,
                _ => Self::new(&variables, &env)
                    .inspect_err(|fault| console_error!("freshet: {fault}")),
            };
            configured.insert(Configured { env, variables, isolate }).isolate.clone()
        })
    }

    fn new(variables: &str, env: &JsValue) -> Result<Rc<Self>, BadSetting> {
        let settings = Settings::from_json(serde_json::from_str(variables).unwrap_or_default())?;
        intern_the_usual_strings();
        Ok(Rc::new(Self {
            follower: Follower::new(&settings, env),
            fills: Flights::default(),
            counts: RefCell::default(),
            audits: Sampler::new(settings.audit_interval, js::now()),
            memory: RefCell::new(Cache::with_weighter(settings.memory_bytes, ByBytes)),
            notes: RefCell::new(Cache::new(MAX_NOTES)),
            settings,
        }))
    }

    pub fn remembered(&self, key: &Key) -> Option<Entry> {
        self.memory.borrow().get(key).cloned()
    }

    pub fn remember(&self, key: &Key, entry: &Entry) {
        if self.settings.memory_bytes == 0 {
            return;
        }
        let (mut memory, mut counts) = (self.memory.borrow_mut(), self.counts.borrow_mut());
        let wanted = memory.len() + usize::from(!memory.contains_key(key));
        memory.insert(key.clone(), entry.clone());
        counts.evictions += wanted.saturating_sub(memory.len()) as u64;
        counts.set_memory(memory.len(), memory.weight());
    }

    pub fn forget(&self, key: &Key) -> bool {
        self.memory.borrow_mut().remove(key).is_some()
    }

    pub fn note(&self, key: &Key, now: Moment) -> Option<Note> {
        let notes = self.notes.borrow();
        notes
            .get(&xxh3_64(key.as_str().as_bytes()))
            .filter(|(_, until)| now < *until)
            .map(|(note, _)| *note)
    }

    pub fn set_note(&self, key: &Key, note: Option<Note>, now: Moment) {
        let (mut notes, hash) = (self.notes.borrow_mut(), xxh3_64(key.as_str().as_bytes()));
        match note {
            Some(note) => notes.insert(hash, (note, now + NOTE_LIFETIME)),
            None => drop(notes.remove(&hash)),
        }
    }
}
