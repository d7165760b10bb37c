//! The body of the origin's answer: read whole if it is small and quick, and streamed if not.

use std::time::Duration;

use js_sys::{Array, Promise};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};

use super::js::{self, Blob, Response, Stream};
use crate::policy::storage::NotStored;

/// A body of unknown length that takes longer is taken for a stream.
const STREAM_AFTER: Duration = Duration::from_secs(2);

#[wasm_bindgen]
extern "C" {
    type Reader;
    #[wasm_bindgen(method, js_name = getReader)]
    fn reader(this: &Readable) -> Reader;
    #[wasm_bindgen(method)]
    fn read(this: &Reader) -> Promise;
    #[wasm_bindgen(method)]
    fn cancel(this: &Reader) -> Promise;
    #[wasm_bindgen(method, js_name = releaseLock)]
    fn release(this: &Reader);

    type ReadResult;
    #[wasm_bindgen(method, getter)]
    fn value(this: &ReadResult) -> Option<js_sys::Uint8Array>;

    type Readable;
    #[wasm_bindgen(method, catch, js_name = pipeTo)]
    async fn pipe_to(this: &Readable, sink: &Writable) -> Result<JsValue, JsValue>;

    type Writable;
    #[wasm_bindgen(method, js_name = getWriter)]
    fn writer(this: &Writable) -> Writer;

    type Writer;
    #[wasm_bindgen(method, catch)]
    async fn write(this: &Writer, chunk: &JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method)]
    fn abort(this: &Writer) -> Promise;
    #[wasm_bindgen(method, js_name = releaseLock)]
    fn release(this: &Writer);

    type IdentityTransformStream;
    #[wasm_bindgen(constructor)]
    fn new() -> IdentityTransformStream;
    #[wasm_bindgen(method, getter)]
    fn readable(this: &IdentityTransformStream) -> Stream;
    #[wasm_bindgen(method, getter)]
    fn writable(this: &IdentityTransformStream) -> Writable;
}

pub enum Body {
    Unread(Response),
    /// Too long or too slow to wait for. The stream still has all of it.
    Streaming(Stream),
    Read(Blob),
}

impl Body {
    /// The outer error is a body that broke off.
    pub async fn read(
        &mut self,
        length: Option<u64>,
        max_bytes: usize,
    ) -> Result<Result<Blob, NotStored>, JsValue> {
        let response = match self {
            Self::Unread(response) => response,
            Self::Streaming(_) => return Ok(Err(NotStored::Stream)),
            Self::Read(blob) => return Ok(Ok(blob.clone())),
        };
        let chunks = match (length, response.body()) {
            (_, None) => Array::new(),
            (Some(length), _) if length > max_bytes as u64 => return Ok(Err(NotStored::TooLarge)),
            (Some(_), _) => Array::of1(&response.bytes().await?.into()),
            (None, Some(stream)) => {
                let mut partial = Partial::new(stream.unchecked_into());
                let outcome =
                    js::within(STREAM_AFTER, partial.read_up_to(max_bytes)).await.transpose()?;
                if let Err(why) = outcome.unwrap_or(Err(NotStored::Stream)) {
                    *self = Self::Streaming(partial.into_stream());
                    return Ok(Err(why));
                }
                partial.chunks
            }
        };
        let blob = Blob::new(&chunks);
        *self = Self::Read(blob.clone());
        Ok(Ok(blob))
    }

    pub fn into_js(self) -> JsValue {
        match self {
            Self::Unread(response) => response.body().map_or(JsValue::NULL, Into::into),
            Self::Streaming(stream) => stream.into(),
            Self::Read(blob) => blob.into(),
        }
    }
}

/// A stream that is partly read. `tee` would be shorter, but in workerd, cancelling one branch
/// during a read stalls the other.
struct Partial {
    source: Readable,
    reader: Reader,
    chunks: Array,
    next: Promise,
}

impl Partial {
    fn new(source: Readable) -> Self {
        let reader = source.reader();
        Self { next: reader.read(), source, reader, chunks: Array::new() }
    }

    async fn next_chunk(&self) -> Result<Option<js_sys::Uint8Array>, JsValue> {
        Ok(JsFuture::from(self.next.clone()).await?.unchecked_into::<ReadResult>().value())
    }

    async fn read_up_to(&mut self, max_bytes: usize) -> Result<Result<(), NotStored>, JsValue> {
        let mut bytes = 0;
        while let Some(chunk) = self.next_chunk().await? {
            bytes += chunk.length() as usize;
            if bytes > max_bytes {
                return Ok(Err(NotStored::TooLarge));
            }
            self.chunks.push(&chunk);
            self.next = self.reader.read();
        }
        Ok(Ok(()))
    }

    /// What has been read, and then the rest, which the runtime pipes by itself.
    fn into_stream(self) -> Stream {
        let pipe = IdentityTransformStream::new();
        let (sink, writer) = (pipe.writable(), pipe.writable().writer());
        spawn_local(async move {
            if self.replay(&writer).await.is_err() {
                return [writer.abort(), self.reader.cancel()].into_iter().for_each(js::ignore);
            }
            writer.release();
            self.reader.release();
            let _ = self.source.pipe_to(&sink).await;
        });
        pipe.readable()
    }

    async fn replay(&self, writer: &Writer) -> Result<(), JsValue> {
        for chunk in self.chunks.splice_many(0, self.chunks.length(), &[]) {
            writer.write(&chunk).await?;
        }
        if let Some(chunk) = self.next_chunk().await? {
            writer.write(&chunk).await?;
        }
        Ok(())
    }
}
