//! An HTTP/1.1 client that does little, since it shares the machine with the server under test.

use std::net::Ipv4Addr;

use anyhow::{Result, anyhow, ensure};
use httparse::Status;
use memchr::memmem;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const READ_BYTES: usize = 256 * 1024;

pub struct Connection {
    stream: TcpStream,
    buffer: Vec<u8>,
}

pub struct Reply<'a> {
    pub status: u16,
    pub head: &'a [u8],
    pub body: &'a [u8],
    pub is_gzip: bool,
}

impl Reply<'_> {
    pub fn says(&self, words: &str) -> bool {
        memmem::find(self.head, words.as_bytes()).is_some()
    }
}

impl Connection {
    pub async fn open(port: u16) -> Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, buffer: Vec::with_capacity(READ_BYTES) })
    }

    pub async fn exchange(&mut self, request: &[u8]) -> Result<Reply<'_>> {
        self.stream.write_all(request).await?;
        self.buffer.clear();
        let (status, head_end, length, is_gzip) = loop {
            self.read_more().await?;
            let mut fields = [httparse::EMPTY_HEADER; 32];
            let mut head = httparse::Response::new(&mut fields);
            let Status::Complete(head_end) = head.parse(&self.buffer)? else { continue };
            let field = |name: &str| {
                let field = head.headers.iter().find(|field| field.name.eq_ignore_ascii_case(name));
                str::from_utf8(field?.value).ok()
            };
            let length = field("content-length").map(str::parse::<usize>).transpose()?;
            let is_gzip = field("content-encoding") == Some("gzip");
            break (head.code.unwrap_or(0), head_end, length, is_gzip);
        };
        let body_end = match length {
            Some(length) => self.read_up_to(head_end + length).await?,
            None => self.read_chunks(head_end).await?,
        };
        let (head, body) = self.buffer[..body_end].split_at(head_end);
        Ok(Reply { status, head, body, is_gzip })
    }

    /// Joins the chunks in place, and says where they end.
    async fn read_chunks(&mut self, start: usize) -> Result<usize> {
        let (mut next, mut joined) = (start, start);
        loop {
            let line = httparse::parse_chunk_size(&self.buffer[next..]);
            let Status::Complete((skip, size)) = line.map_err(|_| anyhow!("a malformed chunk"))?
            else {
                self.read_more().await?;
                continue;
            };
            let chunk = next + skip..next + skip + size as usize;
            next = self.read_up_to(chunk.end + "\r\n".len()).await?;
            if chunk.is_empty() {
                return Ok(joined);
            }
            self.buffer.copy_within(chunk.clone(), joined);
            joined += chunk.len();
        }
    }

    async fn read_up_to(&mut self, end: usize) -> Result<usize> {
        while self.buffer.len() < end {
            self.read_more().await?;
        }
        Ok(end)
    }

    async fn read_more(&mut self) -> Result<()> {
        ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the server hung up");
        Ok(())
    }
}
