//! Route rules: what the operator says about an origin that does not speak for itself.

use std::borrow::Cow;
use std::rc::Rc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::settings::{BadSetting, Table};
use super::tag_rule::{Spelling, TagRule};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lifetimes {
    pub ttl: Option<Duration>,
    pub stale_while_revalidate: Option<Duration>,
    pub stale_if_error: Option<Duration>,
}

enum Segment {
    Literal(String),
    Parameter(String, Spelling),
}

struct Route {
    segments: Vec<Segment>,
    /// The path ends in `/*`.
    takes_rest: bool,
    tags: Vec<Rc<TagRule>>,
    lifetimes: Lifetimes,
    bypass: bool,
    ignore_params: Vec<Rc<str>>,
    strip_cookies: Vec<Rc<str>>,
}

/// A path's parameters by name, each in its canonical spelling.
pub type Parameters = Vec<(String, String)>;

/// All that the matching rules say about one path. Lists add up, and a later lifetime wins.
#[derive(Default)]
pub struct Plan {
    pub tags: Vec<(Rc<TagRule>, Rc<Parameters>)>,
    pub lifetimes: Lifetimes,
    pub bypass: bool,
    pub ignore_params: Vec<Rc<str>>,
    pub strip_cookies: Vec<Rc<str>>,
    /// The path has the shape of a tagged route but not its types, as `/articles/7.0` has. The
    /// origin may well answer it with article 7, under no tag that a trigger would purge.
    pub is_untaggable: bool,
}

impl Plan {
    pub fn reads_body(&self) -> bool {
        self.tags.iter().any(|(rule, _)| rule.reads_body())
    }
}

/// Whether a name matches one of these, where a final `*` stands for any ending.
pub fn is_among(name: &str, patterns: &[Rc<str>]) -> bool {
    patterns.iter().any(|pattern| {
        pattern.strip_suffix('*').map_or(**pattern == *name, |start| name.starts_with(start))
    })
}

#[derive(Default)]
pub struct Routes(Vec<Route>);

impl Routes {
    pub fn from_json(rules: Vec<Value>) -> Result<Self, BadSetting> {
        let route =
            |(place, rule)| Route::from_table(Table::new(format!("ROUTES[{place}]"), rule)?);
        rules.into_iter().enumerate().map(route).collect::<Result<_, _>>().map(Self)
    }

    pub fn plan(&self, path: &str) -> Plan {
        if self.0.is_empty() {
            return Plan::default();
        }
        // Servers differ on case, escapes and spare slashes, so a rule covers all such spellings.
        let segments = path.split('/').filter(|segment| !segment.is_empty());
        let segments: Vec<Cow<str>> =
            segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
        let mut plan = self.plan_for(&segments);
        // Some take an escaped slash for a real one.
        if segments.iter().any(|segment| segment.contains('/')) {
            let mut parts = Vec::new();
            for part in segments.iter().flat_map(|segment| segment.split('/')) {
                match part {
                    "" | "." => {}
                    ".." => drop(parts.pop()),
                    part => parts.push(Cow::from(part)),
                }
            }
            let Plan { tags, bypass, is_untaggable, .. } = self.plan_for(&parts);
            plan.tags.extend(tags);
            plan.bypass |= bypass;
            plan.is_untaggable |= is_untaggable;
        }
        plan
    }

    fn plan_for(&self, segments: &[Cow<str>]) -> Plan {
        let mut plan = Plan::default();
        let (mut has_mistyped_route, mut has_own_tags) = (false, false);
        for route in self.0.iter().filter(|route| route.has_shape_of(segments)) {
            let Some(parameters) = route.parameters(segments).map(Rc::new) else {
                has_mistyped_route |= !route.tags.is_empty() || route.bypass;
                continue;
            };
            has_own_tags |= !route.takes_rest && !route.tags.is_empty();
            plan.tags
                .extend(route.tags.iter().map(|rule| (Rc::clone(rule), Rc::clone(&parameters))));
            plan.lifetimes = Lifetimes {
                ttl: route.lifetimes.ttl.or(plan.lifetimes.ttl),
                stale_while_revalidate: route
                    .lifetimes
                    .stale_while_revalidate
                    .or(plan.lifetimes.stale_while_revalidate),
                stale_if_error: route.lifetimes.stale_if_error.or(plan.lifetimes.stale_if_error),
            };
            plan.bypass |= route.bypass;
            plan.ignore_params.extend_from_slice(&route.ignore_params);
            plan.strip_cookies.extend_from_slice(&route.strip_cookies);
        }
        plan.is_untaggable = has_mistyped_route && !has_own_tags;
        plan
    }
}

impl Route {
    fn from_table(mut table: Table) -> Result<Self, BadSetting> {
        let (segments, takes_rest) = table.required("path", parse_path)?;
        let is_parameter = |name: &str| {
            segments
                .iter()
                .any(|segment| matches!(segment, Segment::Parameter(held, _) if held == name))
        };
        let route = Self {
            tags: table
                .list("tags", |template| TagRule::parse(template, is_parameter).map(Rc::new))?,
            lifetimes: Lifetimes {
                ttl: table.duration("ttl")?,
                stale_while_revalidate: table.duration("stale_while_revalidate")?,
                stale_if_error: table.duration("stale_if_error")?,
            },
            bypass: table.flag("bypass")?.unwrap_or(false),
            ignore_params: table.list("ignore_params", |name| Ok(name.into()))?,
            strip_cookies: table.list("strip_cookies", |name| Ok(name.into()))?,
            segments,
            takes_rest,
        };
        table.finish()?;
        Ok(route)
    }

    fn has_shape_of(&self, path: &[Cow<str>]) -> bool {
        let fits = |(segment, given): (&Segment, &Cow<str>)| match segment {
            Segment::Literal(literal) => literal.eq_ignore_ascii_case(given),
            Segment::Parameter(..) => true,
        };
        let has_length = path.len() == self.segments.len()
            || self.takes_rest && path.len() > self.segments.len();
        has_length && self.segments.iter().zip(path).all(fits)
    }

    fn parameters(&self, path: &[Cow<str>]) -> Option<Parameters> {
        let parameter = |(segment, given): (&Segment, &Cow<str>)| match segment {
            Segment::Literal(_) => None,
            Segment::Parameter(name, spelling) => {
                Some(spelling.canonical(given).map(|value| (name.clone(), value)))
            }
        };
        self.segments.iter().zip(path).filter_map(parameter).collect()
    }
}

fn parse_path(path: &str) -> Result<(Vec<Segment>, bool), String> {
    if !path.starts_with('/') || path.contains('?') {
        return Err(
            "must start with a slash and have no query, as in /articles/{id:int}".to_owned()
        );
    }
    let fixed = path.strip_suffix("/*");
    let segment = |text: &str| match text.strip_prefix('{').and_then(|text| text.strip_suffix('}'))
    {
        Some(parameter) if !parameter.contains(['{', '}']) => Spelling::split_off(parameter)
            .map(|(name, spelling)| Segment::Parameter(name.to_owned(), spelling)),
        _ if text.contains(['{', '}', '*']) => {
            Err(format!("has {text:?}, but a parameter must be a whole segment, and * the last"))
        }
        _ => Ok(Segment::Literal(percent_decode_str(text).decode_utf8_lossy().into_owned())),
    };
    let segments = fixed.unwrap_or(path).split('/').filter(|text| !text.is_empty()).map(segment);
    Ok((segments.collect::<Result<_, _>>()?, fixed.is_some()))
}
