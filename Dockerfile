# The default target is the origin. docker-compose.yml uses the two `demo` targets.

FROM rust:1.95-bookworm AS origin-build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package freshet

FROM node:24-bookworm-slim AS node

FROM rust:1.95-bookworm AS edge-build
COPY --from=node /usr/local/bin /usr/local/bin
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
RUN rustup target add wasm32-unknown-unknown \
    && cargo install wasm-pack --version 0.14.0 --locked --debug
WORKDIR /src
COPY . .
RUN cargo xtask worker --bundle

# The worker under `wrangler dev`. In production it runs on Cloudflare.
FROM node AS demo-edge
COPY --from=edge-build --chown=node /src/node_modules /home/node/node_modules
COPY --from=edge-build --chown=node /src/target/worker-bundle /home/node/edge
WORKDIR /home/node/edge
USER node
ENV PATH=/home/node/node_modules/.bin:$PATH WRANGLER_SEND_METRICS=false CLOUDFLARE_CF_FETCH_ENABLED=false
ENTRYPOINT ["wrangler", "dev", "--ip", "0.0.0.0", "--port", "8787", "--show-interactive-dev-session=false"]

# The C libraries and root certificates, with no shell, as user 65532.
FROM gcr.io/distroless/cc-debian12:nonroot AS runtime
COPY --from=origin-build /src/target/release/freshet /usr/local/bin/
COPY LICENSE-APACHE LICENSE-MIT /usr/share/doc/freshet/
ENV FRESHET_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["freshet"]
CMD ["serve"]

# BusyBox gives it a shell for setting up, and wget for the health check.
FROM runtime AS demo-origin
COPY --from=busybox:1.37-musl /bin/busybox /usr/local/bin/
ENTRYPOINT ["busybox", "sh", "-c", "freshet migrate --catalog && freshet seed && exec freshet serve"]

FROM runtime AS origin
