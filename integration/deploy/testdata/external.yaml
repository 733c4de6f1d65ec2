# The hub is another API server, as Karmada's is, and NATS is someone else's.
hub:
  kubeconfigSecrets: {bridge: bridge-hub, binder: binder-hub}
  kubeconfigKey: karmada.config
layout: {shards: 1}
workload: {replicas: 1}
nats: {streamReplicas: 1, caSecret: nats-tls}
