//! `cargo xtask dist --verify`, less its three release builds.

use std::path::Path;

use xtask::root;
use xtask::shell::{CommandExt, command};

use super::built_freshet;

#[test]
fn the_archive_works_outside_the_checkout_and_the_crates_hold_every_source() {
    let out = tempfile::tempdir().unwrap();
    let mut dist = command("cargo");
    dist.args(["xtask", "dist", "--verify", "--bin"]).arg(built_freshet());
    let made = dist.arg("--out").arg(out.path()).read().unwrap();
    let list = |file: &str| command("tar").args(["-tf", file]).read().unwrap();
    let listings: Vec<String> =
        made.lines().filter(|line| Path::new(line).is_file()).map(list).collect();
    let [archive, shared, origin] = &listings[..] else { panic!("not three files: {made}") };
    let holds = |listing: &str, file: &Path| {
        listing.lines().filter_map(|line| line.split_once('/')).any(|(_, path)| file == path)
    };

    for listing in [archive, shared, origin] {
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            assert!(holds(listing, licence.as_ref()), "no {licence} in {listing}");
        }
    }

    // Cargo lists every file that the compiler read, such as SQL and the console's assets.
    let read = std::fs::read_to_string(built_freshet().with_extension("d")).unwrap();
    let read = read.replace("\\ ", "\0");
    let sources: Vec<_> = (read.split_whitespace().skip(1))
        .map(|path| Path::new(&path.replace('\0', " ")).canonicalize().unwrap())
        .collect();
    assert!(sources.iter().any(|source| source.ends_with("1_log.sql")), "{sources:?}");
    for source in sources {
        let is_packaged =
            [("origin", origin), ("shared", shared)].iter().any(|(folder, listing)| {
                source.strip_prefix(root().join(folder)).is_ok_and(|file| holds(listing, file))
            });
        assert!(is_packaged, "{} is in neither crate", source.display());
    }
}
