//! Starting a Redis or a Valkey, and looking inside it.

use redis::{FromRedisValue, InfoDict};
use xtask::process::free_port;
use xtask::services::Redis;

use crate::{Node, Stack};

impl Stack {
    pub fn launch_redis(&self, spec: Redis) -> Node<Redis> {
        Node::launch(spec, Redis::start, String::new(), self.scratch("redis.log"))
    }

    /// A Valkey beside the stack's Redis, with these extra arguments.
    pub fn valkey(&self, arguments: &[&str]) -> Node<Redis> {
        self.launch_redis(Redis {
            program: xtask::tools::valkey_server().unwrap(),
            arguments: arguments.iter().map(ToString::to_string).collect(),
            ..Redis::new(&self.scratch("valkey"), free_port()).unwrap()
        })
    }
}

impl Node<Redis> {
    #[track_caller]
    pub fn command<T: FromRedisValue>(&self, words: &[&str]) -> T {
        let mut connection =
            redis::Client::open(self.spec.url()).unwrap().get_connection().unwrap();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut connection).unwrap()
    }

    /// One of the fields of INFO.
    pub fn info<T: FromRedisValue>(&self, name: &str) -> Option<T> {
        self.command::<InfoDict>(&["INFO"]).get(name)
    }

    /// The names of the entries that it holds.
    pub fn entries(&self) -> Vec<String> {
        self.command(&["KEYS", "freshet:*}"])
    }
}
