//! The log and its triggers.

use std::time::Duration;

use anyhow::Context;
use freshet_shared::position::{Epoch, Position};
use sqlx::PgConnection;
use tokio::time::timeout;

use super::{Deployment, Finding};
use crate::catalog_rules;
use crate::database::{self, Database};
use crate::purge_log::{self, Publication, watch};

const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Connected {
    connection: PgConnection,
    pub epoch: Epoch,
}

async fn in_time<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    timeout(TIMEOUT, work).await.context("Postgres did not answer").flatten()
}

pub async fn connect(deployment: &Deployment) -> Result<(Connected, Finding), Finding> {
    let url = deployment.database_url.as_ref();
    let url = url.ok_or_else(|| Finding::skipped("DATABASE_URL is not set"))?;
    let opening = async {
        let database = Database::open(url).await?;
        let mut connection = database.connect().await?;
        let has_log = purge_log::is_installed(&mut connection).await?;
        Ok((database.address(), connection, has_log))
    };
    let (address, mut connection, has_log) = in_time(opening).await.map_err(|error| {
        Finding::failure(format!("{error:#}"), "check DATABASE_URL, and that Postgres is running")
    })?;
    if !has_log {
        let message = format!("the database at {address} has no purge log");
        return Err(Finding::failure(message, "run `freshet migrate`"));
    }
    let head = in_time(purge_log::sequence(&mut connection, Position::default())).await;
    let head = head.map_err(|error| {
        Finding::failure(
            format!("the sequencer cannot run: {error:#}"),
            "point DATABASE_URL at the primary, as the role that ran `freshet migrate`",
        )
    })?;
    let (position, max_lag) = (head.position(), head.max_lag());
    let message = format!("the log at {address} is at {position}, with a bound of {max_lag:?}");
    Ok((Connected { connection, epoch: position.epoch }, Finding::ok(message)))
}

pub async fn triggers(database: Option<&mut Connected>) -> Vec<Finding> {
    let Some(database) = database else { return vec![Finding::skipped("needs Postgres")] };
    in_time(read_triggers(&mut database.connection)).await.unwrap_or_else(|error| {
        vec![Finding::failure(
            format!("cannot read the watches: {error:#}"),
            "run `freshet migrate`, and connect as the role that did",
        )]
    })
}

async fn read_triggers(connection: &mut PgConnection) -> anyhow::Result<Vec<Finding>> {
    let mut transaction = database::begin(connection).await?;
    let faults = watch::faults(&mut transaction).await?;
    let mut findings: Vec<Finding> =
        faults.into_iter().map(|fault| Finding::failure(fault.problem, fault.fix)).collect();

    for table in catalog_rules::lacking(&mut transaction).await? {
        findings.push(Finding::failure(catalog_rules::problem(table), catalog_rules::FIX));
    }
    if findings.is_empty() {
        let tables = watch::tables(&mut transaction).await?;
        findings.push(if tables.is_empty() {
            Finding::warning(
                "no table is watched, so no commit purges anything",
                "run `freshet watch TABLE --tag TEMPLATE`",
            )
        } else {
            Finding::ok(format!("enabled on {}", tables.join(", ")))
        });
    }
    let publication = purge_log::publication(&mut transaction).await?;
    findings.extend(publication.map(|it| Finding::warning(it.to_string(), Publication::FIX)));
    Ok(findings)
}
