//! The worker's variables. Every fault names its setting, and never repeats a secret.

use std::time::Duration;

use freshet_shared::feed;
use freshet_shared::rollout::{Rollout, SHADOW_AUDIT_INTERVAL};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::routes::Routes;

const DEFAULT_ORIGIN_TIMEOUT: Duration = Duration::from_secs(25);
const DEFAULT_AUDIT_INTERVAL: Duration = Duration::from_secs(60);
/// Cloudflare keeps an idle object's memory about this long, so a longer gap looks like a first poll.
pub const DEFAULT_RELAY_AWAKE: Duration = Duration::from_secs(10);
pub const DEFAULT_CLOCK_MARGIN: Duration = Duration::from_millis(50);
/// About 800 KB, and more than the largest feed.
const MIN_VIEW_TAGS: u64 = 32_768;
const MAX_RELAY_SHARDS: u32 = 64;
const MIN_MAX_LAG: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{setting} {why}")]
pub struct BadSetting {
    setting: String,
    why: String,
}

pub struct Settings {
    /// Base URLs, without a final slash.
    pub origin_url: String,
    pub log_url: Option<String>,
    pub edge_token: String,
    pub max_lag: Duration,
    pub origin_lag: Duration,
    pub origin_timeout: Duration,
    pub memory_bytes: u64,
    pub max_body_bytes: usize,
    pub uses_cache_api: bool,
    pub rollout: Rollout,
    pub audit_interval: Duration,
    pub routes: Routes,
    /// How many purged tags an isolate's view has room for.
    pub view_tags: usize,
    pub relays: bool,
    /// Relays in each region.
    pub relay_shards: u32,
    pub relay_awake: Duration,
    /// How far the clocks of one data centre may differ. `None` if its isolates share no segments.
    pub clock_margin: Option<Duration>,
    /// Differs between workers whose entries must not mix in one Cache API, and so also when a
    /// rule changes the tags that an entry should have.
    pub namespace: u64,
}

impl Settings {
    pub fn from_json(variables: Value) -> Result<Self, BadSetting> {
        let shaping = ["ORIGIN_URL", "ORIGIN_LAG", "ROUTES"]
            .map(|name| variables.get(name).map(Value::to_string).unwrap_or_default());
        let mut table = Table::new(String::new(), variables)?;
        let secret = |text: &str| match text.trim() {
            text if text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b',') => {
                Ok(text.to_owned())
            }
            _ => Err("must be one secret, with no spaces or commas".to_owned()),
        };
        let shards = |text: &str| {
            let shards = text.parse().ok().filter(|count| (1..=MAX_RELAY_SHARDS).contains(count));
            shards.ok_or_else(|| format!("must be a whole number from 1 to {MAX_RELAY_SHARDS}"))
        };
        let clock_margin = table.duration("CLOCK_MARGIN")?.unwrap_or(DEFAULT_CLOCK_MARGIN);
        let rollout = Rollout {
            percent: table.number("CACHE_PERCENT", 100)?.unwrap_or(100) as u8,
            shadow: table.switch("SHADOW")?.unwrap_or(false),
        };
        let usual_interval =
            if rollout.shadow { SHADOW_AUDIT_INTERVAL } else { DEFAULT_AUDIT_INTERVAL };
        let settings = Self {
            origin_url: table.required("ORIGIN_URL", base_url)?,
            log_url: table.text("LOG_URL", base_url)?,
            edge_token: table.required("FRESHET_EDGE_TOKEN", secret)?,
            max_lag: table.duration("MAX_LAG")?.unwrap_or(Duration::MAX),
            origin_lag: table.duration("ORIGIN_LAG")?.unwrap_or_default(),
            origin_timeout: table.duration("ORIGIN_TIMEOUT")?.unwrap_or(DEFAULT_ORIGIN_TIMEOUT),
            memory_bytes: table.number("MEMORY_MB", 96)?.unwrap_or(24) << 20,
            max_body_bytes: (table.number("MAX_BODY_KB", 32 * 1024)?.unwrap_or(2048) << 10)
                as usize,
            uses_cache_api: table.switch("CACHE_API")?.unwrap_or(true),
            rollout,
            audit_interval: table.duration("AUDIT_INTERVAL")?.unwrap_or(usual_interval),
            routes: Routes::from_json(table.tables("ROUTES")?)?,
            view_tags: table.number("VIEW_TAGS", 1 << 19)?.unwrap_or(0).max(MIN_VIEW_TAGS) as usize,
            relays: table.switch("RELAYS")?.unwrap_or(true),
            relay_shards: table.text("RELAY_SHARDS", shards)?.unwrap_or(1),
            relay_awake: table.duration("RELAY_AWAKE")?.unwrap_or(DEFAULT_RELAY_AWAKE),
            clock_margin: table.switch("SHARED_SEGMENTS")?.unwrap_or(true).then_some(clock_margin),
            namespace: xxh3_64(shaping.join("\n").as_bytes()),
        };
        if settings.max_lag < MIN_MAX_LAG {
            return Err(table.fault("MAX_LAG", "must be at least 100ms"));
        }
        if !(Duration::from_millis(1)..=Duration::from_secs(3600))
            .contains(&settings.origin_timeout)
        {
            return Err(table.fault("ORIGIN_TIMEOUT", "must be between 1ms and 1h"));
        }
        if !(Duration::from_secs(1)..=Duration::from_secs(600)).contains(&settings.relay_awake) {
            return Err(table.fault("RELAY_AWAKE", "must be between 1s and 10m"));
        }
        // A rule's setting at the top level would otherwise be ignored in silence.
        match ["origin_lag", "max_lag", "routes"]
            .into_iter()
            .find(|name| table.members.contains_key(*name))
        {
            Some(name) => {
                Err(table.fault(name, format!("must be spelled {}", name.to_uppercase())))
            }
            None => Ok(settings),
        }
    }

    pub fn log_url(&self) -> &str {
        self.log_url.as_deref().unwrap_or(&self.origin_url)
    }

    /// Names relays and shared segments, so that only workers which follow one log with one secret
    /// and read one format ever meet there.
    pub fn log_name(&self) -> String {
        let log = xxh3_64(format!("{}\n{}", self.log_url(), self.edge_token).as_bytes());
        format!("log-{}-{log:016x}", feed::VERSION)
    }
}

fn base_url(url: &str) -> Result<String, String> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let is_base = rest.is_some_and(|rest| {
        !rest.is_empty() && !rest.starts_with('/') && !rest.contains(['?', '#', '@', ' '])
    });
    if is_base {
        Ok(url.trim_end_matches('/').to_owned())
    } else {
        Err("must be a base URL such as https://api.example.com".to_owned())
    }
}

/// A table of settings being read. `--var` can only pass strings, so any value may be one.
pub struct Table {
    name: String,
    members: Map<String, Value>,
}

impl Table {
    pub fn new(name: String, value: Value) -> Result<Self, BadSetting> {
        match value {
            Value::Object(members) => Ok(Self { name, members }),
            _ => Err(BadSetting { setting: name, why: "must be a table".to_owned() }),
        }
    }

    fn fault(&self, key: &str, why: impl Into<String>) -> BadSetting {
        let setting =
            if self.name.is_empty() { key.to_owned() } else { format!("{}.{key}", self.name) };
        BadSetting { setting, why: why.into() }
    }

    pub fn text<T>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, BadSetting> {
        let text = match self.members.remove(key) {
            Some(Value::String(text)) => text,
            Some(other) => other.to_string(),
            None => String::new(),
        };
        (!text.is_empty()).then(|| parse(&text)).transpose().map_err(|why| self.fault(key, why))
    }

    pub fn required<T>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, BadSetting> {
        self.text(key, parse)?.ok_or_else(|| self.fault(key, "is not set"))
    }

    /// A bare number is seconds.
    pub fn duration(&mut self, key: &str) -> Result<Option<Duration>, BadSetting> {
        self.text(key, |text| {
            let parsed =
                text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
            parsed
                .map_err(|_| format!("is {text:?}, but must be a time such as 500ms, 30s or 1day"))
        })
    }

    pub fn flag(&mut self, key: &str) -> Result<Option<bool>, BadSetting> {
        self.text(key, |text| text.parse().map_err(|_| "must be true or false".to_owned()))
    }

    fn switch(&mut self, key: &str) -> Result<Option<bool>, BadSetting> {
        self.text(key, |text| match text {
            "on" | "true" => Ok(true),
            "off" | "false" => Ok(false),
            _ => Err("must be on or off".to_owned()),
        })
    }

    fn number(&mut self, key: &str, max: u64) -> Result<Option<u64>, BadSetting> {
        self.text(key, |text| {
            text.parse()
                .ok()
                .filter(|number| *number <= max)
                .ok_or_else(|| format!("must be a whole number up to {max}"))
        })
    }

    pub fn list<T>(
        &mut self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, BadSetting> {
        let parse_all = |json: &str| {
            let texts: Vec<String> =
                serde_json::from_str(json).map_err(|_| "must be a list of strings")?;
            texts.iter().map(|text| parse(text)).collect()
        };
        Ok(self.text(key, parse_all)?.unwrap_or_default())
    }

    fn tables(&mut self, key: &str) -> Result<Vec<Value>, BadSetting> {
        let parse = |json: &str| {
            serde_json::from_str(json).map_err(|why| format!("must be a list of tables: {why}"))
        };
        Ok(self.text(key, parse)?.unwrap_or_default())
    }

    /// Refuses what is left over, which is usually a misspelling.
    pub fn finish(self) -> Result<(), BadSetting> {
        self.members
            .keys()
            .next()
            .map_or(Ok(()), |key| Err(self.fault(key, "is not a known setting")))
    }
}
