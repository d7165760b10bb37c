//! A store that nodes share: Redis, or one data centre's Cache API.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use freshet_edge::policy::following::segment::Segment;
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
    segment: RefCell<Option<Rc<Segment>>>,
    dropped_puts: f64,
}

impl Store {
    pub fn new(dropped_puts: f64) -> Rc<Self> {
        Rc::new(Self { dropped_puts, ..Self::default() })
    }

    pub async fn get(&self, link: Link, epoch: Epoch, key: Key) -> Option<Entry> {
        let record = self.read(link, || self.records.borrow().get(&(epoch.0, key)).cloned());
        Entry::from_record(&record.await?)
    }

    pub fn put(self: &Rc<Self>, link: Link, epoch: Epoch, key: Key, entry: &Entry) {
        if let Some(record) = entry.to_record() {
            self.write(link, move |store| {
                drop(store.records.borrow_mut().insert((epoch.0, key), record))
            });
        }
    }

    pub async fn get_segment(&self, link: Link) -> Option<Rc<Segment>> {
        self.read(link, || self.segment.borrow().clone()).await
    }

    pub fn put_segment(self: &Rc<Self>, link: Link, segment: Segment) {
        self.write(link, |store| drop(store.segment.replace(Some(segment.into()))));
    }

    async fn read<T>(&self, link: Link, find: impl FnOnce() -> Option<T>) -> Option<T> {
        let link = if self.host.is_frozen() { Link { loss: 1.0, ..link } } else { link };
        link.ask(TIMEOUT, find).await?
    }

    /// Nobody waits for a put, so an old one can land on top of a new one.
    fn write(self: &Rc<Self>, link: Link, change: impl FnOnce(&Self) + 'static) {
        if let Some(delay) = link.delay().filter(|_| !chance(self.dropped_puts)) {
            let store = Rc::clone(self);
            self.host.spawn_after(delay, async move { change(&store) });
        }
    }

    pub fn evict(&self, share: f64) {
        self.records.borrow_mut().retain(|_, _| !chance(share));
        self.segment.borrow_mut().take_if(|_| chance(share));
    }

    pub fn take_snapshot(&self) {
        self.snapshot.borrow_mut().clone_from(&self.records.borrow());
    }

    pub fn restore_snapshot(&self) {
        self.records.borrow_mut().clone_from(&self.snapshot.borrow());
    }
}
