# A hub of the release's own.
deliver: true
hub:
  bare: {enabled: true, extraNames: [hub.example.com], apiServer: {replicas: 1, extraArgs: [--profiling=false]}}
layout: {shards: 1}
workload: {replicas: 1}
nats: {streamReplicas: 1}
console: {enabled: true, tlsSecret: console-tls, url: "https://swell.example.com", caSecret: console-tls}
networkPolicy: {enabled: true, from: {console: []}}
