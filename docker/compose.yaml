name: ramangraph

x-ramangraph: &ramangraph
  image: ramangraph
  build: {context: .., dockerfile: docker/Dockerfile}
  restart: unless-stopped

services:
  neo4j:
    image: neo4j:5.26
    restart: unless-stopped
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?Choose a NEO4J_PASSWORD}
      NEO4J_PLUGINS: '["graph-data-science"]'
      NEO4J_server_memory_heap_max__size: 4g
      NEO4J_server_memory_pagecache_size: 1g
      NEO4J_db_tx__log_rotation_retention__policy: keep_none
      # Neo4j's defaults are unsafe for patient data.
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_internal_dbms_cypher__ip__blocklist: 0.0.0.0/0,::/0
      NEO4J_dbms_security_http__static__content__security__policy__header: >-
        default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src 'self' data:;
        connect-src 'self' ws://localhost:7687 http://localhost:8750; frame-ancestors 'none'
    ports: ["127.0.0.1:7474:7474", "127.0.0.1:7687:7687"]
    volumes: ["graph:/data", "plugins:/plugins"]
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:7474"]
      interval: 10s
      start_period: 3m

  pages:
    <<: *ramangraph
    command: [serve, --host, 0.0.0.0, --port, "8750", --public-url, "${PUBLIC_URL:-http://localhost:8750}"]
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:?Choose a NEO4J_PASSWORD}
      RAMANGRAPH_TOKEN: ${RAMANGRAPH_TOKEN:?Choose a RAMANGRAPH_TOKEN of 16 characters or more}
      RAMANGRAPH_SCHEDULER: ${RAMANGRAPH_SCHEDULER:-}
    ports: ["127.0.0.1:8750:8750"]
    volumes: ["study:/data", "${SPECTRA:?Name the folder of the files in SPECTRA}:/spectra:ro"]
    depends_on:
      neo4j: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8750/health')"]
      interval: 30s
      start_period: 1m

  scheduler:
    <<: *ramangraph
    profiles: [dask]
    entrypoint: [dask, scheduler, --no-dashboard]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8786))"]
      interval: 10s

  worker:
    <<: *ramangraph
    profiles: [dask]
    entrypoint: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --no-dashboard]
    deploy: {replicas: 2}
    depends_on:
      scheduler: {condition: service_healthy}

volumes: {graph: {}, plugins: {}, study: {}}
