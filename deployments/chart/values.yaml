# docs/deployment.md and docs/security.md explain these values.

image:
  # `make image PUSH=REPOSITORY:TAG` builds it, and pushes it to a registry of yours.
  repository: swell
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Places templates and delivers them to member clusters, from a hub without Karmada. It adds the couriers.
deliver: false
# Runs beside Karmada's detector, with the right to read only: see docs/takeover.md.
shadow: false

# Lets the agents of pulled members reach the couriers: see docs/pull.md. It needs deliver.
agents:
  # What agents call, such as wss://swell.example.com. If empty, none can.
  # It has to lead to the Service whose name ends in -agents.
  url: ""
  # A Secret whose ca.crt signed the certificate of an ingress that ends TLS, unless a public authority did.
  caSecret: ""
  service:
    type: LoadBalancer
    port: 443
    annotations: {}

hub:
  # Secrets with a kubeconfig, for a hub that is not the cluster that runs Swell, such as Karmada's.
  # Give all or none; the courier's only with deliver, and the console's only with the console.
  # With them the release has no RBAC: see rbac.only.
  kubeconfigSecrets:
    bridge: ""
    binder: ""
    courier: ""
    console: ""
  kubeconfigKey: kubeconfig

  # A hub of the release's own: etcd, an API server, the garbage collector, and the controllers that clear
  # deleted namespaces and expired Jobs, and that fill the roles admin, edit and view.
  # A Job gives it the CRDs and the services' rights. It needs deliver.
  bare:
    enabled: false
    # The chart makes the certificates and tokens, and only `helm upgrade` keeps them from one rendering to the next.
    createSecret: true
    # More DNS names for the API server's certificate, read when that is made.
    extraNames: []
    serviceType: ClusterIP
    priorityClassName: ""
    nodeSelector: {}
    tolerations: []
    affinity: {}
    etcd:
      image: registry.k8s.io/etcd:3.6.5-0
      # 1 or 3. An upgrade cannot change it.
      replicas: 3
      persistence:
        size: 10Gi
        storageClassName: ""
      resources:
        requests: {cpu: 250m, memory: 512Mi}
        limits: {memory: 4Gi}
    apiServer:
      image: registry.k8s.io/kube-apiserver:v1.34.3
      replicas: 2
      # Admission plugins of files/hub-flags.yaml to leave on, such as ValidatingAdmissionPolicy for the hub's own rules.
      keepAdmissionPlugins: []
      # Such as for OIDC, an audit log or encryption at rest.
      extraArgs: []
      extraVolumes: []
      extraVolumeMounts: []
      resources:
        requests: {cpu: 500m, memory: 1Gi}
        limits: {memory: 4Gi}
    controllers:
      image: registry.k8s.io/kube-controller-manager:v1.34.3
      replicas: 1
      resources:
        requests: {cpu: 100m, memory: 128Mi}
        limits: {memory: 1Gi}
    setup:
      image: registry.k8s.io/kubectl:v1.34.3
      resources:
        requests: {cpu: 50m, memory: 64Mi}
        limits: {memory: 256Mi}

rbac:
  create: true
  # Renders only the service accounts and their rights, for a hub that is another API server.
  only: false
  # Users that get the rights in the service accounts' place, such as a certificate's common name.
  users:
    bridge: ""
    binder: ""
    courier: ""
    console: ""
  # The kinds that the binder may claim, and the courier read. A policy that selects another kind fails on it, and says so.
  # With deliver and either hub.bare or rbac.only, that is every kind, as a wildcard policy needs, unless extraTemplates is set.
  # Otherwise the default is the list in files/common-kinds.yaml.
  # templates: [{apiGroups: [apps], resources: [deployments]}]
  # Kinds beside those, such as your custom resources.
  extraTemplates: []
  # Lets the binder claim roles and their bindings. That takes escalate and bind, which make it an administrator.
  # The default is true where it may claim every kind, and false otherwise.
  # propagateRoles: false
  # Lets it create Secrets in kube-system. It does so once, for swell-digest-key.
  createDigestKey: true
  # With deliver, lets it create and delete Secrets in every namespace. A staged rollout keeps a Secret's earlier content in one.
  stageSecrets: true

# A process refuses a log that has another layout. Change both together: see docs/deployment.md.
layout:
  shards: 4
  # Kinds with partitions and a binders' queue of their own, such as Deployment.apps.
  dedicatedKinds: []

# Any other setting of `swell up --help`, under its flag's name, such as `preemption: true`.
settings: {}

# What every service's pods have, unless the service or its group says otherwise.
workload:
  replicas: 2
  # Of the disruption budget.
  maxUnavailable: 1
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Each group of a service is one workload. `kinds` pins it to dedicated kinds or to "rest", and for
# matchers `shards` to numbers or "global". A group may also set any value of its service.
bridge:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  groups:
    main: {}

matcher:
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 2Gi}
  persistence:
    # Without it a new pod rebuilds its indexes from the log.
    enabled: true
    size: 10Gi
    storageClassName: ""
  groups:
    main: {}

binder:
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 512Mi}
  groups:
    main: {}

# Couriers share the members among them, and have no groups.
courier:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}

# The web console and its API: see docs/console.md. It also takes any value of `workload`.
console:
  enabled: false
  # Set one of these two. A Secret with tls.crt and tls.key, with which the console serves HTTPS:
  tlsSecret: ""
  # Or an ingress or a load balancer provides TLS, and the console serves plain HTTP:
  behindProxy: false
  # Where users reach it, such as https://swell.example.com. With hub.bare it is recorded at the hub, for the commands.
  url: ""
  # A Secret whose ca.crt signed the certificate at that URL, unless a public authority did.
  caSecret: ""
  # A browser's session is in one replica's memory. With more, an ingress needs sticky sessions.
  replicas: 1
  service:
    type: ClusterIP
    # If 0, it is 443 with tlsSecret and 80 without.
    port: 0
    annotations: {}
  # An Ingress for the host of `url`.
  ingress:
    enabled: false
    className: ""
    annotations: {}
    # The Secret with its certificate. If empty, the ingress controller uses its default one.
    tlsSecret: ""
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 2Gi}

# Lets each of the release's pods be reached only by those of its other pods that need it, and by the peers below.
networkPolicy:
  enabled: false
  # Each is a list of peers as in a NetworkPolicy's `from`, or the word "anywhere". An empty list admits nobody.
  from:
    # Metrics and probes. The default is every pod of the cluster.
    metrics: [{namespaceSelector: {}}]
    # Other clients of the chart's NATS. `kubectl port-forward` needs no entry.
    nats: []
    # These three authenticate their callers, who are mostly outside the cluster.
    hub: anywhere
    agents: anywhere
    console: anywhere

nats:
  # An external NATS: one URL, or several joined by commas. If empty, the chart runs a cluster.
  url: ""
  # Hubs that share a NATS each need their own.
  prefix: swell
  # Copies of a new log.
  streamReplicas: 3
  # A Secret whose ca.crt signed NATS's certificate.
  caSecret: ""
  # How each service proves itself to an external NATS. Each entry names a Secret:
  #   credsSecret (key nats.creds), nkeySecret (nats.nk), tokenSecret (token), certSecret (tls.crt, tls.key)
  auth:
    bridge: {}
    matcher: {}
    binder: {}
    courier: {}
    # It needs the permissions of the user cli.
    console: {}

  # Three nodes with JetStream, which give each user its part of files/nats-permissions.conf.
  cluster:
    image: nats:2.15.3-alpine
    # A Secret with a password of letters and digits under each of bridge, matcher, binder, courier, cli,
    # admin and route. If empty the chart makes one, which only `helm upgrade` keeps from one rendering to the next.
    passwordsSecret: ""
    # A Secret with tls.crt, tls.key and ca.crt, for clients and routes. The certificate is for server
    # and client use, and names *.swell-nats.NAMESPACE.svc (in the release "swell") and,
    # for a port-forward, localhost.
    tlsSecret: ""
    # JetStream takes three quarters of the volume, which must be above retention-size (8Gi).
    persistence:
      size: 20Gi
      storageClassName: ""
    resources:
      requests: {cpu: 250m, memory: 512Mi}
      limits: {memory: 2Gi}
    priorityClassName: ""
    nodeSelector: {}
    tolerations: []
    affinity: {}

monitoring:
  # These two need the Prometheus operator's CRDs.
  podMonitor: false
  prometheusRule: false
  # Labels by which your Prometheus selects them.
  labels: {}
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false
