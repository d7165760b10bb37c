FROM rust:1.95-bookworm AS source
WORKDIR /src
COPY . .

FROM source AS origin-build
RUN cargo build --release --locked --package freshet

FROM source AS edge-build
COPY --from=node:24-bookworm-slim /usr/local/bin /usr/local/bin
COPY --from=node:24-bookworm-slim /usr/local/lib/node_modules /usr/local/lib/node_modules
RUN rustup target add wasm32-unknown-unknown \
    && cargo install wasm-pack --version 0.14.0 --locked --debug \
    && cargo xtask worker --bundle

# The worker under `wrangler dev`, for local use only. In production it runs on Cloudflare.
FROM node:24-bookworm-slim AS edge
WORKDIR /home/node/edge
COPY --from=edge-build --chown=node /src/node_modules ../node_modules
COPY --from=edge-build --chown=node /src/target/worker-bundle .
RUN chown node .
USER node
ENV PATH=/home/node/node_modules/.bin:$PATH WRANGLER_SEND_METRICS=false CLOUDFLARE_CF_FETCH_ENABLED=false
ENTRYPOINT ["wrangler", "dev", "--ip", "0.0.0.0", "--port", "8787", "--show-interactive-dev-session=false"]

FROM debian:bookworm-slim AS origin
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/*
COPY --from=origin-build /src/target/release/freshet /usr/local/bin/
USER 65534:65534
ENV FRESHET_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["freshet"]
CMD ["serve"]
