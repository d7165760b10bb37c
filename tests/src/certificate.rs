//! Certificates for servers on the loopback address.

use std::os::unix::fs::{MetadataExt, chown};

use crate::Stack;

/// The paths of a self-signed certificate and its key.
pub struct Certificate {
    pub file: String,
    pub key_file: String,
}

impl Stack {
    /// One that no other trusts. Its key belongs to Postgres's user, since Postgres takes no key
    /// that others can read.
    pub fn certificate(&self) -> Certificate {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let [file, key_file] = ["certificate.pem", "key.pem"].map(|name| self.scratch(name));
        std::fs::write(&file, made.cert.pem()).unwrap();
        xtask::shell::write_private(&key_file, &made.signing_key.serialize_pem()).unwrap();
        chown(&key_file, Some(self.postgres.spec.folder.metadata().unwrap().uid()), None).unwrap();
        Certificate { file: file.display().to_string(), key_file: key_file.display().to_string() }
    }

    /// Restarts Postgres so that it refuses connections without TLS.
    pub fn require_postgres_tls(&mut self, certificate: &Certificate) {
        let rules = self.postgres.spec.data().join("pg_hba.conf");
        std::fs::write(rules, "hostssl all all 127.0.0.1/32 password").unwrap();
        self.postgres.spec.settings.extend([
            "ssl=on".into(),
            format!("ssl_cert_file={}", certificate.file),
            format!("ssl_key_file={}", certificate.key_file),
        ]);
        self.postgres.restart();
    }

    /// Restarts Redis with a port for TLS, and returns its URL.
    pub fn offer_redis_tls(&mut self, certificate: &Certificate) -> String {
        let port = xtask::process::free_port().to_string();
        self.redis.spec.arguments.extend(certificate.redis_arguments(&port).map(String::from));
        self.redis.restart();
        format!("rediss://127.0.0.1:{port}")
    }

    /// The database, for a client that trusts this certificate alone.
    pub fn database_url_trusting(&self, certificate: &Certificate) -> String {
        format!("{}?sslmode=verify-full&sslrootcert={}", self.database_url(), certificate.file)
    }
}

impl Certificate {
    pub fn redis_arguments<'a>(&'a self, port: &'a str) -> [&'a str; 8] {
        let Self { file, key_file } = self;
        [
            "--tls-port",
            port,
            "--tls-cert-file",
            file,
            "--tls-key-file",
            key_file,
            "--tls-auth-clients",
            "no",
        ]
    }
}
