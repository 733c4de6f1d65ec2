# Delivery, and a hot kind with a bridge, matchers and a binder of its own, on the chart's NATS with TLS.
deliver: true
agents: {url: "wss://swell-agents.groups.svc:443", service: {type: ClusterIP}}
layout: {shards: 2, dedicatedKinds: [Deployment.apps]}
settings: {preemption: true, normal-events: true, retention-size: 1Gi, concurrency: {Deployment.apps: 4}}
workload:
  replicas: 1
  podLabels: {team: fleet}
  podAnnotations: {owner: fleet}
  nodeSelector: {pool: system}
  tolerations: [{key: system, operator: Exists}]
  extraEnv: [{name: GOMEMLIMIT, value: 400MiB}]
imagePullSecrets: [{name: registry}]
bridge:
  groups:
    main: {kinds: [rest]}
    hot: {kinds: [Deployment.apps]}
matcher:
  persistence: {storageClassName: fast}
  groups:
    main: null
    rest: {kinds: [rest], maxUnavailable: 50%}
    hot-a: {kinds: [Deployment.apps], shards: [0, global], persistence: {enabled: false}}
    hot-b: {kinds: [Deployment.apps], shards: [1], extraArgs: [--decision-window=64]}
binder:
  groups:
    main: {kinds: [rest]}
    hot: {kinds: [Deployment.apps], resources: {limits: {memory: 1Gi}}}
rbac:
  propagateRoles: true
  extraTemplates: [{apiGroups: [""], resources: [podtemplates]}]
nats:
  prefix: east
  cluster: {tlsSecret: nats-tls, passwordsSecret: swell-nats-passwords}
monitoring: {podMonitor: true, prometheusRule: true, dashboard: true, labels: {release: prometheus}}
console: {enabled: true, behindProxy: true, url: "https://swell.example.com", ingress: {enabled: true, className: edge}}
networkPolicy: {enabled: true}
