//! Readers and writers.

use std::rc::Rc;
use std::time::Duration;

use freshet_checker::{Answer, Read, WriteId};
use freshet_shared::position::Position;
use freshet_shared::tag::Tag;

use crate::catalog::{Change, Key};
use crate::counters::Event;
use crate::node::{Node, Reply};
use crate::random::{arrivals, chance, pick, popular, up_to, zipf};
use crate::runtime::{now, sleep};
use crate::scenario::Workload;
use crate::world::Deployment;

const POSITION_PATIENCE: Duration = Duration::from_secs(2);
/// The share of edits that also move their item to a list.
const MOVES: f64 = 0.25;

pub fn start(deployment: &Rc<Deployment>) {
    let world = &deployment.world;
    let (workload, duration) = (world.scenario.workload, world.scenario.duration);

    let readers = Rc::clone(deployment);
    world.outside.spawn(async move {
        for gap in arrivals(workload.reads_per_second, duration) {
            sleep(gap).await;
            read(&readers, zipf(readers.world.keys()), None);
        }
    });
    let writers = Rc::clone(deployment);
    world.outside.spawn(async move {
        for gap in arrivals(workload.writes_per_second, duration) {
            sleep(gap).await;
            let writer = write(Rc::clone(&writers));
            writers.world.outside.spawn(async { writer.await.unwrap_or_default() });
        }
    });
}

/// Clients are next to their node: a longer trip would only widen what the checker allows.
fn read(deployment: &Deployment, key: Key, presented: Option<(WriteId, Position)>) {
    deployment.world.count(Event::ReadSent);
    let (write, position) = presented.unzip();
    if chance(deployment.world.scenario.workload.direct_reads) {
        let origin = deployment.origins.any();
        Rc::clone(&origin.node.host).spawn(async move {
            record(&origin.node, key, write, Rc::clone(&origin).read(key, position)).await;
        });
    } else {
        let isolate = deployment.isolates.any();
        Rc::clone(&isolate.node.host).spawn(async move {
            record(&isolate.node, key, write, Rc::clone(&isolate).read(key, position)).await;
        });
    }
}

async fn record(
    node: &Node,
    key: Key,
    presented: Option<WriteId>,
    reading: impl Future<Output = Option<Reply>>,
) {
    let (world, started) = (&node.world, now());
    world.ledger.borrow_mut().note_knowledge(node, key);
    let (answer, cache_status) = match reading.await {
        Some(Reply { entry, cache_status }) => {
            world.count(Event::ReadServed);
            (Answer::Version(entry.version), cache_status)
        }
        // Statuses are chosen in the HTTP layers, which do not run here.
        None => (Answer::Error(503), String::new()),
    };
    let (node, key, ended) = (node.id, key as u64, now());
    let read = Read { node, key, started, ended, answer, cache_status, presented };
    world.ledger.borrow_mut().history.read(read);
}

/// Gives up at the first step that fails.
async fn write(deployment: Rc<Deployment>) -> Option<()> {
    let (world, sent) = (&deployment.world, now());
    let (scenario, workload) = (&world.scenario, world.scenario.workload);
    // A stall here is a slow transaction, which others overtake.
    sleep(world.link(scenario.latencies.query).delay()?).await;

    let change = any_change(workload);
    // A list that is served stale lacks its new member's tag, and would miss a hard purge of it.
    let soft = chance(workload.soft_purges) && !matches!(change, Change::Move { .. });
    let unrelated = (0..fastrand::usize(..=workload.unrelated_tags))
        .map(|_| Tag::verbatim(format!("other:{}", fastrand::u8(..))));
    let (version, keys) = world.postgres.borrow_mut().commit(change, soft, unrelated)?;
    let record = |key| (key, world.ledger.borrow_mut().committed(key, version, sent, soft));
    let writes: Vec<_> = keys.into_iter().map(record).collect();

    if chance(workload.read_back) {
        let origin = deployment.origins.any();
        let host = Rc::clone(&origin.node.host);
        let sync = async move { origin.sync(POSITION_PATIENCE).await };
        let link = world.link(scenario.latencies.sequencer);
        let position = link.call(&host, POSITION_PATIENCE, sync).await??;
        // At once, and again when more may have happened.
        for pause in [Duration::ZERO, up_to(scenario.max_lag)] {
            sleep(pause).await;
            let &(key, write) = pick(&writes);
            (now() < scenario.duration).then(|| read(&deployment, key, Some((write, position))))?;
        }
    }
    Some(())
}

fn any_change(Workload { items, lists, wide_purges, popular_writes, .. }: Workload) -> Change {
    let item = if chance(popular_writes) { popular(items) } else { fastrand::usize(..items) };
    if chance(wide_purges) {
        *pick(&[Change::AllItems, Change::Everything])
    } else if chance(MOVES) {
        Change::Move { item, to: items + fastrand::usize(..lists) }
    } else {
        Change::Edit { item }
    }
}
