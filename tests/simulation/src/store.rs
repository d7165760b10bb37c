//! A store that nodes share: Redis, or one data centre's Cache API.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use freshet_shared::position::Epoch;

use crate::catalog::Key;
use crate::entry::Entry;
use crate::network::Link;
use crate::random::chance;
use crate::runtime::Host;

const TIMEOUT: Duration = Duration::from_millis(100);

/// By epoch and key, as the real names are.
type Records = BTreeMap<(u64, Key), Rc<[u8]>>;

#[derive(Default)]
pub struct Store {
    pub host: Rc<Host>,
    records: RefCell<Records>,
    snapshot: RefCell<Records>,
    dropped_puts: f64,
}

impl Store {
    pub fn new(dropped_puts: f64) -> Rc<Self> {
        Rc::new(Self { dropped_puts, ..Self::default() })
    }

    pub async fn get(&self, link: Link, epoch: Epoch, key: Key) -> Option<Entry> {
        let link = if self.host.is_frozen() { Link { loss: 1.0, ..link } } else { link };
        let record = link.ask(TIMEOUT, || self.records.borrow().get(&(epoch.0, key)).cloned());
        Entry::from_record(&record.await??)
    }

    /// Nobody waits for a put, so an old one can land on top of a new one.
    pub fn put(self: &Rc<Self>, link: Link, epoch: Epoch, key: Key, entry: &Entry) {
        let delay = link.delay().filter(|_| !chance(self.dropped_puts));
        if let Some((delay, record)) = delay.zip(entry.to_record()) {
            let store = Rc::clone(self);
            self.host.spawn_after(delay, async move {
                store.records.borrow_mut().insert((epoch.0, key), record);
            });
        }
    }

    pub fn evict(&self, share: f64) {
        self.records.borrow_mut().retain(|_, _| !chance(share));
    }

    pub fn take_snapshot(&self) {
        self.snapshot.borrow_mut().clone_from(&self.records.borrow());
    }

    pub fn restore_snapshot(&self) {
        self.records.borrow_mut().clone_from(&self.snapshot.borrow());
    }
}
