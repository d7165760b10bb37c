//! A cached answer. Its whole body is a version number.

use std::rc::Rc;

use freshet_checker::Version;
use freshet_shared::freshness::Validity;
use freshet_shared::read;
use freshet_shared::record::Head;

pub const BODY_BYTES: usize = size_of::<Version>();

#[derive(Clone)]
pub struct Entry {
    pub head: Rc<Head>,
    pub version: Version,
    /// The origin's own `Cache-Status`, for the readers of the edge's fill that fetched this.
    pub upstream_status: Option<Rc<str>>,
}

impl Entry {
    pub fn new(head: Head, version: Version) -> Self {
        Self { head: Rc::new(head), version, upstream_status: None }
    }

    pub fn to_record(&self) -> Option<Rc<[u8]>> {
        let mut record = self.head.encode()?;
        record.extend(self.version.to_le_bytes());
        Some(record.into())
    }

    pub fn from_record(record: &[u8]) -> Option<Self> {
        let version = Version::from_le_bytes(*record.last_chunk()?);
        Some(Self::new(Head::decode(record, record.len())?, version))
    }
}

impl read::Entry for Entry {
    fn validity(&self) -> &Validity {
        &self.head.validity
    }
}
