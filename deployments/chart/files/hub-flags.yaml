# The flags that keep a hub from acting on its templates. The chart, the demo, the tests and `swell doctor` read this
# file, and a test compares docs/hub.md with it.

# For kube-apiserver's --disable-admission-plugins. Members run these plugins on the copies.
admissionPlugins:
  - {name: DefaultIngressClass, effect: "writes the hub's default class into Ingresses that name none"}
  - {name: DefaultStorageClass, effect: "writes the hub's default class into volume claims that name none"}
  - {name: DefaultTolerationSeconds, effect: "adds tolerations to Pods"}
  - {name: LimitRanger, effect: "applies LimitRanges to Pods and volume claims"}
  - {name: MutatingAdmissionPolicy, effect: "applies admission policies that are meant for members"}
  - {name: MutatingAdmissionWebhook, effect: "calls webhooks that run only in members"}
  - {name: PersistentVolumeClaimResize, effect: "refuses to grow a volume claim whose class only members have"}
  - {name: PodSecurity, effect: "refuses Pods that a member may exempt"}
  - {name: Priority, effect: "writes priorities into Pods, and refuses classes that only members have"}
  - {name: ResourceQuota, effect: "counts templates against one member's quota"}
  - {name: RuntimeClass, effect: "writes overheads into Pods, and refuses classes that only members have"}
  - {name: ServiceAccount, effect: "adds token volumes to Pods, and refuses accounts that only members have"}
  - {name: StorageObjectInUseProtection, effect: "gives volumes and claims a finalizer that nothing removes"}
  - {name: ValidatingAdmissionPolicy, effect: "enforces admission policies that are meant for members"}
  - {name: ValidatingAdmissionWebhook, effect: "calls webhooks that run only in members"}

# Further flags of kube-apiserver.
apiServer:
  # A template may ask for what a member allows.
  allow-privileged: "true"
  # Without both families the hub refuses a Service that asks for IPv6.
  service-cluster-ip-range: 10.96.0.0/12,fd00:10:96::/108

# For kube-controller-manager's --controllers. A workload's controller would start the templates' pods at the hub.
# clusterrole-aggregation fills the roles admin, edit and view.
controllers: [clusterrole-aggregation, garbagecollector, namespace, ttl-after-finished]
