# A hub of the release's own.
deliver: true
hub:
  bare: {enabled: true, extraNames: [hub.example.com], apiServer: {replicas: 1, extraArgs: [--profiling=false]}}
layout: {shards: 1}
workload: {replicas: 1}
nats: {streamReplicas: 1}
