vcl 4.1;

backend origin {
    .host = "127.0.0.1";
    .port = "ORIGIN_PORT";
}

sub vcl_backend_response {
    set beresp.ttl = 1d;
    unset beresp.http.Server-Timing;
    unset beresp.http.X-Request-Id;
    return (deliver);
}

sub vcl_deliver {
    if (obj.hits > 0) {
        set resp.http.Cache-Status = "peer; hit";
    }
}
