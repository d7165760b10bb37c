//! A TCP proxy that a test can make slow, silent or broken.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep_until};

use crate::{BACKGROUND, listen};

#[derive(Clone, Copy, Default)]
struct Link {
    is_cut: bool,
    /// Connections numbered below this pass nothing, and never close.
    silent_below: u64,
    opened: u64,
    one_way_delay: Duration,
}

struct Trap {
    marker: String,
    sprung: oneshot::Sender<Held>,
}

/// An answer that has left the server and not reached the client. Dropping it lets it through.
pub struct Held(#[expect(dead_code, reason = "dropping it is the signal")] oneshot::Sender<()>);

pub struct Proxy {
    pub port: u16,
    link: watch::Sender<Link>,
    trap: Arc<Mutex<Option<Trap>>>,
    acceptor: AbortHandle,
}

impl Proxy {
    pub fn to(server_port: u16) -> Self {
        Self::balancing(&[server_port])
    }

    /// Gives connections to these servers in turn, whether they are up or not.
    pub fn balancing(server_ports: &[u16]) -> Self {
        let server_ports = server_ports.to_vec();
        let ((listener, port), link, trap) =
            (listen(), watch::Sender::<Link>::default(), Arc::default());
        let (links, traps) = (link.clone(), Arc::clone(&trap));
        let acceptor = BACKGROUND.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let number = links.borrow().opened;
                links.send_modify(|link| link.opened += 1);
                tokio::spawn(carry(
                    client,
                    server_ports[number as usize % server_ports.len()],
                    number,
                    links.subscribe(),
                    Arc::clone(&traps),
                ));
            }
        });
        Self { port, link, trap, acceptor: acceptor.abort_handle() }
    }

    pub fn url(&self) -> String {
        xtask::services::http_url(self.port)
    }

    /// Closes every connection, and new ones too.
    pub fn cut(&self) {
        self.link.send_modify(|link| link.is_cut = true);
    }

    /// Drops the packets of the connections that are open. New ones work.
    pub fn silence_open_connections(&self) {
        self.link.send_modify(|link| link.silent_below = link.opened);
    }

    /// Drops all packets.
    pub fn silence(&self) {
        self.link.send_modify(|link| link.silent_below = u64::MAX);
    }

    pub fn restore(&self) {
        self.link.send_modify(|link| (link.is_cut, link.silent_below) = (false, 0));
    }

    pub fn add_round_trip(&self, delay: Duration) {
        self.link.send_modify(|link| link.one_way_delay = delay / 2);
    }

    /// Catches the next answer that contains `marker`.
    pub fn hold(&self, marker: &str) -> impl Future<Output = Held> + use<> {
        let (sprung, held) = oneshot::channel();
        *self.trap.lock().unwrap() = Some(Trap { marker: marker.to_owned(), sprung });
        async {
            tokio::time::timeout(Duration::from_secs(30), held)
                .await
                .expect("the answer never came")
                .unwrap()
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.cut();
        self.acceptor.abort();
    }
}

async fn carry(
    client: TcpStream,
    server_port: u16,
    number: u64,
    link: watch::Receiver<Link>,
    trap: Arc<Mutex<Option<Trap>>>,
) {
    let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)).await else { return };
    let [(from_client, to_client), (from_server, to_server)] = [client, server].map(|socket| {
        let _ = socket.set_nodelay(true);
        socket.into_split()
    });
    let mut cuts = link.clone();
    tokio::select! {
        biased;
        _ = cuts.wait_for(|link| link.is_cut) => {}
        () = pump(from_client, to_server, number, link.clone(), Arc::default()) => {}
        () = pump(from_server, to_client, number, link, trap) => {}
    }
}

async fn pump(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    number: u64,
    mut link: watch::Receiver<Link>,
    trap: Arc<Mutex<Option<Trap>>>,
) {
    let (queue, mut queued) = mpsc::channel::<(Instant, Vec<u8>)>(64);
    let read = async move {
        let mut buffer = vec![0; 65_536];
        while let Ok(length @ 1..) = from.read(&mut buffer).await
            && queue.send((Instant::now(), buffer[..length].to_vec())).await.is_ok()
        {}
    };
    let write = async move {
        while let Some((arrived, bytes)) = queued.recv().await {
            let Ok(delay) = link
                .wait_for(|link| number >= link.silent_below)
                .await
                .map(|link| link.one_way_delay)
            else {
                return;
            };
            if !delay.is_zero() {
                sleep_until(arrived + delay).await;
            }
            let sprung = trap
                .lock()
                .unwrap()
                .take_if(|trap| String::from_utf8_lossy(&bytes).contains(&trap.marker));
            if let Some(trap) = sprung {
                let (held, released) = oneshot::channel();
                let _ = trap.sprung.send(Held(held));
                let _ = released.await;
            }
            if to.write_all(&bytes).await.is_err() {
                return;
            }
        }
    };
    tokio::join!(read, write);
}
