//! An edge whose relays a test can watch, restart and break. See `tests/workers/relays.js`.

use serde_json::Value;
use xtask::services::Workerd;

use crate::{Call, Node, Site, Stack};

impl Stack {
    pub fn edge_with_watched_relays(
        &self,
        origin_url: &str,
        variables: &[(&str, &str)],
    ) -> Node<Workerd> {
        let mut spec = self.edge_spec(origin_url, variables);
        spec.modules = self.wrapped_in("relays.js", &spec.modules);
        self.workerd(spec)
    }
}

impl Site {
    /// `restart`, `break`, `hang` or `mend`.
    pub async fn relays(&self, command: &str) {
        self.get(&format!("/_relays/{command}")).await.expect(200);
    }

    /// The `name`, `hint` or `kind` of each question that a relay has been asked.
    pub async fn relay_questions(&self, member: &str) -> Vec<String> {
        let questions: Vec<Value> =
            serde_json::from_value(self.get("/_relays/questions").await.json()).unwrap();
        questions.iter().map(|it| it[member].as_str().unwrap_or_default().to_owned()).collect()
    }
}

impl Call {
    /// A name other than the last request's starts a new isolate, in the same data centre.
    pub fn on_isolate(self, name: &str) -> Self {
        self.header("test-isolate", name)
    }
}
