# Code generated from internal/model/api by `make generate`. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    swell.io/crd: "1"
  name: clusters.cluster.karmada.io
spec:
  group: cluster.karmada.io
  names:
    categories:
    - karmada-io
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    singular: cluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.kubernetesVersion
      name: Version
      type: string
    - jsonPath: .spec.syncMode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="RemovalsHeld")].status
      name: Removals-Held
      type: string
    - jsonPath: .status.nodeSummary.readyNum
      name: Ready-Nodes
      type: integer
    - jsonPath: .spec.taints[0].key
      name: First-Taint
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.zones
      name: Zones
      priority: 1
      type: string
    - jsonPath: .spec.region
      name: Region
      priority: 1
      type: string
    - jsonPath: .spec.provider
      name: Provider
      priority: 1
      type: string
    - jsonPath: .spec.apiEndpoint
      name: API-Endpoint
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Cluster is a member that templates can be delivered to.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: MemberSpec says where a member cluster is and how to reach
              it.
            properties:
              apiEndpoint:
                description: APIEndpoint is the URL of the member's API server.
                pattern: ^https?://[^/@?#\s]+(/[^?#\s]*)?$
                type: string
              id:
                description: ID is the UID of the member's kube-system namespace,
                  so that one cluster is not joined twice.
                type: string
              insecureSkipTLSVerification:
                description: InsecureSkipTLSVerification accepts any certificate from
                  the member.
                type: boolean
              provider:
                description: Provider is the member's cloud.
                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                type: string
              proxyURL:
                description: ProxyURL is a proxy through which the member is reached.
                  It may hold no password, since Clusters are logged.
                pattern: ^(https?|socks5)://[^/@?#\s]+/?$
                type: string
              region:
                description: Region is the member's region.
                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                type: string
              secretRef:
                description: 'SecretRef names the hub''s Secret with the credentials:
                  caBundle, and token or tls.crt and tls.key.'
                properties:
                  name:
                    description: Name is the Secret's.
                    minLength: 1
                    type: string
                  namespace:
                    description: Namespace is the Secret's.
                    minLength: 1
                    type: string
                required:
                - name
                - namespace
                type: object
              syncMode:
                default: Push
                description: SyncMode is Push if the hub's couriers call the member,
                  and Pull if an agent in the member calls them.
                enum:
                - Push
                - Pull
                type: string
              taints:
                description: Taints keep away the templates whose placement does not
                  tolerate them.
                items:
                  description: |-
                    The node this Taint is attached to has the "effect" on
                    any pod that does not tolerate the Taint.
                  properties:
                    effect:
                      description: |-
                        Required. The effect of the taint on pods
                        that do not tolerate the taint.
                        Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                      enum:
                      - NoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: Required. The taint key to be applied to a node.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    timeAdded:
                      description: TimeAdded represents the time at which the taint
                        was added.
                      format: date-time
                      type: string
                    value:
                      description: The taint value corresponding to the taint key.
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - key
                - effect
                x-kubernetes-list-type: map
              zone:
                description: Zone is the older spelling of a single entry of zones.
                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                type: string
              zones:
                description: Zones lists the zones that the member spans.
                items:
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                  type: string
                type: array
            type: object
            x-kubernetes-validations:
            - message: give zone or zones, not both
              rule: '!has(self.zone) || self.zone == "" || !has(self.zones) || size(self.zones)
                == 0'
          status:
            description: MemberStatus is what the member's courier last saw.
            properties:
              apiEnablements:
                description: APIEnablements lists the APIs that the member serves.
                items:
                  description: Enablement lists the kinds of one API version.
                  properties:
                    groupVersion:
                      description: GroupVersion is written as in a manifest, such
                        as apps/v1.
                      type: string
                    resources:
                      description: Resources lists its kinds.
                      items:
                        description: ServedKind is one kind that a member serves.
                        properties:
                          kind:
                            description: Kind is spelt as in the objects themselves,
                              such as Deployment.
                            type: string
                          name:
                            description: Name is its plural, such as deployments.
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      type: array
                  required:
                  - groupVersion
                  type: object
                type: array
              conditions:
                description: Conditions holds Ready, RemovalsHeld, and any that others
                  report.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              heldRemovals:
                description: HeldRemovals lists up to 500 of the removals that wait
                  for `swell approve`.
                items:
                  description: HeldRemoval names a copy whose removal waits for approval.
                  properties:
                    kind:
                      description: Kind is written as Kind.group, such as Deployment.apps.
                      type: string
                    name:
                      description: Name is the copy's, and its template's.
                      type: string
                    namespace:
                      description: Namespace is empty for a cluster-scoped kind.
                      type: string
                    reason:
                      description: Reason is TooManyRemovals, Unexplained, ProtectedKind
                        or CRDInUse.
                      type: string
                  required:
                  - kind
                  - name
                  - reason
                  type: object
                type: array
              kubernetesVersion:
                description: KubernetesVersion is that of the member's API server.
                type: string
              nodeSummary:
                description: NodeSummary counts the member's nodes.
                properties:
                  readyNum:
                    description: ReadyNum counts those that are ready.
                    format: int32
                    type: integer
                  totalNum:
                    description: TotalNum counts all.
                    format: int32
                    type: integer
                type: object
              resourceSummary:
                description: ResourceSummary adds up the nodes' resources and the
                  pods' requests.
                properties:
                  allocatable:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Allocatable is what all nodes offer to pods.
                    type: object
                  allocated:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Allocated is what the pods on nodes request.
                    type: object
                  allocating:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Allocating is what the pods request that have no
                      node yet.
                    type: object
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a cluster's name has at most 48 characters and no dot
          rule: self.metadata.name.size() <= 48 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
