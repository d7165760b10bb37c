//! Bearer secrets.

use axum::http::{HeaderMap, header};
use subtle::{Choice, ConstantTimeEq};

use super::error::ApiError;
use crate::catalog::Audience;

const MIN_SECRET_BYTES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// May read the log and purge URLs.
    Edge,
    Staff,
}

/// Each role accepts several secrets, so that one can be replaced without downtime.
pub struct Secrets {
    staff: Vec<String>,
    edge: Vec<String>,
}

impl Secrets {
    pub fn new(staff: Vec<String>, edge: Vec<String>) -> anyhow::Result<Self> {
        for (name, secrets) in [("FRESHET_TOKEN", &staff), ("FRESHET_EDGE_TOKEN", &edge)] {
            let is_usable = |secret: &String| {
                secret.len() >= MIN_SECRET_BYTES
                    && secret.bytes().all(|byte| byte.is_ascii_graphic())
            };
            anyhow::ensure!(
                secrets.iter().all(is_usable),
                "{name} needs at least {MIN_SECRET_BYTES} characters and no spaces; try `openssl rand -hex 24`"
            );
        }
        anyhow::ensure!(
            !edge.iter().any(|secret| staff.contains(secret)),
            "FRESHET_EDGE_TOKEN must differ from FRESHET_TOKEN"
        );
        Ok(Self { staff, edge })
    }

    /// The role of a request that has to have one.
    pub fn role(&self, headers: &HeaderMap) -> Result<Role, ApiError> {
        let credentials = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, given)) =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Err(ApiError::new(
                401,
                "this needs the header Authorization: Bearer and a secret",
            ));
        };
        let is_among = |secrets: &[String]| {
            let matches =
                secrets.iter().map(|secret| secret.as_bytes().ct_eq(given.trim().as_bytes()));
            bool::from(matches.fold(Choice::from(0), |any, this| any | this))
        };
        match (is_among(&self.staff), is_among(&self.edge)) {
            (true, _) => Ok(Role::Staff),
            (_, true) => Ok(Role::Edge),
            _ => Err(ApiError::new(401, "the secret is not one that this origin accepts")),
        }
    }

    pub fn require_staff(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        match self.role(headers)? {
            Role::Staff => Ok(()),
            Role::Edge => {
                Err(ApiError::new(403, "the edge's secret can only read the log and purge URLs"))
            }
        }
    }

    pub fn audience(&self, headers: &HeaderMap) -> Result<Audience, ApiError> {
        if headers.contains_key(header::AUTHORIZATION) {
            self.require_staff(headers).map(|()| Audience::Staff)
        } else {
            Ok(Audience::Public)
        }
    }
}
